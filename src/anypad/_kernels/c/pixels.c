/* Compiling a run of pixels to one shuffle, and writing such runs. */
#include "pixels.h"

#define WIDEST_SPAN (INPUT_VECTORS * PIECE) /* of the sources of one shuffle */

bool compile_pixels(Pixels *pixels, i64 step)
{
    const Sources *one = &pixels->sources;
    const i64 bytes = pixels->bytes;
    i64 low = LIMIT;
    i64 high = -LIMIT;
    for (int at = 0; at < bytes; at++) {
        if (one->is_fill[at])
            continue;
        low = smaller(low, one->offset[at]);
        high = larger(high, one->offset[at] + 1);
    }
    const i64 apart = magnitude(step);
    if (!within(high - low, 1, WIDEST_SPAN) || !within(apart, 1, PIECE))
        return false;
    pixels->step = step;
    pixels->per_piece = smaller(PIECE / bytes, (WIDEST_SPAN - (high - low)) / apart + 1);
    const i64 to_write = divided_up(PIECE, bytes);
    const i64 to_read = divided_up(larger(PIECE - (high - low), 0), apart) + 1;
    pixels->touched = larger(to_write, to_read);

    /* The bytes after the last whole pixel are zeros, until the next shuffle writes over them. */
    Sources several = {.fill = {0}};
    for (int at = 0; at < PIECE; at++) {
        const i64 pixel = at / bytes;
        const i64 own = at % bytes;
        several.is_fill[at] = pixel >= pixels->per_piece || one->is_fill[own];
        if (pixel < pixels->per_piece) {
            several.offset[at] = pixel * step + one->offset[own];
            several.fill[at] = one->fill[own];
        }
    }
    const i64 farthest = (pixels->touched - 1) * step;
    low += smaller(farthest, 0);
    high += larger(farthest, 0);
    return compile_shuffle(&pixels->shuffle, &several, low, high);
}

/* Returns how many pixels it has written. */
SHUFFLING INLINE i64 shuffle_from(const Pixels *pixels, char *to, const char *from, i64 count,
                                  int vectors)
{
    const Shuffle shuffle = pixels->shuffle;
    const i64 per_piece = pixels->per_piece;
    const i64 bytes = pixels->bytes;
    const i64 step = pixels->step;
    const i64 last_start = count - pixels->touched;
    i64 done = 0;
    for (; done <= last_start; done += per_piece)
        write_piece(to + done * bytes, from + done * step, &shuffle, vectors);
    return done;
}

SHUFFLING static i64 shuffle_pixels(const Pixels *pixels, char *to, const char *from, i64 count)
{
    if (pixels->shuffle.vectors == 1)
        return shuffle_from(pixels, to, from, count, 1);
    return shuffle_from(pixels, to, from, count, INPUT_VECTORS);
}

void write_pixels(const Pixels *pixels, char *to, const char *from, i64 step, i64 count)
{
    const Sources *one = &pixels->sources;
    const i64 bytes = pixels->bytes;
    const i64 done = step == pixels->step ? shuffle_pixels(pixels, to, from, count) : 0;
    for (int at = 0; at < bytes; at++) {
        const bool is_fill = one->is_fill[at];
        const char *first = is_fill ? (const char *)&one->fill[at] : from + one->offset[at];
        const i64 own_step = is_fill ? 0 : step;
        for (i64 pixel = done; pixel < count; pixel++)
            to[pixel * bytes + at] = first[pixel * own_step];
    }
}
