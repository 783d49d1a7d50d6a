"""The C and CUDA kernels, and the Python that packs a request for them."""
