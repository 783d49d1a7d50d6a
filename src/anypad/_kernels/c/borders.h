/* Writing one border of a padded array in place, from the array's own cells. */
#ifndef ANYPAD_BORDERS_H
#define ANYPAD_BORDERS_H

#include "values.h"

/* All the borders of one array. */
typedef struct {
    const Request *request;
    const Extent *extent;
    const Array *padded;
    const Array *input;  /* to copy the interior from, or NULL for a halo */
    int order[MAX_RANK]; /* of the padded array's axes in memory */
    Value values[MAX_RANK][SIDES];
    int shared_axis;        /* among threads */
    volatile bool troubled; /* A float went out of range or was invalid, or memory is short. */
} Frame;

/* The positions that are being worked on. Cell 0 of the interior is at position 0. */
typedef struct {
    i64 low[MAX_RANK];
    i64 high[MAX_RANK];
} Box;

/* Write the part of a border that lies beside a box. */
void write_border(Frame *frame, const Box *box, int axis, int side);

/* The address of the interior's first cell. */
INLINE uintptr_t origin_of(const Frame *frame)
{
    uintptr_t origin = (uintptr_t)frame->padded->first;
    for (int axis = 0; axis < frame->request->rank; axis++)
        origin -= (uintptr_t)(frame->extent->start[axis] * frame->padded->strides[axis]);
    return origin;
}

#endif
