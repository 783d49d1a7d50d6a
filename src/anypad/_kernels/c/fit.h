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

/* The arrays have an entry for each row of the request. */
typedef struct {
    i64 goals[MAX_RANK]; /* or NO_GOAL, where the array's own size decides */
    i64 steps[MAX_RANK];
    Placement placement;
    IfLarger if_larger;
} Fit;

/* The size that an axis gets, or TOO_LONG. In a batch, `size` is the largest item's. */
INLINE i64 target_size(const Fit *fit, const Axis *axis, i64 size)
{
    if (axis->row == NO_ROW)
        return size;
    const i64 goal = fit->goals[axis->row];
    const i64 target = rounded_up(goal == NO_GOAL ? size : goal, fit->steps[axis->row]);
    if (target >= size || fit->if_larger == CROP)
        return target;
    return fit->if_larger == KEEP ? size : TOO_LONG;
}

/* How many of the cells that an axis lacks go before it. Both are negative if it is cropped. */
INLINE i64 cells_before(Placement placement, i64 lacking)
{
    if (placement == AT_START)
        return 0;
    if (placement == AT_END)
        return lacking;
    return placement == ODD_CELL_AFTER ? lacking / 2 : lacking - lacking / 2;
}

#endif
