/* Nesting the loops of a block of cells, and copying such a block. */
#include "loops.h"

#include "bytes.h"
#include "pixels.h"

#define WIDE_BORDER (8 * FEW) /* cells; more of one colour are written by doubling */

static bool continues(const Loop *outer, const Loop *inner)
{
    for (int operand = 0; operand < OPERANDS; operand++)
        if (outer->step[operand] != inner->step[operand] * inner->count)
            return false;
    return true;
}

void make_nest(Nest *nest, const Loop *axes, const int *order, int rank)
{
    int depth = 0;
    for (; depth < IDLE_LOOPS; depth++)
        nest->loop[depth] = (Loop){.count = 1};
    for (int k = 0; k < rank; k++) {
        const Loop *inner = &axes[order[k]];
        if (inner->count <= 1)
            continue;
        i64 count = inner->count;
        if (depth > IDLE_LOOPS && continues(&nest->loop[depth - 1], inner)) {
            depth--;
            count *= nest->loop[depth].count;
        }
        nest->loop[depth] = *inner;
        nest->loop[depth].count = count;
        depth++;
    }
    nest->depth = depth;
}

VECTORISED void gather_row(char *__restrict to, const char *__restrict from, i64 count, i64 step,
                           i64 word)
{
    WITH_WORD(word, gather_words(to, from, count, step, WORD));
}

/* The loops of `copy_plane`. */
#define EACH_ROW(statement)                   \
    for (i64 row = 0; row < row_count; row++) \
        statement
#define EACH_CELL_BY_ROW(statement)           \
    for (i64 row = 0; row < row_count; row++) \
        for (i64 i = 0; i < count; i++)       \
            statement
#define EACH_CELL_BY_COLUMN(statement)            \
    for (i64 i = 0; i < count; i++)               \
        for (i64 row = 0; row < row_count; row++) \
            statement
#define TO_ROW (to + row * to_pitch)
#define FROM_ROW (from + row * from_pitch)
#define TO_CELL (TO_ROW + i * to_step)
#define FROM_CELL (FROM_ROW + i * from_step)

/* Copy the cells of two loops, in the way that suits their steps and counts. */
VECTORISED void copy_plane(char *to, const char *from, const Loop *loops, int source, i64 cell)
{
    const i64 row_count = loops[0].count;
    const i64 to_pitch = loops[0].step[TARGET];
    const i64 from_pitch = loops[0].step[source];
    const i64 count = loops[1].count;
    const i64 to_step = loops[1].step[TARGET];
    const i64 from_step = loops[1].step[source];
    const bool in_runs = to_step == cell && count > FEW;
    const bool by_column = count <= FEW && count < row_count;
    if (to_step == cell && can_turn(count, from_step, cell)) {
        WITH_WORD(cell, EACH_ROW(turn_words(TO_ROW, FROM_ROW, count * cell, from_step, WORD)));
    } else if (in_runs && is_word(cell)) {
        EACH_ROW(gather_row(TO_ROW, FROM_ROW, count, from_step, cell));
    } else if (in_runs && from_step == 0 && count > WIDE_BORDER) {
        for (i64 row = 0; row < row_count; row++) {
            const bool is_like_first = row > 0 && from_pitch == 0;
            const i64 done = is_like_first ? count * cell : cell;
            copy_bytes(TO_ROW, is_like_first ? to : FROM_ROW, done);
            repeat_bytes(TO_ROW, done, count * cell);
        }
    } else if (by_column && is_word(cell)) {
        WITH_WORD(cell, EACH_CELL_BY_COLUMN(memcpy(TO_CELL, FROM_CELL, WORD)));
    } else if (by_column) {
        COPY_IN(EACH_CELL_BY_COLUMN, TO_CELL, FROM_CELL, cell);
    } else if (is_word(cell)) {
        WITH_WORD(cell, EACH_CELL_BY_ROW(memcpy(TO_CELL, FROM_CELL, WORD)));
    } else {
        COPY_IN(EACH_CELL_BY_ROW, TO_CELL, FROM_CELL, cell);
    }
}

/* Copy the cells of two loops as a run of pixels. Returns false if they are none. */
static NEVER_INLINE bool copy_pixels(char *to, const char *from, const Loop *loops, int source,
                                     i64 cell)
{
    Pixels pixels = {.bytes = loops[1].count * cell};
    for (int at = 0; at < pixels.bytes; at++)
        pixels.sources.offset[at] = at / cell * loops[1].step[source] + at % cell;
    if (!compile_pixels(&pixels, loops[0].step[source]))
        return false;
    write_pixels(&pixels, to, from, pixels.step, loops[0].count);
    return true;
}

static bool may_be_pixels(const Loop *loops, int source, i64 cell)
{
    const i64 bytes = loops[1].count * cell;
    const bool is_dense = loops[1].step[TARGET] == cell && loops[0].step[TARGET] == bytes;
    const bool is_close = within(magnitude(loops[0].step[source]), 1, PIECE);
    return is_dense && is_close && are_pixels(bytes, loops[0].count);
}

/* Copy the cells of two loops or more. */
static void copy_loops(const Loop *loops, int depth, Cursor cursor, int source, i64 cell)
{
    if (depth == 2) {
        char *to = (char *)cursor.at[TARGET];
        const char *from = (const char *)cursor.at[source];
        if (!may_be_pixels(loops, source, cell) || !copy_pixels(to, from, loops, source, cell))
            copy_plane(to, from, loops, source, cell);
        return;
    }
    for (i64 turn = 0; turn < loops->count; turn++)
        copy_loops(loops + 1, depth - 1, moved(cursor, loops, turn), source, cell);
}

void copy_nest(const Nest *nest, Cursor cursor, int source, i64 cell)
{
    int depth = nest->depth;
    const Loop *last = &nest->loop[depth - 1];
    if (depth > IDLE_LOOPS && last->step[TARGET] == cell && last->step[source] == cell) {
        cell *= last->count; /* The innermost loop is one run of bytes, so it becomes the cell. */
        depth--;
    }
    const int skipped = (int)smaller(depth - 2, IDLE_LOOPS);
    copy_loops(nest->loop + skipped, depth - skipped, cursor, source, cell);
}
