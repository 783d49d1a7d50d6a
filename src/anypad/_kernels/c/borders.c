/* Cutting one border, axis by axis, into blocks in which every operand moves by fixed steps. */
#include "borders.h"

#include "formula.h"
#include "reduce.h"

typedef struct {
    Frame *frame;
    const Box *box;
    int axis;
    int side;
    Loop loops[MAX_RANK]; /* of the block at hand */
} Border;

/* The cutting recurses, so this must not be a part of its frames on the stack. */
static NEVER_INLINE void write_block(const Border *border, Cursor cursor)
{
    Frame *frame = border->frame;
    const Request *request = frame->request;
    const Side *side = &request->axis[border->axis].side[border->side];
    Nest nest;
    make_nest(&nest, border->loops, frame->order, (int)request->rank);
    if (side->kind == COMPUTED) {
        const i64 width = width_of(frame->extent, border->axis, border->side);
        if (!compute_nest(&nest, cursor, request, side, width))
            frame->troubled = true;
    } else {
        copy_nest(&nest, cursor, side->kind == CYCLE ? MIRRORED : VALUE, request->itemsize);
    }
}

static void cut_border(Border *border, int axis, Cursor cursor);

/* Go through a stretch run by run. One operand follows its cycle, and the others go straight on. */
static void cut_runs(Border *border, int axis, Cursor cursor, Stretch stretch, int operand,
                     i64 stride)
{
    Loop *loop = &border->loops[axis];
    i64 left = stretch.length;
    while (left > 0) {
        const Run run = next_run(&stretch, &stretch.phase, left);
        Cursor first = cursor;
        first.at[operand] += (uintptr_t)(run.start * stride);
        loop->count = run.length;
        loop->step[operand] = run.step * stride;
        cut_border(border, axis + 1, first);
        loop->step[operand] = 0;
        cursor = moved(cursor, loop, run.length);
        left -= run.length;
    }
}

/* Along the border's own axis, the mirrored cell follows the side's cycle. A block goes on. */
static void cut_across(Border *border, int axis, Cursor cursor)
{
    const Frame *frame = border->frame;
    const Side *side = &frame->request->axis[axis].side[border->side];
    const bool is_after = border->side == AFTER;
    const i64 pitch = frame->padded->strides[axis];
    const i64 size = frame->extent->size[axis];
    const i64 start = is_after ? size : frame->extent->start[axis];
    const i64 stop = is_after ? frame->extent->stop[axis] : 0;
    const i64 edge = is_after ? size - 1 : 0;
    const i64 *value_strides = frame->values[axis][border->side].strides;
    border->loops[axis] = (Loop){.step = {[TARGET] = pitch}};
    if (value_strides)
        border->loops[axis].step[VALUE] = value_strides[axis];
    if (side->kind == COMPUTED)
        border->loops[axis].step[DISTANCE] = is_after ? 1 : -1;
    cursor.at[TARGET] += (uintptr_t)(start * pitch);
    cursor.at[EDGE] += (uintptr_t)(edge * pitch);
    cursor.at[DISTANCE] = is_after ? 1 : (uintptr_t)-start;
    cut_runs(border, axis, cursor, cycled(&side->cycle, size, start, stop), MIRRORED, pitch);
}

/* Along any other axis, a value that stops short of the corners follows that axis's cycles. */
static void cut_along(Border *border, int axis, Cursor cursor)
{
    const Frame *frame = border->frame;
    const Value *value = &frame->values[border->axis][border->side];
    const i64 pitch = frame->padded->strides[axis];
    const i64 stride = value->strides ? value->strides[axis] : 0;
    const i64 low = border->box->low[axis];
    const i64 high = border->box->high[axis];
    Loop *loop = &border->loops[axis];
    *loop = (Loop){high - low, {[MIRRORED] = pitch, [EDGE] = pitch, [TARGET] = pitch}};
    if (stride == 0 || has_axis(value->with_corners, axis)) {
        loop->step[VALUE] = stride;
        cut_border(border, axis + 1, moved(cursor, loop, low));
        return;
    }
    static const Cycle whole_axis = {.forward = {.scale = 1}};
    const Side *sides = frame->request->axis[axis].side;
    const Cycle *cycles[PARTS] = {&sides[BEFORE].corner, &whole_axis, &sides[AFTER].corner};
    const i64 size = frame->extent->size[axis];
    const i64 ends[PARTS + 1] = {low, 0, size, high};
    for (int k = 0; k < PARTS; k++) {
        const i64 start = larger(low, ends[k]);
        const i64 stop = smaller(high, ends[k + 1]);
        if (start < stop) {
            const Stretch stretch = cycled(cycles[k], size, start, stop);
            cut_runs(border, axis, moved(cursor, loop, start), stretch, VALUE, stride);
        }
    }
}

/* Cut along one axis and all later ones, and write each block. */
static void cut_border(Border *border, int axis, Cursor cursor)
{
    if (axis == border->frame->request->rank)
        write_block(border, cursor);
    else if (axis == border->axis)
        cut_across(border, axis, cursor);
    else
        cut_along(border, axis, cursor);
}

/* Whether both borders of an axis repeat the same statistic. */
static bool share_statistic(const Frame *frame, int axis)
{
    const Side *sides = frame->request->axis[axis].side;
    for (int side = 0; side < SIDES; side++)
        if (sides[side].kind != REDUCED || sides[side].nearest < frame->extent->size[axis] ||
            width_of(frame->extent, axis, side) == 0)
            return false;
    return sides[BEFORE].reduction == sides[AFTER].reduction;
}

/* Copy the layer at VALUE to the positions from `start` to `stop`. TARGET is at position 0. */
static void repeat_layer(Border *border, Cursor cursor, i64 start, i64 stop)
{
    const Frame *frame = border->frame;
    if (start == stop)
        return;
    const i64 pitch = frame->padded->strides[border->axis];
    border->loops[border->axis] = (Loop){stop - start, {[TARGET] = pitch}};
    cursor.at[TARGET] += (uintptr_t)(start * pitch);
    Nest nest;
    make_nest(&nest, border->loops, frame->order, (int)frame->request->rank);
    copy_nest(&nest, cursor, VALUE, frame->request->itemsize);
}

static NEVER_INLINE void reduce_lanes(const Border *border, Cursor cursor, Lane lane)
{
    const Request *request = border->frame->request;
    Nest nest;
    make_nest(&nest, border->loops, border->frame->order, (int)request->rank);
    const Side *side = &request->axis[border->axis].side[border->side];
    reduce_nest(&nest, cursor, lane, request, side->reduction);
}

/* Make the layer beside the edge, and repeat it. The border before makes a shared one too. */
static NEVER_INLINE void write_statistic(Border *border)
{
    const Frame *frame = border->frame;
    const Extent *extent = frame->extent;
    const int axis = border->axis;
    const bool is_after = border->side == AFTER;
    const bool is_shared = share_statistic(frame, axis);
    if (is_shared && is_after)
        return;
    const uintptr_t origin = origin_of(frame);
    Cursor cursor = {{[EDGE] = origin, [VALUE] = origin, [TARGET] = origin}};
    for (int other = 0; other < frame->request->rank; other++) {
        const i64 pitch = other == axis ? 0 : frame->padded->strides[other];
        const i64 low = border->box->low[other];
        const i64 count = other == axis ? 1 : border->box->high[other] - low;
        border->loops[other] = (Loop){count, {[EDGE] = pitch, [VALUE] = pitch, [TARGET] = pitch}};
        cursor = moved(cursor, &border->loops[other], low);
    }
    const i64 size = extent->size[axis];
    const i64 nearest = frame->request->axis[axis].side[border->side].nearest;
    const Lane lane = {.count = smaller(nearest, size), .stride = frame->padded->strides[axis]};
    cursor.at[EDGE] += (uintptr_t)((is_after ? size - lane.count : 0) * lane.stride);
    cursor.at[VALUE] += (uintptr_t)((is_after ? size : -1) * lane.stride);
    reduce_lanes(border, (Cursor){{[EDGE] = cursor.at[EDGE], [TARGET] = cursor.at[VALUE]}}, lane);
    if (is_after)
        repeat_layer(border, cursor, size + 1, extent->stop[axis]);
    else
        repeat_layer(border, cursor, extent->start[axis], -1);
    if (is_shared)
        repeat_layer(border, cursor, size, extent->stop[axis]);
}

void write_border(Frame *frame, const Box *box, int axis, int side)
{
    const i64 kind = frame->request->axis[axis].side[side].kind;
    if (width_of(frame->extent, axis, side) == 0 || kind == KEPT)
        return;
    Border border;
    border.frame = frame;
    border.box = box;
    border.axis = axis;
    border.side = side;
    if (kind == REDUCED) {
        write_statistic(&border);
        return;
    }
    const uintptr_t origin = origin_of(frame);
    const uintptr_t value = (uintptr_t)frame->values[axis][side].first;
    const Cursor first = {
        {[MIRRORED] = origin, [EDGE] = origin, [VALUE] = value, [TARGET] = origin}};
    cut_border(&border, 0, first);
}
