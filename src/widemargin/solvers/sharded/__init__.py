"""Variables that are kept on a GPU, as one shard, or on a cluster, as many."""
