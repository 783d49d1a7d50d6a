/* A block of cells in which every operand moves by fixed steps. */
#ifndef ANYPAD_LOOPS_H
#define ANYPAD_LOOPS_H

#include "request.h"

/* The operands are those that a formula loads, and the target. */
enum { TARGET = DISTANCE + 1, OPERANDS };

/* Where each operand is, as an address. That of DISTANCE is the distance itself. */
typedef struct {
    uintptr_t at[OPERANDS];
} Cursor;

typedef struct {
    i64 count; /* of turns */
    i64 step[OPERANDS];
} Loop;

#define IDLE_LOOPS 2 /* A nest starts with these, of one turn each, so that two always exist. */

typedef struct {
    int depth;
    Loop loop[IDLE_LOOPS + MAX_RANK]; /* from outermost to innermost */
} Nest;

/* Nest a loop for each axis in that order, merging those that continue each other. */
void make_nest(Nest *nest, const Loop *axes, const int *order, int rank);

/* Copy one operand to the target, in cells of so many bytes. */
void copy_nest(const Nest *nest, Cursor cursor, int source, i64 cell);

INLINE Cursor moved(Cursor cursor, const Loop *loop, i64 turns)
{
    for (int operand = 0; operand < OPERANDS; operand++)
        cursor.at[operand] += (uintptr_t)(loop->step[operand] * turns);
    return cursor;
}

#endif
