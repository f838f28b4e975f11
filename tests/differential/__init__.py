"""Random problems, each from one seed, with every fit checked by code that shares none of ours."""
