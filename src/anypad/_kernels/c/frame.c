/* The order in which borders are written: slab by slab, so that they find their cells in cache. */
#include "frame.h"

#include "formula.h"

static void span_axis(Box *box, int axis, i64 low, i64 high)
{
    box->low[axis] = low;
    box->high[axis] = high;
}

/* Let the box span the interior of some axes. */
static void span_interior(const Frame *frame, Box *box, AxisSet axes)
{
    for (int axis = 0; axis < frame->request->rank; axis++)
        if (has_axis(axes, axis))
            span_axis(box, axis, 0, frame->extent->size[axis]);
}

/* Write the borders of some axes, in ascending order, so that later ones own the corners. */
static void write_axes(Frame *frame, Box *box, AxisSet axes)
{
    span_interior(frame, box, axes);
    for (int axis = 0; axis < frame->request->rank; axis++) {
        if (!has_axis(axes, axis))
            continue;
        write_border(frame, box, axis, BEFORE);
        write_border(frame, box, axis, AFTER);
        span_axis(box, axis, frame->extent->start[axis], frame->extent->stop[axis]);
    }
}

/* Once the `others` are padded beside an axis's interior, write its borders and their corners. */
static void close_axis(Frame *frame, Box *box, int axis, AxisSet others)
{
    const Extent *extent = frame->extent;
    const AxisSet later = others & (ALL_AXES << axis);
    for (int side = 0; side < SIDES; side++) {
        if (width_of(extent, axis, side) == 0)
            continue;
        for (int earlier = 0; earlier < axis; earlier++)
            if (has_axis(others, earlier))
                span_axis(box, earlier, extent->start[earlier], extent->stop[earlier]);
        span_interior(frame, box, later);
        write_border(frame, box, axis, side);
        if (side == BEFORE)
            span_axis(box, axis, extent->start[axis], 0);
        else
            span_axis(box, axis, extent->size[axis], extent->stop[axis]);
        write_axes(frame, box, later);
    }
}

/* `pad_slabs` recurses, so this must not be a part of its frame on the stack. */
static NEVER_INLINE void copy_interior(const Frame *frame, const Box *box)
{
    const int rank = (int)frame->request->rank;
    Cursor cursor = {{[VALUE] = (uintptr_t)frame->input->first, [TARGET] = origin_of(frame)}};
    Loop loops[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        loops[axis] = (Loop){.count = box->high[axis] - box->low[axis]};
        loops[axis].step[VALUE] = frame->input->strides[axis];
        loops[axis].step[TARGET] = frame->padded->strides[axis];
        cursor = moved(cursor, &loops[axis], box->low[axis]);
    }
    Nest nest;
    make_nest(&nest, loops, frame->order, rank);
    copy_nest(&nest, cursor, VALUE, frame->request->itemsize);
}

/* Pad a box along the `whole` axes. If it is large, cut it along the axis at `depth` in memory. */
static void pad_slabs(Frame *frame, Box *box, AxisSet whole, int depth)
{
    const Request *request = frame->request;
    span_interior(frame, box, whole);
    i64 bytes = request->itemsize;
    for (int axis = 0; axis < request->rank; axis++)
        bytes *= box->high[axis] - box->low[axis];
    if (bytes <= request->slab_bytes || depth >= request->rank - 1) {
        copy_interior(frame, box);
        write_axes(frame, box, whole);
        return;
    }
    const int axis = frame->order[depth];
    const AxisSet others = whole & ~only_axis(axis);
    const i64 low = box->low[axis];
    const i64 high = box->high[axis];
    const i64 layer_bytes = bytes / (high - low);
    const i64 layers = larger(request->slab_bytes / layer_bytes, 1);
    for (i64 at = low; at < high; at += layers) {
        span_axis(box, axis, at, smaller(at + layers, high));
        pad_slabs(frame, box, others, depth + 1);
    }
    span_axis(box, axis, low, high);
    if (has_axis(whole, axis))
        close_axis(frame, box, axis, others);
}

static void stop_watching(Frame *frame)
{
    if (floats_had_trouble())
        frame->troubled = true;
}

/* One thread's range of the shared axis. */
static void pad_range(void *context, i64 start, i64 stop)
{
    Frame *frame = context;
    Box box;
    start_watching_floats();
    span_axis(&box, frame->shared_axis, start, stop);
    pad_slabs(frame, &box, ~only_axis(frame->shared_axis), 0);
    stop_watching(frame);
}

static void pad_on_threads(Frame *frame, Box *box, Team team)
{
    const int rank = (int)frame->request->rank;
    i64 sizes[MAX_RANK];
    for (int k = 0; k < rank; k++)
        sizes[k] = frame->extent->size[frame->order[k]];
    const int axis = frame->order[best_to_split(sizes, rank, team)];
    frame->shared_axis = axis;
    share(pad_range, frame, frame->extent->size[axis], team);
    close_axis(frame, box, axis, ~only_axis(axis));
}

bool write_frame(Frame *frame, Team team)
{
    Box box;
    frame->troubled = false;
    start_watching_floats();
    if (!frame->input)
        write_axes(frame, &box, ALL_AXES);
    else if (team.count <= 1)
        pad_slabs(frame, &box, ALL_AXES, 0);
    else
        pad_on_threads(frame, &box, team);
    stop_watching(frame);
    return !frame->troubled;
}
