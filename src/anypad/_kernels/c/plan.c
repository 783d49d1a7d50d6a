/* Making a plan, and the checks that make it safe to run. */
#include "plan.h"

Stretch cycled(const Cycle *cycle, i64 size, i64 start, i64 stop)
{
    Stretch stretch = {
        .length = stop - start,
        .slot = NO_SLOT,
        .phase = start,
        .first = evaluated(cycle->first, size),
        .forward = evaluated(cycle->forward, size),
        .top = evaluated(cycle->top, size),
        .backward = evaluated(cycle->backward, size),
    };
    const i64 period = period_of(&stretch);
    if (!within(start, -period, period - 1)) /* A division is slow, and is seldom needed. */
        stretch.phase %= period;
    if (stretch.phase < 0)
        stretch.phase += period;
    return stretch;
}

/* Cells that follow each other in the unpadded array. There may be none. */
static Stretch straight(i64 first, i64 length)
{
    return (Stretch){
        .length = length, .slot = NO_SLOT, .first = first, .forward = larger(length, 1)};
}

/* The positions from `start` to `stop` of one border. There may be none. */
INLINE Stretch border_stretch(const Side *side, i64 size, i64 start, i64 stop, i64 slot)
{
    if (start >= stop)
        return straight(0, 0);
    if (side->kind == CYCLE || side->kind == COMPUTED) /* walls.h says why */
        return cycled(&side->cycle, size, start, stop);
    return (Stretch){.length = stop - start, .slot = slot, .forward = 1};
}

static void set_whole_level(Level *level, i64 stride, i64 size)
{
    level->stride = stride;
    level->part[LEADING] = straight(0, 0);
    level->part[INTERIOR] = straight(0, size);
    level->part[TRAILING] = straight(0, 0);
}

/* Set the stretches of an axis that is padded or cropped. */
static void set_parts(Stretch *part, const Side *side, const Extent *extent, int axis,
                      const i64 *slots)
{
    const i64 size = extent->size[axis];
    const i64 start = extent->start[axis];
    const i64 stop = extent->stop[axis];
    const i64 first_kept = larger(smaller(start, size - 1), 0);
    const i64 kept = larger(smaller(stop, size) - larger(start, 0), 0);
    part[LEADING] = border_stretch(&side[BEFORE], size, start, smaller(stop, 0), slots[BEFORE]);
    part[INTERIOR] = straight(first_kept, kept);
    part[TRAILING] = border_stretch(&side[AFTER], size, larger(start, size), stop, slots[AFTER]);
}

static void lay_out(Plan *plan, const Request *request, const Extent *extent, const i64 *strides,
                    const int *order, const Slots *slots)
{
    Level *levels = plan->level;
    int rank = 0;
    bool last_is_whole = false; /* The last level is neither padded nor cropped. */
    for (int k = 0; k < request->rank; k++) {
        const int axis = order[k];
        const i64 stride = strides[axis];
        i64 size = extent->size[axis];
        if (extent->start[axis] != 0 || extent->stop[axis] != size) {
            levels[rank].stride = stride;
            set_parts(levels[rank].part, request->axis[axis].side, extent, axis, slots->of[axis]);
            rank++;
            last_is_whole = false;
        } else if (size != 1) {
            if (last_is_whole && levels[rank - 1].stride == size * stride) {
                rank--; /* This axis continues the last level, so the two become one. */
                size *= levels[rank].part[INTERIOR].length;
            }
            set_whole_level(&levels[rank], stride, size);
            rank++;
            last_is_whole = true;
        }
    }
    plan->cell = input_itemsize(request);
    if (last_is_whole && rank > 1 && levels[rank - 1].stride == plan->cell) {
        rank--; /* The innermost level is one run of bytes, so it becomes the cell. */
        plan->cell *= levels[rank].part[INTERIOR].length;
    }
    if (rank == 0) {
        set_whole_level(&levels[0], plan->cell, 1);
        rank = 1;
    }
    plan->rank = rank;
}

static bool is_stretch(const Stretch *stretch, i64 fill_count)
{
    return within(stretch->length, 0, LIMIT) && within(stretch->slot, NO_SLOT, fill_count - 1) &&
           within(stretch->first, 0, LIMIT) && within(stretch->forward, 1, LIMIT) &&
           within(stretch->backward, 0, LIMIT) &&
           within(stretch->top, stretch->backward - 1, LIMIT) &&
           within(stretch->phase, 0, period_of(stretch) - 1);
}

/* Check one level, work out its length, and widen the plan's reach by it. */
static bool measure_level(Plan *plan, int index)
{
    const Level *level = &plan->level[index];
    i64 length = 0;
    i64 lowest_cell = LIMIT;
    i64 highest_cell = 0;
    for (int k = 0; k < PARTS; k++) {
        const Stretch *stretch = &level->part[k];
        if (!is_stretch(stretch, plan->fills.count))
            return false;
        length += stretch->length;
        if (stretch->length == 0 || is_fill(stretch))
            continue;
        lowest_cell = smaller(lowest_cell, stretch->first);
        highest_cell = larger(highest_cell, stretch->first + stretch->forward - 1);
        if (stretch->backward > 0) {
            lowest_cell = smaller(lowest_cell, stretch->top - stretch->backward + 1);
            highest_cell = larger(highest_cell, stretch->top);
        }
    }
    lowest_cell = smaller(lowest_cell, highest_cell); /* The level may read no cell at all. */
    if (!within(length, 1, LIMIT) || !within(level->stride, -LIMIT, LIMIT) ||
        !product_fits(highest_cell, magnitude(level->stride)))
        return false;
    plan->length[index] = length;
    plan->low += smaller(lowest_cell * level->stride, highest_cell * level->stride);
    plan->high += larger(lowest_cell * level->stride, highest_cell * level->stride);
    return within(plan->low, -LIMIT, LIMIT) && within(plan->high, -LIMIT, LIMIT);
}

/* Work out a plan's lengths and its reach. Returns false if it is malformed. */
static bool measure_plan(Plan *plan)
{
    plan->low = 0;
    plan->high = plan->cell;
    plan->bytes = plan->cell;
    for (int index = plan->rank - 1; index >= 0; index--) {
        if (!measure_level(plan, index) || !product_fits(plan->bytes, plan->length[index]))
            return false;
        plan->pitch[index] = plan->bytes;
        plan->bytes *= plan->length[index];
    }
    return true;
}

bool make_plan(Plan *plan, const Request *request, const Extent *extent, const Array *unpadded,
               const int *order, const Slots *slots)
{
    lay_out(plan, request, extent, unpadded->strides, order, slots);
    return measure_plan(plan) && plan->low >= unpadded->low && plan->high <= unpadded->high;
}

void clip_plan(Plan *plan, int index, i64 start, i64 stop)
{
    i64 at = 0;
    for (int k = 0; k < PARTS; k++) {
        Stretch *stretch = &plan->level[index].part[k];
        const i64 low = larger(start, at);
        const i64 high = smaller(stop, at + stretch->length);
        stretch->phase = (stretch->phase + low - at) % period_of(stretch);
        at += stretch->length;
        stretch->length = larger(high - low, 0);
    }
    plan->length[index] = stop - start;
}
