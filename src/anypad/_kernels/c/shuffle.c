/* Making the table of a shuffle. */
#include "shuffle.h"

static char fill_byte(const Fills *fills, i64 slot, i64 at)
{
    return pattern_of(fills, slot)[at < fills->bytes ? at : at % fills->bytes];
}

/* The cell of the unpadded array that a stretch has at some position. */
static i64 cell_at(const Stretch *stretch, i64 position)
{
    i64 phase = stretch->phase + position;
    if (phase >= period_of(stretch)) /* A division is slow, and is seldom needed. */
        phase = period_of(stretch) == 1 ? 0 : phase % period_of(stretch);
    return next_run(stretch, &phase, 1).start;
}

void find_sources(Sources *sources, const Plan *plan, i64 start, int count)
{
    const Level *level = &plan->level[plan->rank - 1];
    const Stretch *stretch = level->part;
    i64 position = start / plan->cell; /* in the stretch at hand */
    i64 in_cell = start % plan->cell;
    for (int at = 0; at < count; position++, in_cell = 0) {
        while (position >= stretch->length) {
            position -= stretch->length;
            stretch++;
        }
        const bool is_filled = is_fill(stretch);
        const i64 cell_from = is_filled ? 0 : cell_at(stretch, position) * level->stride;
        for (; in_cell < plan->cell && at < count; in_cell++, at++) {
            sources->is_fill[at] = is_filled;
            sources->offset[at] = cell_from + in_cell;
            sources->fill[at] = 0;
            if (is_filled)
                sources->fill[at] = (uint8_t)fill_byte(&plan->fills, stretch->slot, in_cell);
        }
    }
}

bool compile_shuffle(Shuffle *shuffle, const Sources *sources, i64 low, i64 high)
{
    i64 low_vector = high - PIECE;
    i64 highest = -LIMIT;
    for (int at = 0; at < PIECE; at++) {
        if (sources->is_fill[at])
            continue;
        low_vector = smaller(low_vector, sources->offset[at]);
        highest = larger(highest, sources->offset[at]);
    }
    const i64 high_vector = larger(highest + 1 - PIECE, low);
    shuffle->from[LOW_VECTOR] = low_vector;
    shuffle->from[HIGH_VECTOR] = high_vector;
    shuffle->vectors = highest < low_vector + PIECE ? 1 : INPUT_VECTORS;
    memset(shuffle->pick, NOT_PICKED, sizeof shuffle->pick);
    memset(shuffle->fill, 0, sizeof shuffle->fill);
    for (int at = 0; at < PIECE; at++) {
        const i64 offset = sources->offset[at];
        if (sources->is_fill[at])
            shuffle->fill[at] = sources->fill[at];
        else if (offset < low_vector + PIECE)
            shuffle->pick[LOW_VECTOR][at] = (uint8_t)(offset - low_vector);
        else if (offset >= high_vector)
            shuffle->pick[HIGH_VECTOR][at] = (uint8_t)(offset - high_vector);
        else
            return false;
    }
    return true;
}
