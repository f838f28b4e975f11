"""Kernel definitions, and operators that give blocks and products of the kernel matrix."""
