"""`patches`, `add_patches`, `stitch` and `tile_starts`. `pad` needs none of it."""
