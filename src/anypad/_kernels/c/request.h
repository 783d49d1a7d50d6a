/* A request as packing.py writes it, and the checks of one call against it. */
#ifndef ANYPAD_REQUEST_H
#define ANYPAD_REQUEST_H

#include "plan.h"

#define FARTHEST ((i64)1 << 61)         /* that a bound may lie */
#define WIDEST_FORMULA ((i64)1 << 24) /* cells; a float holds every distance up to here */
#define MAX_STEPS 32

enum { PAD, WINDOW, ADJOINT, HALO, FILTER, TAP_SUMS, STACK };
enum { OTHER, BOOLEAN, SIGNED, UNSIGNED, FLOATING }; /* how a number is stored */
enum { UNNAMED, CYCLE, FILLED, KEPT, COMPUTED };     /* how a border is made */

/* What a step of a formula does. The first four load an operand, and the others compute. */
enum {
    MIRRORED, EDGE, VALUE, DISTANCE,
    WIDTH, NUMBER, NEGATE, ADD, SUBTRACT, MULTIPLY, DIVIDE,
};

typedef i64 Term[2]; /* a * size + b */

/* A step's operands are earlier steps. The last step is the result. */
typedef struct {
    i64 operation, left, right;
    i64 varies; /* It depends on the array or the value, and not only on the distance. */
    double number;
} Step;

typedef struct {
    i64 kind;
    i64 value;      /* its position among the call's values, or -1 */
    Term cycle[4];  /* first, forward, top and backward */
    Term corner[4]; /* the cycle that continues a later axis's value over this border */
    Term widest;    /* border that the formula holds for */
    struct {
        i64 first, count;
    } formula[2]; /* the steps for a border of one cell, and for a wider one */
} Side;

typedef struct {
    i64 task, rank, itemsize;
    i64 format, bits, digits;
    i64 checked;      /* Python has checked the values and `out`, and gives numbers as bytes. */
    i64 reports;      /* The result comes with the widths, and no value may be an array. */
    i64 rows;         /* how many axes the rows of the widths refer to */
    i64 pair_unclear; /* a bare pair of widths could mean sides or axes */
    i64 bare_pair;    /* the modes are unclear if more than one axis is padded */
    i64 word;         /* the bytes of one float, for the adjoint */
    i64 most_terms;   /* that the adjoint may add into one cell */
    i64 large;        /* bytes, from which Python is asked about threads and streaming */
    i64 slab;         /* bytes that stay in cache between two passes */
    i64 tile, tile_run; /* bytes of a filter's padded tile, and the fewest in one of its runs */
    i64 vector;         /* the most bytes that a filter may compute at once */
    struct {
        i64 row; /* or -1 */
        Side side[2];
    } axis[]; /* and after them, the steps */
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

static const Step *steps_of(const Request *request)
{
    return (const Step *)&request->axis[request->rank];
}

static int are_terms(const Term *terms, int count)
{
    for (int k = 0; k < count; k++)
        if (!within(terms[k][0], 0, 1) || !within(terms[k][1], -1024, 1 << 30))
            return 0;
    return 1;
}

static int is_side(const Request *request, const Side *side, i64 step_count)
{
    for (int k = 0; k < 2 && side->kind == COMPUTED; k++) {
        const i64 first = side->formula[k].first, count = side->formula[k].count;
        if (!within(count, 1, MAX_STEPS) || !within(first, 0, step_count - count))
            return 0;
        for (i64 i = 0; i < count; i++) {
            const Step *step = steps_of(request) + first + i;
            const i64 last = step->operation < NEGATE ? 0 : i - 1;
            if (!within(step->operation, MIRRORED, DIVIDE) || !within(step->left, 0, last) ||
                !within(step->right, 0, last) || (step->operation == VALUE && side->value < 0) ||
                (request->format != FLOATING && !(step->number > -1e9 && step->number < 1e9)))
                return 0;
        }
    }
    return within(side->kind, UNNAMED, COMPUTED) && side->value >= (side->kind == FILLED) - 1 &&
           are_terms(side->cycle, 4) && are_terms(side->corner, 4) && are_terms(&side->widest, 1);
}

/* Whether that many bytes hold a request that is safe to follow. */
static int is_request(const Request *request, i64 size)
{
    if (size < (i64)sizeof *request || !within(request->rank, 0, MAX_RANK))
        return 0;
    const i64 rest = size - (i64)(sizeof *request + request->rank * sizeof request->axis[0]);
    if (rest < 0 || rest % sizeof(Step) || !within(request->itemsize, 1, 1 << 30) ||
        !within(request->task, PAD, STACK) || !within(request->rows, 0, request->rank) ||
        !within(request->slab, 1, LIMIT) || !within(request->tile, 1, LIMIT) ||
        !within(request->tile_run, 1, LIMIT))
        return 0;
    for (int axis = 0; axis < request->rank; axis++)
        for (int k = 0; k < 2; k++)
            if (!within(request->axis[axis].row, -1, request->rows - 1) ||
                !is_side(request, &request->axis[axis].side[k], rest / sizeof(Step)))
                return 0;
    return 1;
}

static i64 evaluated(const Term term, i64 size) { return larger(term[0] * size + term[1], 0); }

/* The positions from `start` to `stop` of an axis, as a cycle gives them. */
static Stretch cycled(const Term *cycle, i64 size, i64 start, i64 stop)
{
    Stretch s = {stop - start, -1, start, evaluated(cycle[0], size), evaluated(cycle[1], size),
                 evaluated(cycle[2], size), evaluated(cycle[3], size)};
    const i64 period = s.forward + s.backward;
    if (!within(start, -period, period - 1)) /* A division is slow, and is seldom needed. */
        s.phase %= period;
    s.phase += s.phase < 0 ? period : 0;
    return s;
}

static int stays_inside(const Term *cycle, i64 size)
{
    const i64 forward = evaluated(cycle[1], size), backward = evaluated(cycle[3], size);
    return forward >= 1 && evaluated(cycle[0], size) + forward <= size &&
           within(evaluated(cycle[2], size), backward - 1, size - 1);
}

static i64 width_of(const Extent *e, int axis, int side)
{
    return side ? e->stop[axis] - e->size[axis] : -e->start[axis];
}

static int can_make(const Side *side, i64 size, i64 width)
{
    if (size == 0)
        return side->kind == FILLED;
    if (side->kind == COMPUTED &&
        (size < 2 || width > smaller(evaluated(side->widest, size), WIDEST_FORMULA)))
        return 0;
    return side->kind != UNNAMED && stays_inside(side->cycle, size) &&
           stays_inside(side->corner, size);
}

/* Whether every border has a mode that can make it, and the padded array has a possible size. */
static int check_extent(const Request *request, const Extent *e)
{
    i64 padded = 0, bytes = request->itemsize;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 length = e->stop[axis] - e->start[axis];
        if (e->size[axis] < (request->task != STACK) || length < 1 ||
            (!fits(bytes, length) && length > 2 * FARTHEST / bytes))
            return 0;
        bytes *= length;
        padded += width_of(e, axis, 0) > 0 || width_of(e, axis, 1) > 0;
        for (int k = 0; k < 2; k++)
            if (width_of(e, axis, k) > 0 &&
                !can_make(&request->axis[axis].side[k], e->size[axis], width_of(e, axis, k)))
                return 0;
    }
    return padded <= 1 || !request->bare_pair;
}

/* An axis of one cell counts as outermost, where it costs nothing. */
static i64 rank_in_memory(const Array *a, int axis)
{
    return a->shape[axis] == 1 ? INT64_MAX : magnitude(a->strides[axis]);
}

/* Sort the axes from outermost to innermost. */
static void sort_axes(const Array *a, int rank, int *order)
{
    for (int axis = 0; axis < rank; axis++) {
        int at = axis;
        for (; at > 0 && rank_in_memory(a, order[at - 1]) < rank_in_memory(a, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

/* Whether the axes, in that order, fill one block of memory. */
static int is_dense(const Array *a, int rank, i64 itemsize, const int *order)
{
    for (int k = rank - 1; k >= 0; itemsize *= a->shape[order[k--]])
        if (a->shape[order[k]] != 1 && a->strides[order[k]] != itemsize)
            return 0;
    return 1;
}

/* Whether each axis steps over all those inside it, so that no two cells share a byte. */
static int is_nested(const Array *a, int rank, i64 span, const int *order)
{
    for (int k = rank - 1; k >= 0; k--) {
        if (rank_in_memory(a, order[k]) < span)
            return 0;
        span += (a->shape[order[k]] - 1) * magnitude(a->strides[order[k]]);
    }
    return 1;
}

static Stretch stretch_of(const Side *side, i64 size, i64 start, i64 stop, i64 slot)
{
    if (start < stop && side->kind == CYCLE)
        return cycled(side->cycle, size, start, stop);
    return (Stretch){larger(stop - start, 0), start < stop ? slot : -1, 0, 0, 1, 0, 0};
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
            const i64 first = larger(smaller(start, size - 1), 0);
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
