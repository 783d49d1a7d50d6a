/* Reading a call's filters into tables, and writing their gradient back. */
#ifndef ANYPAD_WEIGHTS_H
#define ANYPAD_WEIGHTS_H

#include "arrays.h"
#include "filter.h"

/* The weights of one filter or its bias, as they were given. */
typedef struct {
    Held held;
    char *cells; /* if they came as nested lists */
    /* By the input's axes: how many there are, their stride, and the cells between two taps. */
    i64 counts[MAX_RANK], strides[MAX_RANK], dilation[MAX_RANK];
} Weights;

static char *read_nested(PyObject *rows, const Request *request, const i64 *shape, i64 rank,
                         char *to)
{
    if (rank == 0)
        return read_fill(rows, request, to) ? to + request->itemsize : NULL;
    if (length_of(rows) != *shape)
        return NULL;
    for (i64 i = 0; to && i < *shape; i++)
        to = read_nested(entry_of(rows, i), request, shape + 1, rank - 1, to);
    return to;
}

static int hold_lists(PyObject *rows, const Request *request, Weights *weights)
{
    Array *array = &weights->held.array;
    i64 rank = 0, bytes = request->itemsize;
    for (PyObject *row = rows; rank < MAX_RANK && length_of(row) > 0; row = entry_of(row, 0))
        array->shape[rank++] = length_of(row);
    for (i64 k = rank - 1; k >= 0; array->strides[k] = bytes, bytes *= array->shape[k--])
        if (!fits(bytes, array->shape[k]))
            return DECLINED;
    weights->held.rank = rank;
    if (!(array->first = weights->cells = allocate_bytes(bytes)))
        return PyErr_NoMemory(), FAILED;
    return read_nested(rows, request, array->shape, rank, weights->cells) &&
           measure(&weights->held, request->itemsize);
}

/* Hold nested lists, an array of x's library and dtype, or a NumPy array of another dtype. */
static int hold_weights(const Library *library, const Request *request, PyObject *x,
                        PyObject *given, Weights *weights)
{
    const int by_buffer = library->locate == Py_None;
    if (length_of(given) >= 0)
        return hold_lists(given, request, weights);
    if (by_buffer && Py_TYPE(given) != Py_TYPE(x))
        return DECLINED;
    const int alike = has_same_dtype(given, x);
    if (alike == DONE)
        return hold(library, given, &weights->held, request->itemsize, request->task == TAP_SUMS);
    if (alike == FAILED || !by_buffer)
        return PyErr_Clear(), DECLINED;
    PyObject *rows = PyObject_CallMethod(given, "tolist", NULL);
    const int status = rows ? hold_lists(rows, request, weights) : FAILED;
    Py_XDECREF(rows);
    return status;
}

/* Line weights up with the input, by a Filter's `axes` and `dilation` of _core/filters.py. */
static int line_up_weights(Weights *weights, PyObject *axes, PyObject *dilation, i64 rank)
{
    const Held *held = &weights->held;
    if (length_of(axes) != held->rank || length_of(dilation) != held->rank)
        return 0;
    for (int axis = 0; axis < rank; axis++)
        weights->counts[axis] = weights->dilation[axis] = 1, weights->strides[axis] = 0;
    for (int k = 0; k < held->rank; k++) {
        const i64 count = held->array.shape[k];
        i64 axis, step = 0;
        if (entry_of(axes, k) == Py_None && count == 1)
            continue;
        if (!read_integer(entry_of(axes, k), -rank, rank - 1, &axis) ||
            (entry_of(dilation, k) != Py_None && !read_integer(entry_of(dilation, k), 1, LIMIT, &step)) || !fits(count, step))
            return 0;
        axis += axis < 0 ? rank : 0;
        if (weights->counts[axis] > 1)
            return 0;
        weights->counts[axis] = count, weights->strides[axis] = held->array.strides[k];
        weights->dilation[axis] = count > 1 ? step : 1;
    }
    return 1;
}

/* Describe a filter in the result's order. Returns 0 unless it suits a result of that shape. */
static int describe_filter(Filter *filter, const Weights *weights, const Filtering *f)
{
    filter->tap_count = filter->channels = 1, filter->channel_axis = -1;
    for (int k = 0; k < f->rank; k++) {
        const i64 count = weights->counts[f->order[k]];
        const i64 dilation = filter->dilation[k] = weights->dilation[f->order[k]];
        if (!dilation && (count != f->shape[k] || filter->channel_axis >= 0))
            return 0;
        if (!dilation)
            filter->channel_axis = k, filter->channels = count;
        filter->taps[k] = dilation ? count : 1;
        if (!fits(filter->tap_count, filter->taps[k]))
            return 0;
        filter->tap_count *= filter->taps[k];
    }
    const int by_lane = filter->channel_axis == f->rank - 1;
    if (by_lane && f->request->task == TAP_SUMS)
        return 0;
    filter->tap_step = by_lane ? filter->channels : 1;
    filter->channel_step = by_lane ? 1 : filter->tap_count + 1;
    return fits(filter->tap_count + 1, filter->channels) &&
           fits(table_items(filter), 8 * MOST_SUMS);
}

/* Copy the weights into the filter's table, or the other way. Returns 0 if memory is short. */
static int exchange(const Filter *filter, const Weights *weights, const Filtering *f, int back)
{
    const i64 item = f->request->itemsize;
    i64 strides[MAX_RANK], *offsets = allocate_bytes(filter->tap_count * sizeof *offsets);
    if (!offsets)
        return 0;
    for (int k = 0; k < f->rank; k++)
        strides[k] = weights->strides[f->order[k]];
    list_offsets(offsets, filter->taps, strides, f->rank);
    const i64 stride = filter->channel_axis < 0 ? 0 : strides[filter->channel_axis];
    for (i64 t = 0; t < filter->tap_count; t++)
        for (i64 c = 0; c < filter->channels; c++) {
            char *own = weights->held.array.first + offsets[t] + c * stride;
            char *kept = filter->table + (t * filter->tap_step + c * filter->channel_step) * item;
            item == 4 ? memcpy(back ? own : kept, back ? kept : own, 4)
                      : memcpy(back ? own : kept, back ? kept : own, 8);
        }
    free(offsets);
    return 1;
}

static void set_item(char *table, i64 index, double value, i64 item)
{
    if (item == 4)
        ((float *)table)[index] = (float)value;
    else
        ((double *)table)[index] = value;
}

/* Make a filter's table. Without a bias, the sums start from -0.0, which changes none of them. */
static int make_table(Filter *filter, const Weights *weights, const Array *bias, const Filtering *f)
{
    const i64 item = f->request->itemsize, bytes = table_items(filter) * item;
    if (!(filter->table = allocate_bytes(bytes + WIDEST_VECTOR)))
        return 0;
    memset(filter->table + bytes, 0, WIDEST_VECTOR);
    for (i64 c = 0; c < filter->channels; c++) {
        const i64 index = filter->tap_count * filter->tap_step + c * filter->channel_step;
        if (bias)
            memcpy(filter->table + index * item, bias->first + c * bias->strides[0], item);
        else
            set_item(filter->table, index, -0.0, item);
    }
    return f->request->task == TAP_SUMS || exchange(filter, weights, f, 0);
}

/* Add up the tables of the gradient in a fixed order, and store that in place of the weights. */
static int store_sums(const Filtering *f, const Weights *weights)
{
    const i64 items = table_items(f->filters);
    for (i64 i = 0; i < items; i++) {
        double sum = 0;
        for (i64 k = 0; k < f->sum_count; k++)
            sum += f->sums[k * items + i];
        set_item(f->filters->table, i, sum, f->request->itemsize);
    }
    return exchange(f->filters, weights, f, 1);
}

#endif
