/* Padding in one pass over the output.
 *
 * The outer levels are walked, down to one of three writers. Planes of short rows and runs of
 * pixels have tables of shuffles. Any other row is compiled to a few moves, and each move is made
 * for a whole list of rows at a time.
 */
#include "pad.h"

#include "bytes.h"
#include "moves.h"
#include "pixels.h"
#include "short_rows.h"
#include "stream.h"

typedef enum { BY_MOVES, AS_SHORT_ROWS, AS_PIXELS } Writer;

typedef struct {
    const Plan *plan;
    const char *input;
    Writer writer;
    int written_level; /* Each run of this level is handed to the writer. */
    union {
        Moves moves;
        ShortRows short_rows;
        Pixels pixels;
    };
    int full_list;
    RowList rows;
    i64 flat_slot[MAX_RANK]; /* From this slot up, a level and those inside it are one fill. */
} Padder;

static void find_flat_slots(Padder *padder)
{
    const Plan *plan = padder->plan;
    const int last = plan->rank - 1;
    for (int index = last; index >= 0; index--) {
        i64 slot = 0;
        if (index < last)
            slot = has_no_gap(plan, index) ? padder->flat_slot[index + 1] : LIMIT;
        for (int k = 0; k < PARTS; k++)
            slot = larger(slot, plan->level[index].part[k].slot);
        padder->flat_slot[index] = slot;
    }
}

/* Write the rows that are listed, and empty the list. */
INLINE void flush_rows(Padder *padder)
{
    if (padder->rows.count > 0)
        make_moves(&padder->moves, &padder->rows);
    padder->rows.count = 0;
}

/* Write `count` cells of a level, and all inside them, that lie in some axis's fill. Where fills
 * meet, the higher slot wins, since it belongs to the later axis. */
static void paint(const Padder *padder, int index, i64 count, char *to, i64 slot)
{
    const Plan *plan = padder->plan;
    const i64 pitch = plan->pitch[index];
    const int inner = index + 1;
    if (inner == plan->rank || (slot >= padder->flat_slot[inner] && has_no_gap(plan, index))) {
        const i64 done = smaller(count * pitch, plan->fills.bytes);
        copy_bytes(to, pattern_of(&plan->fills, slot), done);
        repeat_bytes(to, done, count * pitch);
        return;
    }
    for (i64 i = 0; i < count; i++) {
        char *at = to + i * pitch;
        for (int k = 0; k < PARTS; k++) {
            const Stretch *stretch = &plan->level[inner].part[k];
            if (stretch->length > 0)
                paint(padder, inner, stretch->length, at, larger(slot, stretch->slot));
            at += stretch->length * plan->pitch[inner];
        }
    }
}

/* List `count` rows, which lie `pitch` apart in the output and `step` apart in the input. */
INLINE void list_rows(Padder *padder, char *to, i64 pitch, const char *from, i64 step, i64 count)
{
    RowList *rows = &padder->rows;
    i64 done = 0;
    while (done < count) {
        const int listed = rows->count;
        const int added = (int)smaller(count - done, padder->full_list - listed);
        for (int row = 0; row < added; row++) {
            rows->to[listed + row] = to + done * pitch;
            rows->from[listed + row] = from + done * step;
            done++;
        }
        rows->count = listed + added;
        if (rows->count == padder->full_list)
            flush_rows(padder);
    }
}

/* Write `count` cells of the written level, which are rows or planes. */
INLINE void write_run(Padder *padder, char *to, i64 pitch, const char *from, i64 step, i64 count)
{
    if (padder->writer == AS_SHORT_ROWS)
        write_short_rows(&padder->short_rows, &(Planes){to, pitch, from, step, count});
    else if (padder->writer == AS_PIXELS)
        write_pixels(&padder->pixels, to, from, step, count);
    else
        list_rows(padder, to, pitch, from, step, count);
}

/* Write one level and all inside it. `from` is an offset in the input. */
static void walk(Padder *padder, int index, char *to, i64 from)
{
    const Level *level = &padder->plan->level[index];
    const i64 pitch = padder->plan->pitch[index];
    const i64 stride = level->stride;
    for (int k = 0; k < PARTS; k++) {
        const Stretch *stretch = &level->part[k];
        if (is_fill(stretch) && stretch->length > 0) {
            flush_rows(padder); /* Writing in address order keeps the prefetcher on track. */
            paint(padder, index, stretch->length, to, stretch->slot);
            to += stretch->length * pitch;
            continue;
        }
        i64 phase = stretch->phase;
        i64 left = stretch->length;
        while (left > 0) {
            const Run run = next_run(stretch, &phase, left);
            const i64 start = from + run.start * stride;
            const i64 step = run.step * stride;
            if (index == padder->written_level) {
                write_run(padder, to, pitch, padder->input + start, step, run.length);
            } else {
                for (i64 i = 0; i < run.length; i++)
                    walk(padder, index + 1, to + i * pitch, start + i * step);
            }
            to += run.length * pitch;
            left -= run.length;
        }
    }
}

static bool compile_as_pixels(Pixels *pixels, const Plan *plan)
{
    const int index = plan->rank - 2;
    if (index < 0 || !has_no_gap(plan, index))
        return false;
    const Level *level = &plan->level[index];
    pixels->bytes = plan->pitch[index];
    if (!are_pixels(pixels->bytes, level->part[INTERIOR].length))
        return false;
    find_sources(&pixels->sources, plan, 0, (int)pixels->bytes);
    return compile_pixels(pixels, level->stride);
}

static void choose_writer(Padder *padder)
{
    const Plan *plan = padder->plan;
    const int level_of_rows = plan->rank - 2;
    if (compile_short_rows(&padder->short_rows, plan)) {
        padder->writer = AS_SHORT_ROWS;
        padder->written_level = level_of_rows - 1;
    } else if (compile_as_pixels(&padder->pixels, plan)) {
        padder->writer = AS_PIXELS;
        padder->written_level = level_of_rows;
    } else {
        padder->writer = BY_MOVES;
        padder->written_level = level_of_rows;
        padder->full_list = full_list(plan);
        compile_moves(&padder->moves, plan);
    }
}

void pad(const Plan *plan, char *padded, char *input)
{
    Padder padder;
    padder.plan = plan;
    padder.input = input;
    padder.rows.count = 0;
    choose_writer(&padder);
    find_flat_slots(&padder);
    if (padder.written_level < 0)
        write_run(&padder, padded, 0, input, 0, 1);
    else
        walk(&padder, 0, padded, 0);
    flush_rows(&padder);
    if (plan->streams)
        finish_streaming();
}
