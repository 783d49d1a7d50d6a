/* Bringing an axis to a size, as `Fit` in _core/fitting.py does. */
#ifndef ANYPAD_FIT_H
#define ANYPAD_FIT_H

#include "request.h"

/* Where an array lies among the cells that it gains or loses. */
typedef enum {
    AT_START,
    AT_END,
    ODD_CELL_AFTER, /* These two are the middle. They say which side gets an odd cell. */
    ODD_CELL_BEFORE,
} Placement;

typedef enum { REFUSE, KEEP, CROP } IfLarger; /* what becomes of an axis beyond its target */

#define NO_GOAL (-1)
#define TOO_LONG (-1)
#define MOST_BUCKETS 256 /* of all axes together */

/* How one axis is brought to a size. */
typedef struct {
    i64 goal; /* or NO_GOAL, where the array's own size decides */
    i64 step;
    i64 limit;          /* This and the buckets are for a size that the array decides. */
    const i64 *buckets; /* in any order */
    i64 bucket_count;
    Placement if_padded;
    Placement if_cropped;
} AxisFit;

typedef struct {
    AxisFit row[MAX_RANK]; /* for each row of the request */
    IfLarger if_larger;
    i64 buckets[MOST_BUCKETS];
} Fit;

/* The smallest bucket that is at least as large, or else the largest. */
INLINE i64 next_bucket(const AxisFit *row, i64 size)
{
    i64 next = 0;
    for (i64 k = 0; k < row->bucket_count; k++)
        next = larger(next, row->buckets[k]);
    for (i64 k = 0; k < row->bucket_count; k++)
        if (row->buckets[k] >= size)
            next = smaller(next, row->buckets[k]);
    return next;
}

/* The size that an axis gets, or TOO_LONG. In a batch, `size` is the largest item's. */
INLINE i64 target_size(const Fit *fit, const Axis *axis, i64 size)
{
    if (axis->row == NO_ROW)
        return size;
    const AxisFit *row = &fit->row[axis->row];
    i64 target = rounded_up(row->goal == NO_GOAL ? size : row->goal, row->step);
    if (row->goal == NO_GOAL)
        target = smaller(row->bucket_count > 0 ? next_bucket(row, target) : target, row->limit);
    if (target >= size || fit->if_larger == CROP)
        return target;
    return fit->if_larger == KEEP ? size : TOO_LONG;
}

/* How many of the cells that an axis lacks go before it. Both are negative if it is cropped. */
INLINE i64 cells_before(const Fit *fit, const Axis *axis, i64 lacking)
{
    if (axis->row == NO_ROW)
        return 0;
    const AxisFit *row = &fit->row[axis->row];
    const Placement placement = lacking < 0 ? row->if_cropped : row->if_padded;
    if (placement == AT_START)
        return 0;
    if (placement == AT_END)
        return lacking;
    return placement == ODD_CELL_AFTER ? lacking / 2 : lacking - lacking / 2;
}

#endif
