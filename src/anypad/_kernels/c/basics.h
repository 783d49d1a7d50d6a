/* The limits and the small arithmetic that every unit shares.
 *
 * The units in this folder do the work, and know nothing of Python. Those in python/ read a call's
 * objects, and hand the work here. A call must run in a thread with a stack of 64 kB, so its larger
 * records are on the heap.
 */
#ifndef ANYPAD_BASICS_H
#define ANYPAD_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"

typedef int64_t i64;

#define MAX_RANK 64
#define LIMIT ((i64)1 << 60) /* on every count and offset, so that no sum overflows */
#define NO_AXIS (-1)

enum { BEFORE, AFTER, SIDES }; /* the sides of an axis */

typedef uint64_t AxisSet; /* a bit for each axis */
#define ALL_AXES (~(AxisSet)0)

INLINE AxisSet only_axis(int axis) { return (AxisSet)1 << axis; }
INLINE bool has_axis(AxisSet axes, int axis) { return axes >> axis & 1; }

INLINE i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
INLINE i64 larger(i64 a, i64 b) { return a > b ? a : b; }
INLINE i64 magnitude(i64 a) { return a < 0 ? -a : a; }
INLINE i64 divided_up(i64 count, i64 unit) { return (count + unit - 1) / unit; }
INLINE i64 rounded_up(i64 count, i64 unit) { return divided_up(count, unit) * unit; }
INLINE bool within(i64 value, i64 low, i64 high) { return low <= value && value <= high; }

/* Whether a * b stays within LIMIT, for a and b that are not negative. Small ones need no division,
 * which is slow. */
INLINE bool product_fits(i64 a, i64 b)
{
    const i64 root_of_limit = 1 << 30;
    return (a | b) < root_of_limit || b == 0 || a <= LIMIT / b;
}

/* The bytes from an address up to the next multiple of `unit`, which is a power of two. */
INLINE i64 bytes_to_align(const char *address, int unit)
{
    return -(uintptr_t)address & (unit - 1);
}

/* As malloc, for a count that a 32-bit machine's size_t may not hold. */
INLINE void *allocate_bytes(i64 count)
{
    return (uint64_t)count > SIZE_MAX / 2 ? NULL : malloc(count);
}

#endif
