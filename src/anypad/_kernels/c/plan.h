/* The plan for padding in one pass: where each cell of the padded array comes from. */
#ifndef ANYPAD_PLAN_H
#define ANYPAD_PLAN_H

#include "array.h"
#include "bytes.h"
#include "extent.h"

#define NO_SLOT (-1)

/* The values that are single items. Each slot has a pattern, which is its item repeated. */
typedef struct {
    char *patterns;
    i64 count;
    i64 bytes; /* of one pattern */
} Fills;

/* The slot of each side's value, or NO_SLOT. Slots ascend with the axes. */
typedef struct {
    i64 of[MAX_RANK][SIDES];
} Slots;

/* Some cells along an axis: a fill, or with NO_SLOT, a cycle that is entered at `phase`. */
typedef struct {
    i64 length;
    i64 slot;
    i64 phase;
    i64 first, forward, top, backward; /* as in a Cycle */
} Stretch;

enum { LEADING, INTERIOR, TRAILING, PARTS }; /* the stretches of a level */

/* One axis of the padded array, or several unpadded ones that continue each other. */
typedef struct {
    i64 stride; /* of the unpadded array, in bytes */
    Stretch part[PARTS];
} Level;

typedef struct {
    int rank;     /* how many levels there are, from outermost to innermost */
    bool streams; /* Long copies are written around the cache. */
    i64 cell;     /* the bytes that move as one: an item, or a whole unpadded inner axis */
    Fills fills;
    Level level[MAX_RANK];
    i64 length[MAX_RANK]; /* of the padded array */
    i64 pitch[MAX_RANK];  /* its strides, for it is dense */
    i64 bytes;            /* its size */
    i64 low, high;        /* the offsets in the unpadded array that the plan can touch */
} Plan;

/* Cells of the unpadded array that go up (step 1), down (-1) or nowhere (0). */
typedef struct {
    i64 start;
    i64 length;
    i64 step;
} Run;

/* The positions from `start` to `stop` of an axis, as a cycle gives them. */
Stretch cycled(const Cycle *cycle, i64 size, i64 start, i64 stop);

/* Lay an extent over the unpadded array's strides, with as few levels as possible. `order` is that
 * of the padded array's axes in memory, and the plan must have its fills. Returns false if the plan
 * is malformed, or touches anything outside the unpadded array. */
bool make_plan(Plan *plan, const Request *request, const Extent *extent, const Array *unpadded,
               const int *order, const Slots *slots);

/* Keep only the cells from `start` to `stop` of one level. */
void clip_plan(Plan *plan, int index, i64 start, i64 stop);

INLINE const char *pattern_of(const Fills *fills, i64 slot)
{
    return fills->patterns + slot * fills->bytes;
}

/* Write any number of whole items of one fill. */
INLINE void write_fill(char *to, const Fills *fills, i64 slot, i64 bytes)
{
    const char *pattern = pattern_of(fills, slot);
    const i64 piece = fills->bytes;
    while (bytes > piece) {
        copy_lines(to, pattern, piece);
        to += piece;
        bytes -= piece;
    }
    if (bytes != 0)
        copy_bytes(to, pattern, bytes);
}

/* Whether a level's cells follow each other with no gap. A thread's part of a plan may have one. */
INLINE bool has_no_gap(const Plan *plan, int index)
{
    return plan->pitch[index] == plan->length[index + 1] * plan->pitch[index + 1];
}

INLINE bool is_fill(const Stretch *stretch) { return stretch->slot >= 0; }
INLINE i64 period_of(const Stretch *stretch) { return stretch->forward + stretch->backward; }

/* The longest run from `*phase`, of at most `left` cells. Advances the phase. */
INLINE Run next_run(const Stretch *stretch, i64 *phase, i64 left)
{
    const i64 period = period_of(stretch);
    Run run = {.start = stretch->first, .length = left, .step = 0};
    if (period == 1)
        return run;
    if (*phase < stretch->forward) {
        run.start = stretch->first + *phase;
        run.length = smaller(left, stretch->forward - *phase);
        run.step = 1;
    } else {
        run.start = stretch->top - (*phase - stretch->forward);
        run.length = smaller(left, period - *phase);
        run.step = -1;
    }
    *phase = *phase + run.length == period ? 0 : *phase + run.length;
    return run;
}

#endif
