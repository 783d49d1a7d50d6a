/* Moving bytes and cells, each way chosen once for many moves. */
#ifndef ANYPAD_BYTES_H
#define ANYPAD_BYTES_H

#include "plan.h"

#define SHORT 1024 /* up to here an inline loop beats calling memcpy */

/* A compiler splits a plain copy of 32 bytes in two, even where it has such vectors. */
INLINE void copy_unit(char *to, const char *from, int unit)
{
#if defined(__GNUC__)
    typedef char Vector __attribute__((vector_size(32), aligned(1), may_alias));
    if (unit == sizeof(Vector))
        *(Vector *)to = *(const Vector *)from;
    else
#endif
        memcpy(to, from, unit);
}

/* Copy n bytes, where unit <= n <= 2 * unit, as two moves that may overlap each other. */
INLINE void copy_ends(char *to, const char *from, i64 n, int unit)
{
    copy_unit(to, from, unit);
    copy_unit(to + n - unit, from + n - unit, unit);
}

INLINE void copy_short(char *to, const char *from, i64 n)
{
    for (i64 i = 0; i < n - 64; i += 64)
        copy_ends(to + i, from + i, 64, 32);
    copy_ends(to + n - 64, from + n - 64, 64, 32);
}

/* memcpy may use `rep movsb`, which on AMD's and Skylake's cores is slower than aligned vectors. */
VECTORISED void copy_long(char *to, const char *from, i64 n)
{
    const i64 skew = -(uintptr_t)to & 63;
    if (!IS_AMD && !IS_SKYLAKE) {
        memcpy(to, from, n);
        return;
    }
    copy_short(to, from, 64);
    copy_short(to + skew, from + skew, n - skew);
}

/* Run LOOP(statement) with the best statement that copies n bytes, choosing it only once. */
#define BY_LENGTH(LOOP, to, from, n)                   \
    do {                                               \
        if ((n) > SHORT)                               \
            LOOP(copy_long(to, from, n))               \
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

INLINE int is_word(i64 cell) { return cell == 1 || cell == 2 || cell == 4 || cell == 8; }

/* Run a statement with `word` as a constant that equals `cell`. */
#define BY_WORD(cell, statement)                           \
    switch (cell) {                                        \
    case 1: { enum { word = 1 }; statement } break;        \
    case 2: { enum { word = 2 }; statement } break;        \
    case 4: { enum { word = 4 }; statement } break;        \
    default: { enum { word = 8 }; statement }              \
    }

#define PIECE 16 /* bytes; the narrowest vector */

/* Whether `turn_cells` suits a run. A longer one is better left to a loop with wider vectors. */
INLINE int can_turn(i64 count, i64 step, i64 cell)
{
    return is_word(cell) && (step == 0 || step == -cell) && within(count * cell, PIECE, 8 * PIECE);
}

/* Write at least one piece of words, which go backwards from `from` if there is a step. */
INLINE void turn_cells(char *restrict to, const char *restrict from, i64 bytes, int word, i64 step)
{
    for (i64 end = 0; end < bytes;) {
        char piece[PIECE];
        end = smaller(end + PIECE, bytes);
        if (step)
            for (int k = 0; k < PIECE; k += word)
                memcpy(piece + k, from - (end - PIECE) - k, word);
        else
            for (int k = 0; k < PIECE; k += word)
                memcpy(piece + k, from, word);
        memcpy(to + end - PIECE, piece, PIECE);
    }
}

INLINE void copy_cells_of(char *restrict to, const char *restrict from, i64 count, i64 step,
                          int cell)
{
    /* Constant steps let the compiler use vectors. */
    if (step == -cell)
        for (i64 i = 0; i < count; i++)
            memcpy(to + i * cell, from - i * cell, cell);
    else if (step == 0)
        for (i64 i = 0; i < count; i++)
            memcpy(to + i * cell, from, cell);
    else
        for (i64 i = 0; i < count; i++)
            memcpy(to + i * cell, from + i * step, cell);
}

/* Gather `count` cells that lie `step` bytes apart. */
VECTORISED void copy_cells(char *restrict to, const char *restrict from, i64 count, i64 step,
                           i64 cell)
{
#define EACH_CELL(statement) { for (i64 i = 0; i < count; i++) statement; }
    if (is_word(cell))
        BY_WORD(cell, copy_cells_of(to, from, count, step, word);)
    else
        BY_LENGTH(EACH_CELL, to + i * cell, from + i * step, cell);
}

#endif
