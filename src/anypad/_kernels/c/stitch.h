/* The weighted mean of overlapping boxes, in one pass over them and over the result. */
#ifndef ANYPAD_STITCH_H
#define ANYPAD_STITCH_H

#include "boxes.h"

/* Write every cell of the array. It, the boxes and the weights are aligned real floats, dense and
 * in C order. The weights have one box's shape. Each box has whole axes as its real cells, and
 * fills around them. Returns false if memory is short, or the array is absurdly large. */
bool stitch(const Boxes *boxes, i64 float_bytes, const char *weights, Team team);

#endif
