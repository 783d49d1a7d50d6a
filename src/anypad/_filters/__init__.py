"""`correlate`, `conv` and `stencil`: local functions of a padded array. Padding needs none of it."""
