"""Items of different sizes as one array, padded or packed. `pad` needs none of it."""
