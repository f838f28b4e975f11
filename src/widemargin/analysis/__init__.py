"""The whole method, from a file to a tested model: the work of `fit`, `predict` and `explain`."""
