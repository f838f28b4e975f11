"""`SVCCV` and `SVRCV`: the parts of a search that need scikit-learn."""
