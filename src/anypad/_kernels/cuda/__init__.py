"""The CUDA sources, and what launching them takes."""
