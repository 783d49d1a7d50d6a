"""One-pass kernels for plans that only copy: one in C for host memory, one in CUDA."""
