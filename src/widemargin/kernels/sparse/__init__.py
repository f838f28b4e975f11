"""Kernel values from sparse points, at a cost that follows their nonzeros."""
