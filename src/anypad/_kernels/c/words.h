/* Copying words, which are cells of 1, 2, 4 or 8 bytes. A constant size lets them fill vectors. */
#ifndef ANYPAD_WORDS_H
#define ANYPAD_WORDS_H

#include "basics.h"

#define FEW 4    /* A run of up to this many cells is moved cell by cell. */
#define PIECE 16 /* bytes of the narrowest vector */
#define LONGEST_TURN (8 * PIECE) /* A longer run is better left to a loop with wider vectors. */

INLINE bool is_word(i64 cell) { return cell == 1 || cell == 2 || cell == 4 || cell == 8; }

/* Run a statement in which WORD is a constant that equals `cell`. */
#define WITH_WORD(cell, statement) \
    switch (cell) {                \
    case 1: {                      \
        enum { WORD = 1 };         \
        statement;                 \
        break;                     \
    }                              \
    case 2: {                      \
        enum { WORD = 2 };         \
        statement;                 \
        break;                     \
    }                              \
    case 4: {                      \
        enum { WORD = 4 };         \
        statement;                 \
        break;                     \
    }                              \
    default: {                     \
        enum { WORD = 8 };         \
        statement;                 \
    }                              \
    }

/* Whether `turn_words` suits a run of cells that lie `step` bytes apart. */
INLINE bool can_turn(i64 count, i64 step, i64 cell)
{
    return is_word(cell) && (step == 0 || step == -cell) &&
           within(count * cell, PIECE, LONGEST_TURN);
}

/* Write at least one piece of words. They go backwards from `from`, or with no step, repeat it. */
INLINE void turn_words(char *__restrict to, const char *__restrict from, i64 bytes, i64 step,
                       int word)
{
    for (i64 end = 0; end < bytes;) {
        char piece[PIECE];
        end = smaller(end + PIECE, bytes);
        if (step != 0) {
            for (int at = 0; at < PIECE; at += word)
                memcpy(piece + at, from - (end - PIECE) - at, word);
        } else {
            for (int at = 0; at < PIECE; at += word)
                memcpy(piece + at, from, word);
        }
        memcpy(to + end - PIECE, piece, PIECE);
    }
}

INLINE void gather_by(char *__restrict to, const char *__restrict from, i64 count, i64 step,
                      int word)
{
    for (i64 i = 0; i < count; i++)
        memcpy(to + i * word, from + i * step, word);
}

/* Gather words that lie `step` bytes apart. Constant steps let the compiler use vectors. Those of
 * two to four words take one channel of an image. */
INLINE void gather_words(char *__restrict to, const char *__restrict from, i64 count, i64 step,
                         int word)
{
    if (step == -word)
        gather_by(to, from, count, -word, word);
    else if (step == 0)
        gather_by(to, from, count, 0, word);
    else if (step == 2 * word)
        gather_by(to, from, count, 2 * word, word);
    else if (step == 3 * word)
        gather_by(to, from, count, 3 * word, word);
    else if (step == 4 * word)
        gather_by(to, from, count, 4 * word, word);
    else
        gather_by(to, from, count, step, word);
}

#endif
