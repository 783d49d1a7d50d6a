/* The weighted mean of overlapping boxes, in one pass over them and over the result. */
#ifndef ANYPAD_STITCH_H
#define ANYPAD_STITCH_H

#include "boxes.h"

/* Write every cell of the array. It, the boxes and the weights are aligned real floats, dense and
 * in C order. The weights have one box's shape. Each box has whole axes as its real cells, and
 * fills around them. This uses up the boxes' levels. Returns false if memory is short. */
bool stitch(Boxes *boxes, const Request *request, i64 array_bytes, const char *weights, Team team);

#endif
