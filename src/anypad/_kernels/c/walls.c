/* Finding the computed borders of a window, axis by axis, so that later ones own the corners. */
#include "walls.h"

#include "formula.h"

static bool is_wall(const Request *request, const Extent *extent, int axis, int side)
{
    return request->axis[axis].side[side].kind == COMPUTED && width_of(extent, axis, side) > 0;
}

/* The positions along some axis that a wall covers. A later axis's fill keeps its corners. */
static void find_span(const Request *request, const Extent *extent, int wall_axis, int wall_side,
                      int axis, i64 *low, i64 *high)
{
    const Side *sides = request->axis[axis].side;
    *low = extent->start[axis];
    *high = extent->stop[axis];
    if (axis == wall_axis && wall_side == BEFORE)
        *high = 0;
    if (axis == wall_axis && wall_side == AFTER)
        *low = extent->size[axis];
    if (axis > wall_axis && sides[BEFORE].kind == FILLED)
        *low = larger(*low, 0);
    if (axis > wall_axis && sides[AFTER].kind == FILLED)
        *high = smaller(*high, extent->size[axis]);
}

static bool compute_wall(const Window *window, const Request *request, const Values *values,
                         int wall_axis, int wall_side)
{
    const Extent *extent = window->extent;
    const uintptr_t first = (uintptr_t)window->first;
    const i64 slot = values->slots.of[wall_axis][wall_side];
    Cursor cursor = {{[MIRRORED] = first, [EDGE] = first, [TARGET] = first}};
    if (slot != NO_SLOT)
        cursor.at[VALUE] = (uintptr_t)pattern_of(&values->fills, slot);
    Loop loops[MAX_RANK];
    i64 pitch = request->itemsize;
    for (i64 k = request->rank - 1; k >= 0; k--) {
        const int axis = window->order[k];
        i64 low, high;
        find_span(request, extent, wall_axis, wall_side, axis, &low, &high);
        if (low >= high)
            return true;
        loops[axis] = (Loop){high - low, {[MIRRORED] = pitch, [EDGE] = pitch, [TARGET] = pitch}};
        if (axis == wall_axis) {
            const i64 edge = wall_side == AFTER ? extent->size[axis] - 1 : 0;
            const i64 outwards = wall_side == AFTER ? 1 : -1;
            loops[axis].step[EDGE] = 0;
            loops[axis].step[DISTANCE] = outwards;
            cursor.at[EDGE] += (uintptr_t)((edge - extent->start[axis]) * pitch);
            cursor.at[DISTANCE] = (uintptr_t)((extent->start[axis] - edge) * outwards);
        }
        cursor = moved(cursor, &loops[axis], low - extent->start[axis]);
        pitch *= padded_size(extent, axis);
    }
    Nest nest;
    make_nest(&nest, loops, window->order, (int)request->rank);
    const Side *side = &request->axis[wall_axis].side[wall_side];
    const i64 width = width_of(window->whole, wall_axis, wall_side);
    return compute_nest(&nest, cursor, request, side, width);
}

bool compute_walls(const Window *window, const Request *request, const Values *values)
{
    bool is_done = true;
    start_watching_floats();
    for (int axis = 0; axis < request->rank; axis++)
        for (int side = 0; side < SIDES; side++)
            if (is_wall(request, window->extent, axis, side) &&
                !compute_wall(window, request, values, axis, side))
                is_done = false;
    return is_done && !floats_had_trouble();
}
