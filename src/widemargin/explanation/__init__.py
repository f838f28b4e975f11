"""A fit, recomputed from its data in plain NumPy and laid out to be checked by hand."""
