/* Writing rows of a few bytes, such as pixels whose channels are reversed, several to a shuffle. */
#ifndef ANYPAD_PIXELS_H
#define ANYPAD_PIXELS_H

#include "shuffle.h"

#define FEWEST_PIXELS 32 /* A shorter run does not pay for its table. */

typedef struct {
    Sources sources; /* of one pixel, in its first `bytes` entries */
    i64 bytes;
    i64 step;      /* from one pixel to the next in the input, for which the shuffle was made */
    i64 per_piece; /* how many pixels one shuffle finishes */
    i64 touched;   /* how many it may read or write */
    Shuffle shuffle;
} Pixels;

/* Whether pixels of so many bytes may be compiled, if their run is that long. */
INLINE bool are_pixels(i64 bytes, i64 count)
{
    return CAN_SHUFFLE && bytes <= PIECE && count >= FEWEST_PIXELS;
}

/* Finish `pixels`, whose sources and bytes are set. Returns false if they lie too far apart. */
bool compile_pixels(Pixels *pixels, i64 step);

/* Write pixels side by side. Any step will do, but only the compiled one is fast. */
void write_pixels(const Pixels *pixels, char *to, const char *from, i64 step, i64 count);

#endif
