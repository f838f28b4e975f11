"""What the layers above need of the machine: compilation, SIMD vectors and threads."""
