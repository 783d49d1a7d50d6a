"""PyTorch's tensors, DTensor among them."""
