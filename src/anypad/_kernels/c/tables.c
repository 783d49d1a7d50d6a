/* Copying a filter's weights into the table that a sweep reads, and their gradient back. */
#include "tables.h"

#include <float.h>
#include <math.h>

#define TOLERANCE 0x1p-21 /* _filters/missing.py explains this, and the least share. */

typedef enum { INTO_TABLE, OUT_OF_TABLE } Direction;

bool describe_filter(Filter *filter, const Weights *weights, const Filtering *filtering)
{
    filter->tap_count = 1;
    filter->channels = 1;
    filter->channel_axis = NO_AXIS;
    for (int k = 0; k < filtering->rank; k++) {
        const int axis = filtering->order[k];
        const i64 count = weights->counts[axis];
        filter->dilation[k] = weights->dilation[axis];
        if (filter->dilation[k] == ALONG_CHANNELS) {
            if (count != filtering->shape[k] || filter->channel_axis != NO_AXIS)
                return false;
            filter->channel_axis = k;
            filter->channels = count;
            filter->taps[k] = 1;
        } else {
            if (!product_fits(filter->tap_count, count))
                return false;
            filter->tap_count *= count;
            filter->taps[k] = count;
        }
    }
    if (is_by_lane(filter, filtering->rank)) {
        filter->tap_step = filter->channels;
        filter->channel_step = 1;
    } else {
        filter->tap_step = 1;
        filter->channel_step = filter->tap_count + 1;
    }
    return product_fits(filter->tap_count + 1, filter->channels) &&
           product_fits(table_items(filter), MOST_SUM_TABLES * sizeof(double));
}

/* The place of a weight in the table. The tap after the last is the bias. */
static i64 index_in_table(const Filter *filter, i64 tap, i64 channel)
{
    return tap * filter->tap_step + channel * filter->channel_step;
}

/* With a constant size, memcpy is one move. */
static void copy_item(char *to, const char *from, i64 itemsize)
{
    if (itemsize == sizeof(float))
        memcpy(to, from, sizeof(float));
    else
        memcpy(to, from, sizeof(double));
}

static void set_item(char *table, i64 index, double number, i64 itemsize)
{
    if (itemsize == sizeof(float))
        ((float *)table)[index] = (float)number;
    else
        ((double *)table)[index] = number;
}

/* Returns false if memory is short. */
static bool copy_weights(const Filter *filter, const Weights *weights, const Filtering *filtering,
                         Direction direction)
{
    const i64 itemsize = filtering->request->itemsize;
    i64 *offsets = allocate_bytes(filter->tap_count * sizeof *offsets);
    if (!offsets)
        return false;
    i64 strides[MAX_RANK];
    for (int k = 0; k < filtering->rank; k++)
        strides[k] = weights->strides[filtering->order[k]];
    list_offsets(offsets, filter->taps, strides, filtering->rank);
    const i64 channel_stride = filter->channel_axis == NO_AXIS ? 0 : strides[filter->channel_axis];
    for (i64 tap = 0; tap < filter->tap_count; tap++) {
        for (i64 channel = 0; channel < filter->channels; channel++) {
            char *given = weights->first + offsets[tap] + channel * channel_stride;
            char *in_table = filter->table + index_in_table(filter, tap, channel) * itemsize;
            if (direction == INTO_TABLE)
                copy_item(in_table, given, itemsize);
            else
                copy_item(given, in_table, itemsize);
        }
    }
    free(offsets);
    return true;
}

bool make_table(Filter *filter, const Weights *weights, const Array *bias,
                const Filtering *filtering)
{
    const i64 itemsize = filtering->request->itemsize;
    const i64 bytes = table_items(filter) * itemsize;
    filter->table = allocate_bytes(bytes + WIDEST_VECTOR);
    if (!filter->table)
        return false;
    memset(filter->table + bytes, 0, WIDEST_VECTOR);
    for (i64 channel = 0; channel < filter->channels; channel++) {
        const i64 index = index_in_table(filter, filter->tap_count, channel);
        if (bias) {
            const char *given = bias->first + channel * bias->strides[0];
            copy_item(filter->table + index * itemsize, given, itemsize);
        } else {
            set_item(filter->table, index, -0.0, itemsize); /* This changes no sum. */
        }
    }
    if (filtering->request->task == TAP_SUMS)
        return true;
    return copy_weights(filter, weights, filtering, INTO_TABLE);
}

bool sum_weights(Filtering *filtering)
{
    const bool are_floats = filtering->request->itemsize == sizeof(float);
    double all_taps = 1;
    double all_sizes = 1;
    for (int index = 0; index < filtering->filter_count; index++) {
        const Filter *filter = &filtering->filters[index];
        if (filter->channel_axis != NO_AXIS)
            return false;
        double sum = 0;
        double sizes = 0;
        for (i64 tap = 0; tap < filter->tap_count; tap++) {
            const char *table = filter->table;
            const double weight = are_floats ? ((float *)table)[tap] : ((double *)table)[tap];
            sum += weight;
            sizes += fabs(weight);
        }
        if (fabs(sum) <= TOLERANCE * sizes)
            return false;
        all_taps *= sum;
        all_sizes *= sizes;
    }
    const double cancelled = (all_sizes / fabs(all_taps) - 1) * TOLERANCE;
    filtering->shares.all_taps = all_taps;
    filtering->shares.least = fmax(cancelled, sqrt(are_floats ? FLT_MIN : DBL_MIN));
    return true;
}

static int outermost_axis(const Filter *filter, int rank)
{
    int k = 0;
    while (k < rank && filter->taps[k] == 1)
        k++;
    return k;
}

void sort_filters(Filtering *filtering)
{
    Filter *filters = filtering->filters;
    const int rank = filtering->rank;
    for (int index = 1; index < filtering->filter_count; index++) {
        const int outermost = outermost_axis(&filters[index], rank);
        for (int at = index; at > 0 && outermost < outermost_axis(&filters[at - 1], rank); at--) {
            const Filter earlier = filters[at - 1];
            filters[at - 1] = filters[at];
            filters[at] = earlier;
        }
    }
}

bool store_sums(const Filtering *filtering, const Weights *weights)
{
    const Filter *filter = filtering->filters;
    const i64 items = table_items(filter);
    for (i64 index = 0; index < items; index++) {
        double sum = 0;
        for (i64 table = 0; table < filtering->sum_tables; table++)
            sum += filtering->sums[table * items + index];
        set_item(filter->table, index, sum, filtering->request->itemsize);
    }
    return copy_weights(filter, weights, filtering, OUT_OF_TABLE);
}
