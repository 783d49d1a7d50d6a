/* Compiling the last two levels of a plan to tables, and writing planes by them. */
#include "short_rows.h"

#include "bytes.h"

static bool add_band(ShortRows *rows, Band band)
{
    if (rows->band_count == MOST_BANDS)
        return false;
    rows->bands[rows->band_count] = band;
    rows->band_count++;
    return true;
}

/* A row of fill must be that fill from end to end, so its own borders may not outrank it. */
static bool compile_bands(ShortRows *rows, const Level *level, i64 highest_slot_in_row)
{
    rows->band_count = 0;
    for (int k = 0; k < PARTS; k++) {
        const Stretch *stretch = &level->part[k];
        if (is_fill(stretch) && stretch->length > 0) {
            const Band band = {.count = stretch->length, .slot = stretch->slot};
            if (stretch->slot < highest_slot_in_row || !add_band(rows, band))
                return false;
            continue;
        }
        i64 phase = stretch->phase;
        for (i64 left = stretch->length; left > 0;) {
            const Run run = next_run(stretch, &phase, left);
            const i64 from = run.start * level->stride;
            if (!add_band(rows, (Band){run.length, from, run.step * level->stride, NO_SLOT}))
                return false;
            left -= run.length;
        }
    }
    return true;
}

static bool compile_ends(ShortRows *rows, const Plan *plan, i64 low, i64 high)
{
    const i64 end_bytes = rows->end_pieces * PIECE;
    const i64 starts[SIDES] = {0, rows->row_bytes - end_bytes};
    for (int side = 0; side < SIDES; side++) {
        for (int piece = 0; piece < rows->end_pieces; piece++) {
            Sources sources;
            find_sources(&sources, plan, starts[side] + piece * PIECE, PIECE);
            if (!compile_shuffle(&rows->ends[side][piece], &sources, low, high))
                return false;
        }
    }
    return true;
}

bool compile_short_rows(ShortRows *rows, const Plan *plan)
{
    const int last = plan->rank - 1;
    const Level *level = &plan->level[last];
    if (!CAN_SHUFFLE || last == 0 || level->stride != plan->cell || !has_no_gap(plan, last - 1))
        return false;
    const Stretch *interior = &level->part[INTERIOR];
    const i64 before = level->part[LEADING].length * plan->cell;
    const i64 after = level->part[TRAILING].length * plan->cell;
    const i64 interior_from = (interior->first + interior->phase) * plan->cell;
    const i64 interior_bytes = interior->length * plan->cell;
    if (!within(interior_bytes, PIECE, SHORT_COPY) || larger(before, after) > MOST_END_PIECES * PIECE)
        return false;

    rows->fills = &plan->fills;
    rows->row_bytes = before + interior_bytes + after;
    rows->end_pieces = (int)larger(divided_up(larger(before, after), PIECE), 1);
    const i64 end_bytes = rows->end_pieces * PIECE;
    rows->body_to = end_bytes;
    rows->body_bytes = rows->row_bytes - 2 * end_bytes;
    if (within(rows->body_bytes, 1, PIECE - 1)) { /* It then overlaps the ends. */
        rows->body_to = smaller(end_bytes, before + interior_bytes - PIECE);
        rows->body_bytes = PIECE;
    }
    rows->body_from = interior_from + rows->body_to - before;
    const i64 highest_slot = larger(level->part[LEADING].slot, level->part[TRAILING].slot);
    return rows->row_bytes >= end_bytes &&
           compile_bands(rows, &plan->level[last - 1], highest_slot) &&
           compile_ends(rows, plan, interior_from, interior_from + interior_bytes);
}

/* The ways to copy a body, by the most bytes that each takes. */
typedef enum {
    NO_BODY = 0,
    ONE_PIECE = PIECE,
    TWO_PIECES = 2 * PIECE,
    ONE_LINE = CACHE_LINE,
    MANY_LINES = SHORT_COPY,
} Body;

INLINE void copy_body(char *to, const char *from, i64 bytes, Body body)
{
    if (body == ONE_PIECE)
        copy_unit(to, from, PIECE);
    else if (body == TWO_PIECES)
        copy_ends(to, from, bytes, PIECE);
    else if (body == ONE_LINE)
        copy_ends(to, from, bytes, CACHE_LINE / 2);
    else if (body == MANY_LINES)
        copy_lines(to, from, bytes);
}

/* With constants for `pieces` and `body`, the tables stay in registers. */
SHUFFLING INLINE void write_planes(const ShortRows *rows, char *first_to, i64 pitch,
                                   const char *first_from, i64 step, i64 count, int pieces,
                                   Body body)
{
    const Shuffle first_piece = rows->ends[BEFORE][0];
    const Shuffle last_piece = rows->ends[AFTER][pieces - 1];
    const i64 row_bytes = rows->row_bytes;
    const i64 body_to = rows->body_to;
    const i64 body_from = rows->body_from;
    const i64 body_bytes = rows->body_bytes;
    const Band *const end_of_bands = rows->bands + rows->band_count;
    for (i64 plane = 0; plane < count; plane++) {
        char *to = first_to + plane * pitch;
        for (const Band *band = rows->bands; band < end_of_bands; band++) {
            char *const end = to + band->count * row_bytes;
            if (band->slot != NO_SLOT) {
                write_fill(to, rows->fills, band->slot, end - to);
                to = end;
                continue;
            }
            const i64 row_step = band->step;
            uintptr_t row = (uintptr_t)first_from + (uintptr_t)(plane * step + band->from);
            for (; to < end; to += row_bytes, row += (uintptr_t)row_step) {
                const char *from = (const char *)row;

                write_piece(to, from, &first_piece);
                for (int k = 1; k < pieces; k++)
                    write_piece(to + k * PIECE, from, &rows->ends[BEFORE][k]);
                copy_body(to + body_to, from + body_from, body_bytes, body);
                char *last_end = to + row_bytes - pieces * PIECE;
                for (int k = 0; k < pieces - 1; k++)
                    write_piece(last_end + k * PIECE, from, &rows->ends[AFTER][k]);
                write_piece(to + row_bytes - PIECE, from, &last_piece);
            }
        }
    }
}

SHUFFLING INLINE void write_with_ends(const ShortRows *rows, char *to, i64 pitch, const char *from,
                                      i64 step, i64 count, int pieces)
{
    const i64 bytes = rows->body_bytes;
    if (bytes <= NO_BODY)
        write_planes(rows, to, pitch, from, step, count, pieces, NO_BODY);
    else if (bytes <= ONE_PIECE)
        write_planes(rows, to, pitch, from, step, count, pieces, ONE_PIECE);
    else if (bytes <= TWO_PIECES)
        write_planes(rows, to, pitch, from, step, count, pieces, TWO_PIECES);
    else if (bytes <= ONE_LINE)
        write_planes(rows, to, pitch, from, step, count, pieces, ONE_LINE);
    else
        write_planes(rows, to, pitch, from, step, count, pieces, MANY_LINES);
}

SHUFFLING void write_short_rows(const ShortRows *rows, char *to, i64 pitch, const char *from,
                                i64 step, i64 count)
{
    if (rows->end_pieces == 1)
        write_with_ends(rows, to, pitch, from, step, count, 1);
    else
        write_with_ends(rows, to, pitch, from, step, count, rows->end_pieces);
}
