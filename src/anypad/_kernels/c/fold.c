/* Folding a padded array's borders back onto the cells that they were copied from.
 *
 * Rows are listed as they are for padding. The order of the sums is fixed by the plan.
 */
#include "fold.h"

#include "bytes.h"
#include "row_list.h"
#include "words.h"

#define SUMS_AT_ONCE 64 /* of the floats in one cell */

typedef struct {
    const Plan *plan;
    char *result;
    int float_bytes;
    int full_list;
    RowList kept;           /* rows of the interior */
    RowList added;          /* rows of some outer level's border */
    i64 highest[MOST_ROWS]; /* offset in the result of any added row up to each */
} Folder;

INLINE void add_floats(char *__restrict to, const char *__restrict from, i64 bytes)
{
    for (i64 at = 0; at < bytes; at += sizeof(float)) {
        float sum;
        float term;
        memcpy(&sum, to + at, sizeof sum);
        memcpy(&term, from + at, sizeof term);
        sum += term;
        memcpy(to + at, &sum, sizeof sum);
    }
}

INLINE void add_doubles(char *__restrict to, const char *__restrict from, i64 bytes)
{
    for (i64 at = 0; at < bytes; at += sizeof(double)) {
        double sum;
        double term;
        memcpy(&sum, to + at, sizeof sum);
        memcpy(&term, from + at, sizeof term);
        sum += term;
        memcpy(to + at, &sum, sizeof sum);
    }
}

/* In each row, add the bytes at one offset to those at another. One float needs no loop. */
static void add_to_rows(const RowList *rows, int float_bytes, i64 to, i64 from, i64 bytes)
{
    const int row_count = rows->count;
    if (bytes == sizeof(float)) {
        EACH_ROW(add_floats(rows->to[row] + to, rows->from[row] + from, sizeof(float)));
    } else if (float_bytes == sizeof(float)) {
        EACH_ROW(add_floats(rows->to[row] + to, rows->from[row] + from, bytes));
    } else if (bytes == sizeof(double)) {
        EACH_ROW(add_doubles(rows->to[row] + to, rows->from[row] + from, sizeof(double)));
    } else {
        EACH_ROW(add_doubles(rows->to[row] + to, rows->from[row] + from, bytes));
    }
}

INLINE double load_as_double(const char *from, size_t float_bytes)
{
    if (float_bytes == sizeof(float)) {
        float narrow;
        memcpy(&narrow, from, sizeof narrow);
        return narrow;
    }
    double wide;
    memcpy(&wide, from, sizeof wide);
    return wide;
}

INLINE void store_from_double(char *to, double wide, size_t float_bytes)
{
    if (float_bytes == sizeof(float)) {
        const float narrow = (float)wide;
        memcpy(to, &narrow, sizeof narrow);
    } else {
        memcpy(to, &wide, sizeof wide);
    }
}

/* Add `count` cells to one. Their sum is taken in doubles, which keeps the digits of a long one. */
INLINE void sum_cells(char *to, const char *from, i64 count, i64 cell, size_t float_bytes)
{
    for (i64 at = 0; at < cell; at += SUMS_AT_ONCE * float_bytes) {
        const int sum_count = (int)smaller(SUMS_AT_ONCE, (cell - at) / float_bytes);
        double sums[SUMS_AT_ONCE];
        for (int k = 0; k < sum_count; k++)
            sums[k] = load_as_double(to + at + k * float_bytes, float_bytes);
        for (i64 i = 0; i < count; i++)
            for (int k = 0; k < sum_count; k++)
                sums[k] += load_as_double(from + i * cell + at + k * float_bytes, float_bytes);
        for (int k = 0; k < sum_count; k++)
            store_from_double(to + at + k * float_bytes, sums[k], float_bytes);
    }
}

INLINE void sum_in_each_row(const RowList *rows, i64 to, i64 from, i64 count, i64 cell,
                            size_t float_bytes)
{
    const int row_count = rows->count;
    EACH_ROW(sum_cells(rows->to[row] + to, rows->from[row] + from, count, cell, float_bytes));
}

/* Each branch gives the compiler other constants. */
static void sum_to_rows(const RowList *rows, int float_bytes, i64 to, i64 from, i64 count, i64 cell)
{
    if (cell == sizeof(float))
        sum_in_each_row(rows, to, from, count, sizeof(float), sizeof(float));
    else if (float_bytes == sizeof(float))
        sum_in_each_row(rows, to, from, count, cell, sizeof(float));
    else if (cell == sizeof(double))
        sum_in_each_row(rows, to, from, count, sizeof(double), sizeof(double));
    else
        sum_in_each_row(rows, to, from, count, cell, sizeof(double));
}

/* Add one border of each row, which starts at the offset `from`. */
static void add_border(const Folder *folder, const RowList *rows, const Stretch *border, i64 from)
{
    if (is_fill(border) || rows->count == 0)
        return;
    const i64 cell = folder->plan->cell;
    const int float_bytes = folder->float_bytes;
    i64 phase = border->phase;
    i64 left = border->length;
    while (left > 0) {
        const Run run = next_run(border, &phase, left);
        if (run.step == 1) {
            add_to_rows(rows, float_bytes, run.start * cell, from, run.length * cell);
        } else if (run.step == 0 && run.length > FEW) {
            sum_to_rows(rows, float_bytes, run.start * cell, from, run.length, cell);
        } else {
            for (i64 i = 0; i < run.length; i++) {
                const i64 to = (run.start + i * run.step) * cell;
                add_to_rows(rows, float_bytes, to, from + i * cell, cell);
            }
        }
        from += run.length * cell;
        left -= run.length;
    }
}

/* Fold the rows that are listed, and empty both lists. */
static void flush_folder(Folder *folder)
{
    const Stretch *part = folder->plan->level[folder->plan->rank - 1].part;
    const i64 cell = folder->plan->cell;
    const i64 from = part[LEADING].length * cell;
    const i64 to = (part[INTERIOR].first + part[INTERIOR].phase) * cell;
    const i64 bytes = part[INTERIOR].length * cell;

    RowList *kept = &folder->kept;
    const int row_count = kept->count;
    COPY_IN(EACH_ROW, kept->to[row] + to, kept->from[row] + from, bytes);
    add_border(folder, kept, &part[LEADING], 0);
    add_border(folder, kept, &part[TRAILING], from + bytes);
    kept->count = 0;

    RowList *added = &folder->added;
    add_to_rows(added, folder->float_bytes, to, from, bytes);
    add_border(folder, added, &part[LEADING], 0);
    add_border(folder, added, &part[TRAILING], from + bytes);
    added->count = 0;
}

/* Whether a listed row adds to that offset. Offsets mostly ascend, so few rows are looked at. */
INLINE bool is_added_to(const Folder *folder, i64 to)
{
    for (int row = folder->added.count - 1; row >= 0 && folder->highest[row] >= to; row--)
        if (folder->added.to[row] == folder->result + to)
            return true;
    return false;
}

INLINE void list_added_row(Folder *folder, i64 to, const char *from)
{
    RowList *added = &folder->added;
    /* A list adds to a row only once, so that listing never reorders a sum. */
    if (is_added_to(folder, to))
        flush_folder(folder);
    const int row = added->count;
    added->to[row] = folder->result + to;
    added->from[row] = from;
    folder->highest[row] = row == 0 ? to : larger(to, folder->highest[row - 1]);
    added->count++;
    if (added->count == folder->full_list)
        flush_folder(folder);
}

/* List `count` rows, which lie `step` apart in the result and `pitch` apart in the padded array. */
INLINE void list_kept_rows(Folder *folder, i64 to, i64 step, const char *from, i64 pitch, i64 count)
{
    RowList *kept = &folder->kept;
    char *const result = folder->result + to;
    i64 done = 0;
    while (done < count) {
        const int listed = kept->count;
        const int more = (int)smaller(count - done, folder->full_list - listed);
        for (int row = 0; row < more; row++) {
            kept->to[listed + row] = result + done * step;
            kept->from[listed + row] = from + done * pitch;
            done++;
        }
        kept->count = listed + more;
        if (kept->count == folder->full_list)
            flush_folder(folder);
    }
}

/* Fold one level and all inside it. `to` is an offset in the result. */
static void walk_back(Folder *folder, int index, i64 to, const char *from, bool in_outer_border)
{
    const Level *level = &folder->plan->level[index];
    const i64 pitch = folder->plan->pitch[index];
    const bool is_of_rows = index == folder->plan->rank - 2;
    i64 starts[PARTS];
    find_starts(level, starts);
    for (int turn = 0; turn < PARTS; turn++) {
        const int k = INTERIOR_FIRST[turn];
        const Stretch *stretch = &level->part[k];
        if (is_fill(stretch))
            continue;
        const bool in_border = in_outer_border || k != INTERIOR;
        const char *at = from + starts[k] * pitch;
        i64 phase = stretch->phase;
        i64 left = stretch->length;
        while (left > 0) {
            const Run run = next_run(stretch, &phase, left);
            const i64 start = to + run.start * level->stride;
            const i64 step = run.step * level->stride;
            if (!is_of_rows) {
                for (i64 i = 0; i < run.length; i++)
                    walk_back(folder, index + 1, start + i * step, at + i * pitch, in_border);
            } else if (in_border) {
                for (i64 i = 0; i < run.length; i++)
                    list_added_row(folder, start + i * step, at + i * pitch);
            } else {
                list_kept_rows(folder, start, step, at, pitch, run.length);
            }
            at += run.length * pitch;
            left -= run.length;
        }
    }
}

static void fold(const Plan *plan, char *padded, char *result, int float_bytes)
{
    Folder folder;
    folder.plan = plan;
    folder.result = result;
    folder.float_bytes = float_bytes;
    folder.full_list = full_list(plan);
    folder.kept.count = 0;
    folder.added.count = 0;
    if (plan->rank == 1)
        list_kept_rows(&folder, 0, 0, padded, 0, 1);
    else
        walk_back(&folder, 0, 0, padded, false);
    flush_folder(&folder);
}

void fold_floats(const Plan *plan, char *padded, char *result)
{
    fold(plan, padded, result, sizeof(float));
}

void fold_doubles(const Plan *plan, char *padded, char *result)
{
    fold(plan, padded, result, sizeof(double));
}

/* How many terms a border leaves in the sum of one cell. */
static i64 terms_from(const Stretch *border, bool is_last_level)
{
    const i64 period = period_of(border);
    const bool is_summed_in_doubles = is_last_level && period == 1;
    return is_fill(border) || is_summed_in_doubles ? 1 : 1 + border->length / period;
}

bool has_short_sums(const Plan *plan, i64 most_terms)
{
    for (int index = 0; index < plan->rank; index++) {
        const Stretch *part = plan->level[index].part;
        const bool is_last = index == plan->rank - 1;
        most_terms /=
            larger(terms_from(&part[LEADING], is_last), terms_from(&part[TRAILING], is_last));
    }
    return most_terms > 0;
}

bool can_fold(const Plan *plan, i64 float_bytes)
{
    if (float_bytes != sizeof(float) && float_bytes != sizeof(double))
        return false;
    const Level *last = &plan->level[plan->rank - 1];
    const Stretch *interior = &last->part[INTERIOR];
    const bool is_one_run = !is_fill(interior) && interior->length > 0 &&
                            interior->phase + interior->length <= interior->forward;
    return plan->cell % float_bytes == 0 && last->stride == plan->cell && is_one_run;
}
