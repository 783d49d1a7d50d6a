/* Copying a filter's weights into the table that a sweep reads, and their gradient back. */
#ifndef ANYPAD_TABLES_H
#define ANYPAD_TABLES_H

#include "filter.h"

#define ALONG_CHANNELS 0 /* a dilation that gives no halo, where each cell has its own weights */

/* The weights of one filter where the caller has them, lined up with the input's axes. */
typedef struct {
    char *first;
    i64 counts[MAX_RANK];
    i64 strides[MAX_RANK];
    i64 dilation[MAX_RANK]; /* the cells between two taps, or ALONG_CHANNELS */
} Weights;

/* Describe a filter in the result's order. Returns false unless it suits a result of that shape. */
bool describe_filter(Filter *filter, const Weights *weights, const Filtering *filtering);

/* Make a filter's table, which the caller frees. The bias may be NULL. Returns false if memory is
 * short. */
bool make_table(Filter *filter, const Weights *weights, const Array *bias,
                const Filtering *filtering);

/* Find the filtering's `shares`, from its tables. Returns false if a filter's weights sum to 0,
 * or differ by channel. */
bool sum_weights(Filtering *filtering);

/* Sort the filters from the outermost axis, which most shrinks a tile. */
void sort_filters(Filtering *filtering);

/* Add up the tables of the gradient in a fixed order, and store that in place of the weights.
 * Returns false if memory is short. */
bool store_sums(const Filtering *filtering, const Weights *weights);

#endif
