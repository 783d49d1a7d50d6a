/* A block of cells in which every operand moves by fixed steps, and copying such a block. */
#ifndef ANYPAD_LOOPS_H
#define ANYPAD_LOOPS_H

#include "pad.h"
#include "request.h"

/* The operands are those that a formula loads, and the target. */
enum { TARGET = DISTANCE + 1, OPERANDS };

/* Where each operand is, as an address. That of DISTANCE is the distance itself. */
typedef struct {
    uintptr_t at[OPERANDS];
} Cursor;

typedef struct {
    i64 count, step[OPERANDS];
} Loop;

/* Loops from outermost to innermost. The first two have one turn, so that two always exist. */
typedef struct {
    int depth;
    Loop loop[MAX_RANK + 2];
} Nest;

INLINE Cursor moved(Cursor cursor, const Loop *loop, i64 turns)
{
    for (int k = 0; k < OPERANDS; k++)
        cursor.at[k] += (uintptr_t)(loop->step[k] * turns);
    return cursor;
}

/* Nest a loop for each axis in that order, merging those that continue each other. */
static void make_nest(Nest *nest, const Loop *axes, const int *order, int rank)
{
    nest->depth = 2;
    nest->loop[0] = nest->loop[1] = (Loop){1, {0}};
    for (int k = 0; k < rank; k++) {
        Loop inner = axes[order[k]];
        const Loop *outer = &nest->loop[nest->depth - 1];
        int merges = nest->depth > 2;
        for (int i = 0; i < OPERANDS; i++)
            merges &= outer->step[i] == inner.step[i] * inner.count;
        if (inner.count > 1) {
            inner.count *= merges ? outer->count : 1;
            nest->depth -= merges;
            nest->loop[nest->depth++] = inner;
        }
    }
}

/* Copy the cells of two loops, in the way that suits their steps and counts. */
VECTORISED void copy_rows(char *to, const char *from, const Loop *loops, int source, i64 cell)
{
    const i64 rows = loops[0].count, to_row = loops[0].step[TARGET], row = loops[0].step[source];
    const i64 count = loops[1].count, to_step = loops[1].step[TARGET], step = loops[1].step[source];
#define EACH_PLACE(statement) \
    { for (i64 r = 0; r < rows; r++) for (i64 i = 0; i < count; i++) statement; }
#define EACH_PLACE_BY_COLUMN(statement) \
    { for (i64 i = 0; i < count; i++) for (i64 r = 0; r < rows; r++) statement; }
#define TO (to + r * to_row)
#define FROM (from + r * row)
#define EACH_CELL_BY(LOOP) BY_LENGTH(LOOP, TO + i * to_step, FROM + i * step, cell)
    const int in_runs = to_step == cell && count > FEW;
    if (to_step == cell && can_turn(count, step, cell))
        BY_WORD(cell, EACH_ROW(turn_cells(TO, FROM, count * cell, word, step)))
    else if (in_runs && is_word(cell))
        EACH_ROW(copy_cells(TO, FROM, count, step, cell))
    else if (in_runs && step == 0 && count > 8 * FEW) /* a wide border in one colour */
        for (i64 r = 0; r < rows; r++) {
            const int is_again = r > 0 && row == 0;
            const i64 done = is_again ? count * cell : cell;
            copy_bytes(TO, is_again ? to : FROM, done);
            repeat_bytes(TO, done, count * cell);
        }
    else if (count <= FEW && count < rows)
        EACH_CELL_BY(EACH_PLACE_BY_COLUMN);
    else
        EACH_CELL_BY(EACH_PLACE);
}

static void copy_loops(const Loop *loops, int depth, Cursor cursor, int source, i64 cell)
{
    if (depth == 2)
        copy_rows((char *)cursor.at[TARGET], (const char *)cursor.at[source], loops, source, cell);
    else
        for (i64 i = 0; i < loops->count; i++)
            copy_loops(loops + 1, depth - 1, moved(cursor, loops, i), source, cell);
}

/* Copy one operand to the target. */
static void copy_nest(const Nest *nest, Cursor cursor, int source, i64 cell)
{
    int depth = nest->depth;
    const Loop *last = &nest->loop[depth - 1];
    if (depth > 2 && last->step[TARGET] == cell && last->step[source] == cell)
        cell *= last->count, depth--;
    const int idle = (int)smaller(depth - 2, 2);
    copy_loops(nest->loop + idle, depth - idle, cursor, source, cell);
}

#endif
