"""Boxes of an array whose places are data: what patches, true ends and packed batches stand on."""
