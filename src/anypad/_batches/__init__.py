"""`pad_stack` and `unpad_stack`: items of different sizes as one array. Padding needs none of it."""
