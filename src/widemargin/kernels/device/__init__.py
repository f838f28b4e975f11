"""Kernel values on a GPU, through the array API."""
