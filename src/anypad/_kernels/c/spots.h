/* Planning the sweep of one filter over one block of results.
 *
 * Here, arrays by axis are in the result's order in memory, outermost first.
 */
#ifndef ANYPAD_SPOTS_H
#define ANYPAD_SPOTS_H

#include "sweep.h"

typedef struct {
    i64 taps[MAX_RANK];
    i64 dilation[MAX_RANK];
    i64 tap_count;
    int channel_axis; /* along which each cell has weights of its own, or NO_AXIS */
    i64 channels;
    /* The weights and then the bias, in a table whose inner axis is the taps', unless the channels
     * are innermost in the result. The steps are in items. */
    char *table;
    i64 tap_step;
    i64 channel_step;
} Filter;

/* A block of results. */
typedef struct {
    int rank;
    i64 itemsize;
    i64 vector_bytes;
    i64 shape[MAX_RANK];
    i64 from[MAX_RANK]; /* the strides of the cells that it reads */
    i64 to[MAX_RANK];   /* and of the place that it goes to */
} Block;

typedef struct {
    Sweep sweep;
    void *lists; /* that the sweep points into, or NULL at first. The caller frees them. */
} Pass;

/* Plan to make a block, or to take the sums of its gradient. The block is used up. Returns false if
 * memory is short. */
bool plan_sweep(Pass *pass, const Filter *filter, Block *block, bool for_sums);

/* The offsets of all cells in a block of that shape and those strides, in C order. */
void list_offsets(i64 *offsets, const i64 *shape, const i64 *strides, int rank);

INLINE i64 table_items(const Filter *filter) { return (filter->tap_count + 1) * filter->channels; }

/* Whether the channels are innermost, so that each lane of a vector has weights of its own. */
INLINE bool is_by_lane(const Filter *filter, int rank) { return filter->channel_axis == rank - 1; }

#endif
