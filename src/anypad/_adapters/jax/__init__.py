"""JAX's arrays, on one device or on a mesh."""
