/* Compiling the last two levels of a plan to tables, and writing planes by them. */
#include "short_rows.h"

#include "row_list.h"

#define WIDE_VECTOR (2 * PIECE)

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
    i64 starts[PARTS];
    find_starts(level, starts);
    for (int turn = 0; turn < PARTS; turn++) {
        const int k = INTERIOR_FIRST[turn];
        const Stretch *stretch = &level->part[k];
        i64 to = starts[k] * rows->row_bytes;
        if (is_fill(stretch) && stretch->length > 0) {
            const i64 bytes = stretch->length * rows->row_bytes;
            const Band band = {.to = to, .bytes = bytes, .slot = stretch->slot};
            if (stretch->slot < highest_slot_in_row || !add_band(rows, band))
                return false;
            continue;
        }
        i64 phase = stretch->phase;
        for (i64 left = stretch->length; left > 0;) {
            const Run run = next_run(stretch, &phase, left);
            const Band band = {
                .to = to,
                .bytes = run.length * rows->row_bytes,
                .from = run.start * level->stride,
                .step = run.step * level->stride,
                .slot = NO_SLOT,
            };
            if (!add_band(rows, band))
                return false;
            to += band.bytes;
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

/* A short body is widened over the ends, so that one store writes it. */
static void place_body(ShortRows *rows, i64 interior_to, i64 interior_bytes)
{
    const i64 end_bytes = rows->end_pieces * PIECE;
    i64 bytes = rows->row_bytes - 2 * end_bytes;
    if (within(bytes, 1, PIECE))
        bytes = PIECE;
    else if (within(bytes, PIECE, WIDE_VECTOR) && interior_bytes >= WIDE_VECTOR)
        bytes = WIDE_VECTOR;
    rows->body_to = smaller(end_bytes, interior_to + interior_bytes - bytes);
    rows->body_bytes = bytes;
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
    const i64 widest = larger(before, after);
    if (!within(interior_bytes, PIECE, SHORT_COPY) || widest > MOST_END_PIECES * PIECE)
        return false;

    rows->fills = &plan->fills;
    rows->row_bytes = before + interior_bytes + after;
    rows->end_pieces = (int)larger(divided_up(widest, PIECE), 1);
    place_body(rows, before, interior_bytes);
    rows->body_from = interior_from + rows->body_to - before;
    const i64 highest_slot = larger(level->part[LEADING].slot, level->part[TRAILING].slot);
    return rows->row_bytes >= rows->end_pieces * PIECE &&
           compile_bands(rows, &plan->level[last - 1], highest_slot) &&
           compile_ends(rows, plan, interior_from, interior_from + interior_bytes);
}

/* The ways to copy a body, by the most bytes that each takes. */
typedef enum {
    NO_BODY = 0,
    ONE_PIECE = PIECE,
    TWO_PIECES = WIDE_VECTOR - 1,
    ONE_VECTOR = WIDE_VECTOR,
    TWO_VECTORS = 2 * WIDE_VECTOR,
    FEW_VECTORS = 6 * WIDE_VECTOR,
    MANY_VECTORS = SHORT_COPY, /* These pay for one more store that aligns the others. */
} Body;

/* With constants here, a row takes no branch, and its tables stay in registers. */
typedef struct {
    int pieces;  /* at each end */
    int vectors; /* that each piece picks from */
    Body body;
} RowShape;

INLINE void copy_body(char *to, const char *from, i64 bytes, Body body)
{
    if (body == ONE_PIECE) {
        copy_unit(to, from, PIECE);
    } else if (body == TWO_PIECES) {
        copy_ends(to, from, bytes, PIECE);
    } else if (body == ONE_VECTOR) {
        copy_unit(to, from, WIDE_VECTOR);
    } else if (body == TWO_VECTORS) {
        copy_ends(to, from, bytes, WIDE_VECTOR);
    } else if (body != NO_BODY) {
        const i64 last = bytes - WIDE_VECTOR;
        i64 at = body == MANY_VECTORS ? bytes_to_align(to + 1, WIDE_VECTOR) + 1 : WIDE_VECTOR;
        copy_unit(to, from, WIDE_VECTOR);
        do {
            copy_unit(to + at, from + at, WIDE_VECTOR);
            at += WIDE_VECTOR;
        } while (at < last);
        copy_unit(to + last, from + last, WIDE_VECTOR);
    }
}

SHUFFLING INLINE void write_planes(const ShortRows *rows, const Planes *planes, RowShape shape)
{
    const Shuffle first_piece = rows->ends[BEFORE][0];
    const Shuffle last_piece = rows->ends[AFTER][shape.pieces - 1];
    const i64 row_bytes = rows->row_bytes;
    const i64 body_to = rows->body_to;
    const i64 body_from = rows->body_from;
    const i64 body_bytes = rows->body_bytes;
    const Band *const end_of_bands = rows->bands + rows->band_count;
    for (i64 plane = 0; plane < planes->count; plane++) {
        char *const corner = planes->to + plane * planes->pitch;
        const uintptr_t origin = (uintptr_t)planes->from + (uintptr_t)(plane * planes->step);
        for (const Band *band = rows->bands; band < end_of_bands; band++) {
            char *to = corner + band->to;
            char *const end = to + band->bytes;
            if (band->slot != NO_SLOT) {
                write_fill(to, rows->fills, band->slot, band->bytes);
                continue;
            }
            const uintptr_t step = (uintptr_t)band->step;
            uintptr_t row = origin + (uintptr_t)band->from;
            do {
                const char *from = (const char *)row;
                char *last_end = to + row_bytes - shape.pieces * PIECE;
                copy_body(to + body_to, from + body_from, body_bytes, shape.body);
                write_piece(to, from, &first_piece, shape.vectors);
                for (int k = 1; k < shape.pieces; k++)
                    write_piece(to + k * PIECE, from, &rows->ends[BEFORE][k], shape.vectors);
                for (int k = 0; k < shape.pieces - 1; k++)
                    write_piece(last_end + k * PIECE, from, &rows->ends[AFTER][k], shape.vectors);
                write_piece(to + row_bytes - PIECE, from, &last_piece, shape.vectors);
                to += row_bytes;
                row += step;
            } while (to < end);
        }
    }
}

SHUFFLING INLINE void write_with_ends(const ShortRows *rows, const Planes *planes, int pieces,
                                      int vectors)
{
    const i64 bytes = rows->body_bytes;
    if (bytes <= NO_BODY)
        write_planes(rows, planes, (RowShape){pieces, vectors, NO_BODY});
    else if (bytes <= ONE_PIECE)
        write_planes(rows, planes, (RowShape){pieces, vectors, ONE_PIECE});
    else if (bytes <= TWO_PIECES)
        write_planes(rows, planes, (RowShape){pieces, vectors, TWO_PIECES});
    else if (bytes <= ONE_VECTOR)
        write_planes(rows, planes, (RowShape){pieces, vectors, ONE_VECTOR});
    else if (bytes <= TWO_VECTORS)
        write_planes(rows, planes, (RowShape){pieces, vectors, TWO_VECTORS});
    else if (bytes <= FEW_VECTORS)
        write_planes(rows, planes, (RowShape){pieces, vectors, FEW_VECTORS});
    else
        write_planes(rows, planes, (RowShape){pieces, vectors, MANY_VECTORS});
}

SHUFFLING void write_short_rows(const ShortRows *rows, const Planes *planes)
{
    if (rows->end_pieces > 1)
        write_with_ends(rows, planes, rows->end_pieces, INPUT_VECTORS);
    else if (rows->ends[BEFORE][0].vectors > 1 || rows->ends[AFTER][0].vectors > 1)
        write_with_ends(rows, planes, 1, INPUT_VECTORS);
    else
        write_with_ends(rows, planes, 1, 1);
}
