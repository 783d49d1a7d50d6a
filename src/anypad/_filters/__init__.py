"""`correlate`, `conv` and `stencil`: local functions of a padded array. `pad` needs none of it."""
