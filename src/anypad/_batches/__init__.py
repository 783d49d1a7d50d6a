"""`pad_stack` and `unpad_stack`: items of different sizes as one array. `pad` needs none of it."""
