"""Kernel values from dense points, in SIMD register tiles."""
