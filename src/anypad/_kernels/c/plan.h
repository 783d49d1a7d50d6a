/* The plan that the kernel runs, and the checks that make it safe to run. */
#ifndef ANYPAD_PLAN_H
#define ANYPAD_PLAN_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#else
#define INLINE static __forceinline
#define NEVER_INLINE __declspec(noinline)
#endif

/* Such a function is compiled for each vector width, and the loader picks the machine's own. */
#if defined(__x86_64__) && defined(__GLIBC__) && (__clang_major__ >= 14 || __GNUC__ >= 6)
#define CHOOSES_VECTORS 1
#define VECTORISED static __attribute__((target_clones("avx2", "default")))
#define IS_AMD __builtin_cpu_is("amd")
/* These are the Xeons from Skylake to Cooper Lake. */
#define IS_SKYLAKE (__builtin_cpu_supports("avx512f") && !__builtin_cpu_supports("avx512vbmi"))
#else
#define CHOOSES_VECTORS 0
#define VECTORISED static
#define IS_AMD 0
#define IS_SKYLAKE 0
#endif

#define MAX_RANK 64
#define LIMIT ((int64_t)1 << 60) /* on every count and offset, so that no sum overflows */

typedef int64_t i64;

/* `length` cells: fill number `slot`, or if that is -1, a cycle that is entered at `phase`. */
typedef struct {
    i64 length, slot, phase, first, forward, top, backward;
} Stretch;

/* One axis of the padded array. */
typedef struct {
    i64 stride; /* of the unpadded array, in bytes */
    Stretch part[3]; /* before, inside, after */
} Level;

typedef struct {
    i64 rank, cell, fill_count, fill_bytes, streams;
    Level level[MAX_RANK];
    i64 length[MAX_RANK];      /* of the padded array */
    i64 pitch[MAX_RANK];       /* its strides: it is dense */
    i64 bytes;                 /* its size */
    i64 low, high;             /* the offsets of the unpadded array that the plan can touch */
    const char *fills;
} Plan;

typedef struct {
    i64 start, length, step;
} Run;

INLINE i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
INLINE i64 larger(i64 a, i64 b) { return a > b ? a : b; }
INLINE i64 magnitude(i64 a) { return a < 0 ? -a : a; }

/* The longest run from `*phase`, of at most `left` cells. Advances the phase. */
INLINE Run next_run(const Stretch *s, i64 *phase, i64 left)
{
    i64 period = s->forward + s->backward;
    Run run = {s->first, left, 0};
    if (period == 1)
        return run;
    if (*phase < s->forward) {
        run.start = s->first + *phase;
        run.length = smaller(left, s->forward - *phase);
        run.step = 1;
    } else {
        run.start = s->top - (*phase - s->forward);
        run.length = smaller(left, period - *phase);
        run.step = -1;
    }
    *phase = *phase + run.length == period ? 0 : *phase + run.length;
    return run;
}

static int within(i64 value, i64 low, i64 high) { return low <= value && value <= high; }

/* Whether a * b stays within LIMIT, for a and b that are not negative. */
static int fits(i64 a, i64 b) { return (a | b) < (1 << 30) || b == 0 || a <= LIMIT / b; }

/* Check one level, and widen the plan's reach by it. */
static int check_level(Plan *plan, int index)
{
    const Level *level = &plan->level[index];
    i64 length = 0, least = LIMIT, most = 0;
    for (int k = 0; k < 3; k++) {
        const Stretch *s = &level->part[k];
        if (!within(s->length, 0, LIMIT) || !within(s->slot, -1, plan->fill_count - 1) ||
            !within(s->first, 0, LIMIT) || !within(s->forward, 1, LIMIT) ||
            !within(s->backward, 0, LIMIT) || !within(s->top, s->backward - 1, LIMIT) ||
            !within(s->phase, 0, s->forward + s->backward - 1))
            return 0;
        length += s->length;
        if (s->length == 0 || s->slot >= 0)
            continue;
        least = smaller(least, s->first);
        most = larger(most, s->first + s->forward - 1);
        if (s->backward) {
            least = smaller(least, s->top - s->backward + 1);
            most = larger(most, s->top);
        }
    }
    least = smaller(least, most);
    if (!within(length, 1, LIMIT) || !within(level->stride, -LIMIT, LIMIT) ||
        !fits(most, magnitude(level->stride)))
        return 0;
    plan->length[index] = length;
    plan->low += smaller(least * level->stride, most * level->stride);
    plan->high += larger(least * level->stride, most * level->stride);
    return within(plan->low, -LIMIT, LIMIT) && within(plan->high, -LIMIT, LIMIT);
}

/* Work out a plan's lengths and its reach. Returns 0 if it is malformed. */
static int check_plan(Plan *plan)
{
    plan->low = 0;
    plan->bytes = plan->high = plan->cell;
    for (int index = (int)plan->rank - 1; index >= 0; index--) {
        if (!check_level(plan, index) || !fits(plan->bytes, plan->length[index]))
            return 0;
        plan->pitch[index] = plan->bytes;
        plan->bytes *= plan->length[index];
    }
    return 1;
}

/* Keep only the cells from `start` to `stop` of one level. */
static void clip(Plan *plan, int index, i64 start, i64 stop)
{
    i64 at = 0;
    for (int k = 0; k < 3; k++) {
        Stretch *s = &plan->level[index].part[k];
        i64 low = larger(start, at), high = smaller(stop, at + s->length);
        s->phase = (s->phase + low - at) % (s->forward + s->backward);
        at += s->length;
        s->length = larger(high - low, 0);
    }
    plan->length[index] = stop - start;
}

#endif
