"""Solvers that work on w itself, so that time grows with the rows and not with their square."""
