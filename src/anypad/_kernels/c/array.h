/* A strided array, and how its cells lie in memory. */
#ifndef ANYPAD_ARRAY_H
#define ANYPAD_ARRAY_H

#include "basics.h"

typedef struct {
    char *first; /* cell */
    int rank;
    i64 shape[MAX_RANK];
    i64 strides[MAX_RANK]; /* in bytes */
    i64 low, high;         /* Its reach: its bytes lie from `first + low` up to `first + high`. */
} Array;

/* Sort the axes from outermost to innermost in memory. */
void sort_axes(const Array *array, int *order);

/* Whether the axes, in that order, fill one block of memory. */
bool is_dense(const Array *array, i64 itemsize, const int *order);

/* Whether each axis steps over all those inside it, so that no two cells share a byte. */
bool is_nested(const Array *array, i64 itemsize, const int *order);

/* Whether the axes are nested in some order. */
bool has_distinct_cells(const Array *array, i64 itemsize);

INLINE bool has_shape(const Array *array, int rank, const i64 *shape)
{
    return array->rank == rank && memcmp(array->shape, shape, rank * sizeof *shape) == 0;
}

/* Widen an array's reach by one axis. */
INLINE void reach_along(Array *array, i64 size, i64 stride)
{
    if (stride < 0)
        array->low += (size - 1) * stride;
    else
        array->high += (size - 1) * stride;
}

/* Whether the ranges of addresses that two arrays reach are disjoint. */
INLINE bool are_apart(const Array *a, const Array *b)
{
    const uintptr_t a_first = (uintptr_t)a->first;
    const uintptr_t b_first = (uintptr_t)b->first;
    return a_first + (uintptr_t)a->low >= b_first + (uintptr_t)b->high ||
           b_first + (uintptr_t)b->low >= a_first + (uintptr_t)a->high;
}

#endif
