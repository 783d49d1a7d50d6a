/* Copying bytes, in a way that is chosen once for many copies. */
#ifndef ANYPAD_BYTES_H
#define ANYPAD_BYTES_H

#include "basics.h"

#define CACHE_LINE 64
#define SHORT_COPY 1024 /* bytes; up to here an inline loop beats a call */

/* Copy more than SHORT_COPY bytes. */
void copy_long(char *to, const char *from, i64 bytes);

/* Extend the first `done` bytes periodically to `total`. */
void repeat_bytes(char *to, i64 done, i64 total);

/* The same for one item. It is faster where the total is small. */
void repeat_item(char *to, i64 itemsize, i64 total);

/* Start to load a line that will be read soon. It need not exist. */
INLINE void prefetch(const char *near, i64 offset)
{
#if HAS_GNU_C
    __builtin_prefetch((const void *)((uintptr_t)near + (uintptr_t)offset));
#endif
}

/* A compiler splits a plain copy of 32 bytes in two, even where it has such vectors. */
INLINE void copy_unit(char *to, const char *from, int unit)
{
#if HAS_GNU_C
    typedef char Vector __attribute__((vector_size(32), aligned(1), may_alias));
    if (unit == sizeof(Vector)) {
        *(Vector *)to = *(const Vector *)from;
        return;
    }
#endif
    memcpy(to, from, unit);
}

/* Copy between one and two units, as two moves that may overlap each other. */
INLINE void copy_ends(char *to, const char *from, i64 bytes, int unit)
{
    copy_unit(to, from, unit);
    copy_unit(to + bytes - unit, from + bytes - unit, unit);
}

/* Copy at least a cache line's worth. */
INLINE void copy_lines(char *to, const char *from, i64 bytes)
{
    for (i64 at = 0; at < bytes - CACHE_LINE; at += CACHE_LINE)
        copy_ends(to + at, from + at, CACHE_LINE, CACHE_LINE / 2);
    copy_ends(to + bytes - CACHE_LINE, from + bytes - CACHE_LINE, CACHE_LINE, CACHE_LINE / 2);
}

/* Choose the best statement that copies so many bytes, and run LOOP(statement). LOOP is a macro,
 * and `to` and `from` may use its variables. So the choice is made once, outside the loop. */
#define COPY_IN(LOOP, to, from, bytes)            \
    do {                                          \
        if ((bytes) > SHORT_COPY) {               \
            LOOP(copy_long(to, from, bytes));     \
        } else if ((bytes) > CACHE_LINE) {        \
            LOOP(copy_lines(to, from, bytes));    \
        } else if ((bytes) > 32) {                \
            LOOP(copy_ends(to, from, bytes, 32)); \
        } else if ((bytes) >= 16) {               \
            LOOP(copy_ends(to, from, bytes, 16)); \
        } else if ((bytes) >= 8) {                \
            LOOP(copy_ends(to, from, bytes, 8));  \
        } else if ((bytes) >= 4) {                \
            LOOP(copy_ends(to, from, bytes, 4));  \
        } else if ((bytes) >= 2) {                \
            LOOP(copy_ends(to, from, bytes, 2));  \
        } else {                                  \
            LOOP(memcpy(to, from, 1));            \
        }                                         \
    } while (0)

#define ONCE(statement) statement

/* Copy at least one byte. */
INLINE void copy_bytes(char *to, const char *from, i64 bytes) { COPY_IN(ONCE, to, from, bytes); }

#endif
