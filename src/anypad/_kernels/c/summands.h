/* The boxes that cover some cells of a stitched array, as the terms of those cells' sums. */
#ifndef ANYPAD_SUMMANDS_H
#define ANYPAD_SUMMANDS_H

#include "basics.h"

#define KEYS_PER_SUMMAND 8 /* Up to so many starts for each, counting beats comparing. */

/* Its offsets lead to where the array's first cell would lie, if the box reached that far. */
typedef struct {
    i64 start; /* on the track that it is sorted by */
    i64 index; /* of its box */
    i64 cells;
    i64 weights;
} Summand;

/* Sort by start. Starts lie from `lowest` up to `stop`, and `counts` has KEYS_PER_SUMMAND entries
 * for each summand. The order of equal starts depends only on the order given. */
void sort_summands(Summand *sorted, const Summand *given, i64 count, i64 lowest, i64 stop,
                   i64 *counts);

/* Those of a run of cells. `offset` leads from the array's first cell to the run's, in a box. */
typedef struct {
    const Summand *first;
    i64 count;
    const char *cells;
    const char *weights;
    i64 offset;
    i64 ahead; /* bytes from a cell to one that will be needed soon */
} Summands;

/* Write `bytes` of weighted means. A mean of no weight is 0. */
typedef void MeanFunction(char *to, i64 bytes, const Summands *summands);

MeanFunction *mean_function(i64 float_bytes);

#endif
