"""A user's own rule, which the pickles in tests/data name by this file's path."""

import anypad


class Scaled(anypad.Boundary):
    def __init__(self, factor):
        self.factor = factor

    def border(self, array, axis, side, width):
        start = 0 if side == "before" else array.shape[axis] - width
        return self.factor * array.narrow(axis, start, width)
