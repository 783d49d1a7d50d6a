/* Moving bytes without a library call where they are few. */
#ifndef ANYPAD_BYTES_H
#define ANYPAD_BYTES_H

#include "plan.h"

#define SHORT 1024 /* up to here an inline loop beats calling memcpy */

/* Copy n bytes, where unit <= n <= 2 * unit, as two moves that may overlap each other. */
INLINE void copy_ends(char *to, const char *from, i64 n, int unit)
{
    memcpy(to, from, unit);
    memcpy(to + n - unit, from + n - unit, unit);
}

INLINE void copy_short(char *to, const char *from, i64 n)
{
    for (i64 i = 0; i < n - 32; i += 32)
        memcpy(to + i, from + i, 32);
    memcpy(to + n - 32, from + n - 32, 32);
}

/* Run LOOP(statement) with the best statement that copies n bytes, choosing it only once. */
#define BY_LENGTH(LOOP, to, from, n)                   \
    do {                                               \
        if ((n) > SHORT)                               \
            LOOP(memcpy(to, from, n))                  \
        else if ((n) > 64)                             \
            LOOP(copy_short(to, from, n))              \
        else if ((n) > 32)                             \
            LOOP(copy_ends(to, from, n, 32))           \
        else if ((n) >= 16)                            \
            LOOP(copy_ends(to, from, n, 16))           \
        else if ((n) >= 8)                             \
            LOOP(copy_ends(to, from, n, 8))            \
        else if ((n) >= 4)                             \
            LOOP(copy_ends(to, from, n, 4))            \
        else if ((n) >= 2)                             \
            LOOP(copy_ends(to, from, n, 2))            \
        else                                           \
            LOOP(memcpy(to, from, 1))                  \
    } while (0)

#define ONCE(statement) { statement; }

INLINE void copy_bytes(char *to, const char *from, i64 n) { BY_LENGTH(ONCE, to, from, n); }

/* Extend the first `done` bytes periodically to `total`. The part it rereads stays in cache. */
static void repeat_bytes(char *to, i64 done, i64 total)
{
    i64 piece = done;
    while (done < total) {
        i64 n = smaller(piece, total - done);
        copy_bytes(to + done, to, n);
        done += n;
        if (piece < 8192)
            piece = done;
    }
}

INLINE void copy_cells_of(char *to, const char *from, i64 count, i64 step, int cell)
{
    /* Constant steps let the compiler use vectors. */
    if (step == -cell)
        for (i64 i = 0; i < count; i++)
            memcpy(to + i * cell, from - i * cell, cell);
    else
        for (i64 i = 0; i < count; i++)
            memcpy(to + i * cell, from + i * step, cell);
}

/* Gather `count` cells that lie `step` bytes apart. */
static void copy_cells(char *restrict to, const char *restrict from, i64 count, i64 step, i64 cell)
{
    switch (cell) {
    case 1: copy_cells_of(to, from, count, step, 1); return;
    case 2: copy_cells_of(to, from, count, step, 2); return;
    case 4: copy_cells_of(to, from, count, step, 4); return;
    case 8: copy_cells_of(to, from, count, step, 8); return;
    }
#define EACH_CELL(statement) { for (i64 i = 0; i < count; i++) statement; }
    BY_LENGTH(EACH_CELL, to + i * cell, from + i * step, cell);
}

#endif
