/* Writing the borders of a padded array in place, from its own interior.
 *
 * This fills a halo. With a copy of the interior first, it also pads where one pass cannot: with
 * computed borders, or with values that are arrays. That goes slab by slab, so that the borders
 * find their cells in cache.
 */
#ifndef ANYPAD_BORDERS_H
#define ANYPAD_BORDERS_H

#include <fenv.h>

#include "formula.h"
#include "threads.h"

/* A value, lined up with the unpadded array. Its stride is 0 along an axis that it is spread over.
 */
typedef struct {
    const char *first;
    const i64 *strides; /* NULL for a single item */
    uint64_t padded;    /* a bit for each axis along which it has cells for the corners too */
} Value;

typedef struct {
    const Request *request;
    const Extent *extent;
    const Array *padded, *input; /* A halo has no input. */
    int order[MAX_RANK];         /* of the padded array's axes in memory */
    Value values[MAX_RANK][2];
    int shared_axis;       /* among threads */
    volatile int troubled; /* A float went out of range or was invalid, or memory is short. */
} Frame;

/* The positions that are being worked on. Cell 0 of the interior is at position 0. */
typedef struct {
    i64 low[MAX_RANK], high[MAX_RANK];
} Box;

/* One border, while it is cut into blocks. */
typedef struct {
    Frame *frame;
    const Box *box;
    int axis, side;
    Loop loops[MAX_RANK];
} Border;

static void write_block(const Border *b, Cursor cursor)
{
    const Request *request = b->frame->request;
    const Side *side = &request->axis[b->axis].side[b->side];
    Nest nest;
    make_nest(&nest, b->loops, b->frame->order, (int)request->rank);
    const i64 width = width_of(b->frame->extent, b->axis, b->side);
    if (side->kind != COMPUTED)
        copy_nest(&nest, cursor, side->kind == CYCLE ? MIRRORED : VALUE, request->itemsize);
    else if (!compute_nest(&nest, cursor, request, side, width))
        b->frame->troubled = 1;
}

static void cut_border(Border *b, int axis, Cursor cursor);

/* Go through a stretch run by run. One operand follows its cycle, and the others go straight on. */
static void cut_runs(Border *b, int axis, Cursor cursor, Stretch s, int operand, i64 stride)
{
    Loop *loop = &b->loops[axis];
    for (i64 left = s.length; left > 0;) {
        const Run run = next_run(&s, &s.phase, left);
        Cursor first = cursor;
        first.at[operand] += (uintptr_t)(run.start * stride);
        loop->count = run.length, loop->step[operand] = run.step * stride;
        cut_border(b, axis + 1, first);
        loop->step[operand] = 0;
        cursor = moved(cursor, loop, run.length), left -= run.length;
    }
}

/* Along the border's own axis, the mirrored cell follows the side's cycle. */
static void cut_across(Border *b, int axis, Cursor cursor)
{
    const Extent *e = b->frame->extent;
    const Side *side = &b->frame->request->axis[axis].side[b->side];
    const i64 pitch = b->frame->padded->strides[axis], size = e->size[axis];
    const i64 start = b->side ? size : e->start[axis], stop = b->side ? e->stop[axis] : 0;
    b->loops[axis] = (Loop){0, {[TARGET] = pitch}};
    if (side->kind == COMPUTED)
        b->loops[axis].step[DISTANCE] = b->side ? 1 : -1;
    cursor.at[TARGET] += (uintptr_t)(start * pitch);
    cursor.at[EDGE] += (uintptr_t)(b->side * (size - 1) * pitch);
    cursor.at[DISTANCE] = b->side ? 1 : (uintptr_t)-start;
    cut_runs(b, axis, cursor, cycled(side->cycle, size, start, stop), MIRRORED, pitch);
}

/* Along any other axis, a value that stops short of the corners follows that axis's cycles. */
static void cut_along(Border *b, int axis, Cursor cursor)
{
    const Value *value = &b->frame->values[b->axis][b->side];
    const i64 pitch = b->frame->padded->strides[axis], size = b->frame->extent->size[axis];
    const i64 stride = value->strides ? value->strides[axis] : 0;
    const i64 low = b->box->low[axis], high = b->box->high[axis];
    Loop *loop = &b->loops[axis];
    *loop = (Loop){high - low, {[MIRRORED] = pitch, [EDGE] = pitch, [TARGET] = pitch}};
    if (stride == 0 || value->padded >> axis & 1) {
        loop->step[VALUE] = stride;
        cut_border(b, axis + 1, moved(cursor, loop, low));
        return;
    }
    const Side *sides = b->frame->request->axis[axis].side;
    static const Term inside[4] = {{0, 0}, {1, 0}, {0, 0}, {0, 0}};
    const Term *cycles[3] = {sides[0].corner, inside, sides[1].corner};
    const i64 ends[4] = {low, 0, size, high};
    for (int k = 0; k < 3; k++) {
        const i64 start = larger(low, ends[k]), stop = smaller(high, ends[k + 1]);
        if (start < stop)
            cut_runs(b, axis, moved(cursor, loop, start), cycled(cycles[k], size, start, stop),
                     VALUE, stride);
    }
}

static void cut_border(Border *b, int axis, Cursor cursor)
{
    if (axis == b->frame->request->rank)
        write_block(b, cursor);
    else
        (axis == b->axis ? cut_across : cut_along)(b, axis, cursor);
}

/* The address of the interior's first cell. */
static uintptr_t origin_of(const Frame *f)
{
    uintptr_t origin = (uintptr_t)f->padded->first;
    for (int axis = 0; axis < f->request->rank; axis++)
        origin -= (uintptr_t)(f->extent->start[axis] * f->padded->strides[axis]);
    return origin;
}

static void write_border(Frame *f, const Box *box, int axis, int side)
{
    if (width_of(f->extent, axis, side) == 0 || f->request->axis[axis].side[side].kind == KEPT)
        return;
    const uintptr_t origin = origin_of(f), value = (uintptr_t)f->values[axis][side].first;
    Border b;
    b.frame = f, b.box = box, b.axis = axis, b.side = side;
    cut_border(&b, 0, (Cursor){{[MIRRORED] = origin, [EDGE] = origin, [VALUE] = value,
                                [TARGET] = origin}});
}

static void span_axis(Box *box, int axis, i64 low, i64 high)
{
    box->low[axis] = low, box->high[axis] = high;
}

/* Let the box span the interior of some axes. A set of axes is a mask of bits. */
static void span_interior(const Frame *f, Box *box, uint64_t axes)
{
    for (int axis = 0; axis < f->request->rank; axis++)
        if (axes >> axis & 1)
            span_axis(box, axis, 0, f->extent->size[axis]);
}

/* Write the borders of some axes, in ascending order, so that later ones own the corners. */
static void write_axes(Frame *f, Box *box, uint64_t axes)
{
    span_interior(f, box, axes);
    for (int axis = 0; axis < f->request->rank; axis++)
        if (axes >> axis & 1) {
            write_border(f, box, axis, 0);
            write_border(f, box, axis, 1);
            span_axis(box, axis, f->extent->start[axis], f->extent->stop[axis]);
        }
}

/* Once all is written beside an axis's interior, write its borders and their corners. */
static void close_axis(Frame *f, Box *box, int axis, uint64_t others)
{
    const Extent *e = f->extent;
    const uint64_t later = others >> axis << axis;
    for (int side = 0; side < 2; side++) {
        if (width_of(e, axis, side) == 0)
            continue;
        for (int other = 0; other < axis; other++)
            if (others >> other & 1)
                span_axis(box, other, e->start[other], e->stop[other]);
        span_interior(f, box, later);
        write_border(f, box, axis, side);
        span_axis(box, axis, side ? e->size[axis] : e->start[axis], side ? e->stop[axis] : 0);
        write_axes(f, box, later);
    }
}

/* `pad_slabs` recurses, so this must not be a part of its frame on the stack. */
static NEVER_INLINE void copy_interior(const Frame *f, const Box *box)
{
    Cursor cursor = {{[VALUE] = (uintptr_t)f->input->first, [TARGET] = origin_of(f)}};
    Loop loops[MAX_RANK];
    for (int axis = 0; axis < f->request->rank; axis++) {
        loops[axis] = (Loop){box->high[axis] - box->low[axis],
                             {[VALUE] = f->input->strides[axis],
                              [TARGET] = f->padded->strides[axis]}};
        cursor = moved(cursor, &loops[axis], box->low[axis]);
    }
    Nest nest;
    make_nest(&nest, loops, f->order, (int)f->request->rank);
    copy_nest(&nest, cursor, VALUE, f->request->itemsize);
}

/* Pad a box along the `whole` axes. If it is large, cut it along the k-th axis in memory. */
static void pad_slabs(Frame *f, Box *box, uint64_t whole, int k)
{
    span_interior(f, box, whole);
    i64 bytes = f->request->itemsize;
    for (int axis = 0; axis < f->request->rank; axis++)
        bytes *= box->high[axis] - box->low[axis];
    if (bytes <= f->request->slab || k >= f->request->rank - 1) {
        copy_interior(f, box);
        write_axes(f, box, whole);
        return;
    }
    const int axis = f->order[k];
    const uint64_t others = whole & ~((uint64_t)1 << axis);
    const i64 low = box->low[axis], high = box->high[axis];
    const i64 layers = larger(f->request->slab / (bytes / (high - low)), 1);
    for (i64 at = low; at < high; at += layers) {
        span_axis(box, axis, at, smaller(at + layers, high));
        pad_slabs(f, box, others, k + 1);
    }
    span_axis(box, axis, low, high);
    if (others != whole)
        close_axis(f, box, axis, others);
}

#define TROUBLES (FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID | FE_DIVBYZERO)

static void start_watching(void)
{
    if (fetestexcept(TROUBLES)) /* Testing is much faster than clearing. */
        feclearexcept(TROUBLES);
}

static void stop_watching(Frame *f)
{
    if (fetestexcept(TROUBLES))
        f->troubled = 1;
}

static void pad_share(void *context, i64 start, i64 stop)
{
    Frame *f = context;
    Box box;
    start_watching();
    span_axis(&box, f->shared_axis, start, stop);
    pad_slabs(f, &box, ~((uint64_t)1 << f->shared_axis), 0);
    stop_watching(f);
}

static void write_frame(Frame *f, Threads team)
{
    const uint64_t all = ~(uint64_t)0;
    const int rank = (int)f->request->rank;
    Box box;
    f->troubled = 0;
    start_watching();
    if (!f->input) {
        write_axes(f, &box, all);
    } else if (team.count <= 1) {
        pad_slabs(f, &box, all, 0);
    } else {
        i64 sizes[MAX_RANK];
        for (int k = 0; k < rank; k++)
            sizes[k] = f->extent->size[f->order[k]];
        const int axis = f->shared_axis = f->order[best_to_split(sizes, rank, team)];
        share(pad_share, f, f->extent->size[axis], team);
        close_axis(f, &box, axis, all & ~((uint64_t)1 << axis));
    }
    stop_watching(f);
}

#endif
