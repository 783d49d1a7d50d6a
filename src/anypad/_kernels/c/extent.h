/* The positions that one call keeps of each axis. */
#ifndef ANYPAD_EXTENT_H
#define ANYPAD_EXTENT_H

#include "request.h"

#define FARTHEST ((i64)1 << 61) /* that a bound may lie */

/* The unpadded array has the positions from 0 up to `size`, and the padded one those from `start`
 * up to `stop`. */
typedef struct {
    i64 size[MAX_RANK];
    i64 start[MAX_RANK];
    i64 stop[MAX_RANK];
} Extent;

/* Whether a cycle reads only cells that an axis of that size has. */
bool stays_inside(const Cycle *cycle, i64 size);

/* Whether every border has a mode that can make it, and the padded array has a possible size. */
bool check_extent(const Request *request, const Extent *extent);

/* The width of a border. It is negative where the side is cropped. */
INLINE i64 width_of(const Extent *extent, int axis, int side)
{
    return side == AFTER ? extent->stop[axis] - extent->size[axis] : -extent->start[axis];
}

INLINE i64 padded_size(const Extent *extent, int axis)
{
    return extent->stop[axis] - extent->start[axis];
}

#endif
