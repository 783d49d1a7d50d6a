/* Checking one call's extent against its request. */
#include "extent.h"

#include "reduce.h"

#define MOST_BYTES (2 * FARTHEST) /* of a padded array */

bool stays_inside(const Cycle *cycle, i64 size)
{
    const i64 forward = evaluated(cycle->forward, size);
    const i64 backward = evaluated(cycle->backward, size);
    return forward >= 1 && evaluated(cycle->first, size) + forward <= size &&
           within(evaluated(cycle->top, size), backward - 1, size - 1);
}

INLINE bool can_make(const Request *request, const Side *side, i64 size, i64 width)
{
    if (size == 0)
        return side->kind == FILLED;
    if (side->kind == UNNAMED)
        return false;
    if (side->kind == COMPUTED) {
        const i64 widest = smaller(evaluated(side->widest, size), request->widest_formula);
        if (size < 2 || width > widest)
            return false;
    }
    if (side->kind == REDUCED) {
        const i64 count = smaller(size, side->nearest);
        if (!can_reduce(request, side->reduction, count))
            return false;
    }
    return stays_inside(&side->cycle, size) && stays_inside(&side->corner, size);
}

bool check_extent(const Request *request, const Extent *extent)
{
    const i64 least_size = request->task == STACK ? 0 : 1; /* An item of a batch may be empty. */
    i64 bytes = request->itemsize;
    int padded_axes = 0;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 size = extent->size[axis];
        const i64 length = padded_size(extent, axis);
        if (size < least_size || length < 1)
            return false;
        if (!product_fits(bytes, length) && length > MOST_BYTES / bytes)
            return false;
        bytes *= length;

        const Side *sides = request->axis[axis].side;
        const i64 before = width_of(extent, axis, BEFORE);
        const i64 after = width_of(extent, axis, AFTER);
        if (before > 0 && !can_make(request, &sides[BEFORE], size, before))
            return false;
        if (after > 0 && !can_make(request, &sides[AFTER], size, after))
            return false;
        if (before > 0 || after > 0)
            padded_axes++;
    }
    return padded_axes <= 1 || !request->bare_pair;
}
