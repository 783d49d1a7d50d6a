"""What padding means. Nothing here imports an array library."""
