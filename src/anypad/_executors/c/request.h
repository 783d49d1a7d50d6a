/* A request as host.py packs it, and the plan that it gives for one call. No Python is needed here.
 */
#ifndef ANYPAD_REQUEST_H
#define ANYPAD_REQUEST_H

#include "plan.h"

#define FARTHEST ((i64)1 << 61) /* that a bound may lie */

enum { PAD, WINDOW, ADJOINT };
enum { OTHER, BYTES, BOOLEAN, SIGNED, UNSIGNED, FLOATING }; /* how a fill is given and stored */
enum { CYCLE = -1, UNNAMED = -2 };

typedef struct {
    i64 fill;       /* its position among the call's fills, or CYCLE or UNNAMED */
    i64 term[4][2]; /* the cycle's first, forward, top and backward, each as a * size + b */
} Side;

typedef struct {
    i64 task, rank, itemsize;
    i64 format, bits, digits;
    i64 rows;         /* how many axes the rows of the widths refer to */
    i64 pair_unclear; /* a bare pair of widths could mean sides or axes */
    i64 bare_pair;     /* the modes are unclear if more than one axis is padded */
    i64 word;         /* the bytes of one float, for the adjoint */
    i64 most_terms;   /* that the adjoint may add into one cell */
    i64 large;        /* bytes, from which Python is asked about threads and streaming */
    struct {
        i64 row; /* or -1 */
        Side side[2];
    } axis[MAX_RANK];
} Request;

/* A strided array. Its bytes may lie from `first + low` up to `first + high`. */
typedef struct {
    char *first;
    i64 shape[MAX_RANK], strides[MAX_RANK], low, high;
} Array;

/* The positions that one call keeps of each axis, where the unpadded array has 0 up to `size`. */
typedef struct {
    i64 size[MAX_RANK], start[MAX_RANK], stop[MAX_RANK];
} Extent;

static int read_request(Request *request, const char *text, i64 size)
{
    const i64 header = offsetof(Request, axis);
    if (!within(size, header, sizeof *request))
        return 0;
    memcpy(request, text, size);
    if (!within(request->rank, 0, MAX_RANK) || !within(request->itemsize, 1, 1 << 30) ||
        size != header + request->rank * (i64)sizeof request->axis[0] ||
        !within(request->task, PAD, ADJOINT) || !within(request->rows, 0, request->rank))
        return 0;
    for (int axis = 0; axis < request->rank; axis++) {
        if (!within(request->axis[axis].row, -1, request->rows - 1))
            return 0;
        for (int k = 0; k < 8; k++) {
            const i64 *term = request->axis[axis].side[k / 4].term[k % 4];
            if (!within(term[0], 0, 1) || !within(term[1], -1024, 1024))
                return 0;
        }
    }
    return 1;
}

static i64 term_of(const Side *side, int k, i64 size)
{
    return larger(side->term[k][0] * size + side->term[k][1], 0);
}

/* Whether every border has a mode that can make it, and the padded array has a possible size. */
static int check_extent(const Request *request, const Extent *e)
{
    i64 padded = 0, bytes = request->itemsize;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 size = e->size[axis], widths[2] = {-e->start[axis], e->stop[axis] - size};
        const i64 length = e->stop[axis] - e->start[axis];
        if (size < 1 || length < 1 || length > 2 * FARTHEST / bytes)
            return 0;
        bytes *= length;
        padded += widths[0] > 0 || widths[1] > 0;
        for (int k = 0; k < 2; k++) {
            const Side *side = &request->axis[axis].side[k];
            const i64 period = term_of(side, 1, size) + term_of(side, 3, size);
            if (widths[k] > 0 && side->fill < 0 && (side->fill != CYCLE || period < 1))
                return 0;
        }
    }
    return padded <= 1 || !request->bare_pair;
}

/* An axis of one cell counts as outermost, where it costs nothing. */
static i64 rank_in_memory(const Array *a, int axis)
{
    return a->shape[axis] == 1 ? INT64_MAX : a->strides[axis];
}

/* Sort the axes from outermost to innermost. Returns whether they fill one block of memory. */
static int dense_order(const Array *a, int rank, i64 itemsize, int *order)
{
    for (int axis = 0; axis < rank; axis++) {
        int at = axis;
        for (; at > 0 && rank_in_memory(a, order[at - 1]) < rank_in_memory(a, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    for (int k = rank - 1; k >= 0; itemsize *= a->shape[order[k--]])
        if (a->shape[order[k]] != 1 && a->strides[order[k]] != itemsize)
            return 0;
    return 1;
}

static Stretch stretch_of(const Side *side, i64 size, i64 start, i64 stop, i64 slot)
{
    Stretch s = {larger(stop - start, 0), -1, 0, 0, 1, 0, 0};
    if (s.length && side->fill >= 0) {
        s.slot = slot;
    } else if (s.length) {
        s.first = term_of(side, 0, size), s.forward = term_of(side, 1, size);
        s.top = term_of(side, 2, size), s.backward = term_of(side, 3, size);
        s.phase = start % (s.forward + s.backward);
        s.phase += s.phase < 0 ? s.forward + s.backward : 0;
    }
    return s;
}

static Level level_of(i64 stride, i64 first, i64 size)
{
    const Stretch nothing = {0, -1, 0, 0, 1, 0, 0},
                  inside = {size, -1, 0, first, larger(size, 1), 0, 0};
    return (Level){stride, {nothing, inside, nothing}};
}

/* Lay the extent over the unpadded array's strides, in bytes and with as few levels as possible.
 * `slots` has the fill slot of each side, and `order` is the padded array's. */
static void lay_out(Plan *plan, const Request *request, const Extent *e, const i64 *strides,
                    const int *order, i64 (*slots)[2])
{
    int rank = 0, merges = 0; /* whether the last level is a whole, unpadded axis */
    for (int k = 0; k < request->rank; k++) {
        const int axis = order[k];
        const i64 start = e->start[axis], stop = e->stop[axis], stride = strides[axis];
        i64 size = e->size[axis];
        if (start != 0 || stop != size) {
            const Side *side = request->axis[axis].side;
            const i64 first = smaller(larger(start, 0), size - 1);
            Level *level = &plan->level[rank++];
            *level = level_of(stride, first, larger(smaller(stop, size) - larger(start, 0), 0));
            level->part[0] = stretch_of(side, size, start, smaller(stop, 0), slots[axis][0]);
            level->part[2] = stretch_of(side + 1, size, larger(start, size), stop, slots[axis][1]);
            merges = 0;
        } else if (size != 1) {
            if (merges && plan->level[rank - 1].stride == size * stride)
                size *= plan->level[--rank].part[1].length;
            plan->level[rank++] = level_of(stride, 0, size);
            merges = 1;
        }
    }
    plan->cell = request->itemsize;
    if (merges && rank > 1 && plan->level[rank - 1].stride == plan->cell)
        plan->cell *= plan->level[--rank].part[1].length;
    if (rank == 0)
        plan->level[rank++] = level_of(plan->cell, 0, 1);
    plan->rank = rank;
}

#endif
