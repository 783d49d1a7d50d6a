/* The transpose of padding, for float and double: copy the interior, then add the borders.
 *
 * Rows are listed in batches, as for padding. The order of the sums is fixed by the plan.
 */
#ifndef ANYPAD_FOLD_H
#define ANYPAD_FOLD_H

#include "pad.h"

typedef struct {
    int count;
    char *to[BATCH];
    const char *from[BATCH];
} Rows;

typedef struct {
    const Plan *plan;
    char *result;
    int word, batch;
    Rows kept, added; /* rows of the interior, and rows of some outer level's border */
} Folder;

#define DEFINE_ADD(name, type)                                          \
    INLINE void name(char *restrict to, const char *restrict from, i64 bytes) \
    {                                                                   \
        for (i64 i = 0; i < bytes; i += sizeof(type)) {                 \
            type a, b;                                                  \
            memcpy(&a, to + i, sizeof a);                               \
            memcpy(&b, from + i, sizeof b);                             \
            a += b;                                                     \
            memcpy(to + i, &a, sizeof a);                               \
        }                                                               \
    }
DEFINE_ADD(add_floats, float)
DEFINE_ADD(add_doubles, double)

static void add_to_rows(const Rows *list, int word, i64 to, i64 from, i64 bytes)
{
    const int rows = list->count;
    if (bytes == 4)
        EACH_ROW(add_floats(list->to[r] + to, list->from[r] + from, 4))
    else if (word == 4)
        EACH_ROW(add_floats(list->to[r] + to, list->from[r] + from, bytes))
    else if (bytes == 8)
        EACH_ROW(add_doubles(list->to[r] + to, list->from[r] + from, 8))
    else
        EACH_ROW(add_doubles(list->to[r] + to, list->from[r] + from, bytes))
}

#define LANES 64

/* Add `count` cells to one. Their sum is taken in doubles, which keeps the digits of a long one. */
#define DEFINE_SUM(name, type)                                                  \
    INLINE void name(char *to, const char *from, i64 count, i64 cell)           \
    {                                                                           \
        for (i64 at = 0; at < cell; at += LANES * sizeof(type)) {               \
            const int lanes = (int)smaller(LANES, (cell - at) / sizeof(type));  \
            double sums[LANES];                                                 \
            type item;                                                          \
            for (int k = 0; k < lanes; k++)                                     \
                memcpy(&item, to + at + k * sizeof item, sizeof item), sums[k] = item; \
            for (i64 i = 0; i < count; i++)                                     \
                for (int k = 0; k < lanes; k++)                                 \
                    memcpy(&item, from + i * cell + at + k * sizeof item, sizeof item), sums[k] += item; \
            for (int k = 0; k < lanes; k++)                                     \
                item = (type)sums[k], memcpy(to + at + k * sizeof item, &item, sizeof item); \
        }                                                                       \
    }
DEFINE_SUM(sum_floats, float)
DEFINE_SUM(sum_doubles, double)

static void sum_to_rows(const Rows *list, int word, i64 to, i64 from, i64 count, i64 cell)
{
    const int rows = list->count;
    if (cell == 4)
        EACH_ROW(sum_floats(list->to[r] + to, list->from[r] + from, count, 4))
    else if (word == 4)
        EACH_ROW(sum_floats(list->to[r] + to, list->from[r] + from, count, cell))
    else if (cell == 8)
        EACH_ROW(sum_doubles(list->to[r] + to, list->from[r] + from, count, 8))
    else
        EACH_ROW(sum_doubles(list->to[r] + to, list->from[r] + from, count, cell))
}

static void add_stretch(const Folder *f, const Rows *list, const Stretch *s, i64 from)
{
    const i64 cell = f->plan->cell;
    for (i64 left = s->slot < 0 && list->count ? s->length : 0, phase = s->phase; left;) {
        Run run = next_run(s, &phase, left);
        if (run.step == 1)
            add_to_rows(list, f->word, run.start * cell, from, run.length * cell);
        else if (run.step == 0 && run.length > FEW)
            sum_to_rows(list, f->word, run.start * cell, from, run.length, cell);
        else
            for (i64 i = 0; i < run.length; i++)
                add_to_rows(list, f->word, (run.start + i * run.step) * cell, from + i * cell, cell);
        from += run.length * cell;
        left -= run.length;
    }
}

static void flush_folder(Folder *f)
{
    const Stretch *part = f->plan->level[f->plan->rank - 1].part;
    const i64 inside = part[0].length * f->plan->cell, n = part[1].length * f->plan->cell;
    const i64 to = (part[1].first + part[1].phase) * f->plan->cell;
    const int rows = f->kept.count;
    BY_LENGTH(EACH_ROW, f->kept.to[r] + to, f->kept.from[r] + inside, n);
    add_stretch(f, &f->kept, part, 0);
    add_stretch(f, &f->kept, part + 2, inside + n);
    add_to_rows(&f->added, f->word, to, inside, n);
    add_stretch(f, &f->added, part, 0);
    add_stretch(f, &f->added, part + 2, inside + n);
    f->kept.count = f->added.count = 0;
}

INLINE void add_row(Folder *f, i64 to, const char *from)
{
    /* A batch adds to a row only once, so that batching never reorders a sum. */
    for (int r = 0; r < f->added.count; r++)
        if (f->added.to[r] == f->result + to)
            flush_folder(f);
    f->added.to[f->added.count] = f->result + to;
    f->added.from[f->added.count] = from;
    if (++f->added.count == f->batch)
        flush_folder(f);
}

INLINE void keep_rows(Folder *f, i64 to, i64 step, const char *from, i64 pitch, i64 count)
{
    char *const result = f->result + to;
    for (i64 done = 0; done < count;) {
        const int rows = f->kept.count, n = (int)smaller(count - done, f->batch - rows);
        for (int r = 0; r < n; r++, done++) {
            f->kept.to[rows + r] = result + done * step;
            f->kept.from[rows + r] = from + done * pitch;
        }
        if ((f->kept.count = rows + n) == f->batch)
            flush_folder(f);
    }
}

static void walk_back(Folder *f, int index, i64 to, const char *from, int adds)
{
    const Level *level = &f->plan->level[index];
    const i64 pitch = f->plan->pitch[index];
    const i64 starts[3] = {0, level->part[0].length, level->part[0].length + level->part[1].length};
    const int of_rows = index == f->plan->rank - 2;
    for (int n = 0; n < 3; n++) {
        const int k = INTERIOR_FIRST[n];
        const Stretch *s = &level->part[k];
        const char *at = from + starts[k] * pitch;
        for (i64 left = s->slot < 0 ? s->length : 0, phase = s->phase; left;) {
            Run run = next_run(s, &phase, left);
            const i64 start = to + run.start * level->stride, step = run.step * level->stride;
            if (of_rows && !adds && k == 1)
                keep_rows(f, start, step, at, pitch, run.length);
            else if (of_rows)
                for (i64 i = 0; i < run.length; i++)
                    add_row(f, start + i * step, at + i * pitch);
            else
                for (i64 i = 0; i < run.length; i++)
                    walk_back(f, index + 1, start + i * step, at + i * pitch, adds || k != 1);
            at += run.length * pitch;
            left -= run.length;
        }
    }
}

/* Whether at most about `most` cells are added one by one into any cell of the result. */
static int has_short_sums(const Plan *plan, i64 most)
{
    for (int index = 0; index < plan->rank; index++) {
        i64 terms = 1;
        for (int k = 0; k < 3; k += 2) {
            const Stretch *s = &plan->level[index].part[k];
            const i64 period = s->forward + s->backward;
            if (s->slot < 0 && (period > 1 || index < plan->rank - 1))
                terms = larger(terms, 1 + s->length / period);
        }
        most /= terms;
    }
    return most > 0;
}

/* Whether the result's rows are contiguous, and the last level's interior is one plain run. */
static int can_fold(const Plan *plan, i64 word)
{
    const Level *last = &plan->level[plan->rank - 1];
    const Stretch *inside = &last->part[1];
    return (word == 4 || word == 8) && plan->cell % word == 0 && last->stride == plan->cell &&
           inside->slot < 0 && inside->length > 0 &&
           inside->phase + inside->length <= inside->forward;
}

static void fold(const Plan *plan, char *padded, char *result, int word)
{
    Folder f;
    f.plan = plan, f.result = result, f.word = word;
    f.kept.count = f.added.count = 0;
    f.batch = (int)smaller(BATCH, BATCH_BYTES / (plan->length[plan->rank - 1] * plan->cell) + 1);
    if (plan->rank == 1)
        keep_rows(&f, 0, 0, padded, 0, 1);
    else
        walk_back(&f, 0, 0, padded, 0);
    flush_folder(&f);
}

static void fold_floats(const Plan *plan, char *padded, char *to) { fold(plan, padded, to, 4); }
static void fold_doubles(const Plan *plan, char *padded, char *to) { fold(plan, padded, to, 8); }

#endif
