/* Making one vector of output from bytes that a table picks out of two vectors of input.
 *
 * It needs AVX2 or Arm's NEON. A machine without them runs the plain loops of moves.c and loops.c.
 */
#ifndef ANYPAD_SHUFFLE_H
#define ANYPAD_SHUFFLE_H

#include "plan.h"
#include "words.h"

/* Where each byte of a piece comes from: an offset in the input, or else a fill. */
typedef struct {
    i64 offset[PIECE];
    bool is_fill[PIECE];
    uint8_t fill[PIECE];
} Sources;

enum { LOW_VECTOR, HIGH_VECTOR, INPUT_VECTORS };
#define NOT_PICKED 0x80 /* Both kinds of machine give 0 for this index. */

/* The table for one piece. Each byte is picked from one of the vectors, or is in `fill`. */
typedef struct {
    int vectors;             /* how many it picks from */
    i64 from[INPUT_VECTORS]; /* their offsets */
    uint8_t pick[INPUT_VECTORS][PIECE];
    uint8_t fill[PIECE];
} Shuffle;

/* Find the sources of `count` bytes of a plan's innermost row, from `start` on. */
void find_sources(Sources *sources, const Plan *plan, i64 start, int count);

/* Make the table for a piece. It reads from the lowest source to the highest, and may also read
 * from `low` up to `high`, which is a piece or more. Returns false if two vectors are too few. */
bool compile_shuffle(Shuffle *shuffle, const Sources *sources, i64 low, i64 high);

/* `write_piece` may be given more `vectors` than the shuffle has. A constant makes it fast. */
#if CHOOSES_VECTORS

#include <immintrin.h>

#define CAN_SHUFFLE __builtin_cpu_supports("avx2")
#define SHUFFLING __attribute__((target("avx2")))

SHUFFLING INLINE __m128i loaded(const void *from) { return _mm_loadu_si128(from); }

SHUFFLING INLINE void write_piece(char *to, const char *from, const Shuffle *shuffle, int vectors)
{
    __m128i piece = loaded(shuffle->fill);
    for (int k = 0; k < vectors; k++)
        piece |= _mm_shuffle_epi8(loaded(from + shuffle->from[k]), loaded(shuffle->pick[k]));
    _mm_storeu_si128((void *)to, piece);
}

#elif defined(__aarch64__) && HAS_GNU_C

#include <arm_neon.h>

#define CAN_SHUFFLE true
#define SHUFFLING

INLINE void write_piece(char *to, const char *from, const Shuffle *shuffle, int vectors)
{
    uint8x16_t piece = vld1q_u8(shuffle->fill);
    for (int k = 0; k < vectors; k++) {
        const uint8x16_t input = vld1q_u8((const uint8_t *)from + shuffle->from[k]);
        piece = vorrq_u8(piece, vqtbl1q_u8(input, vld1q_u8(shuffle->pick[k])));
    }
    vst1q_u8((uint8_t *)to, piece);
}

#else

#define CAN_SHUFFLE false
#define SHUFFLING

/* This says what the others do. It is too slow to be chosen. */
INLINE void write_piece(char *to, const char *from, const Shuffle *shuffle, int vectors)
{
    for (int at = 0; at < PIECE; at++) {
        to[at] = (char)shuffle->fill[at];
        for (int k = 0; k < vectors; k++)
            if (shuffle->pick[k][at] != NOT_PICKED)
                to[at] = from[shuffle->from[k] + shuffle->pick[k][at]];
    }
}

#endif

#endif
