/* Reading the weights of a filter, or its bias. */
#include "weights.h"

#include "numbers.h"

/* Store the numbers of nested lists in C order. Returns their end, or NULL if they do not fit. */
static char *read_nested(PyObject *rows, const Request *request, const i64 *shape, int rank,
                         char *to)
{
    if (rank == 0)
        return read_item(rows, request, to) ? to + request->itemsize : NULL;
    if (length_of(rows) != shape[0])
        return NULL;
    for (i64 i = 0; i < shape[0]; i++) {
        to = read_nested(entry_of(rows, i), request, shape + 1, rank - 1, to);
        if (!to)
            return NULL;
    }
    return to;
}

static Status hold_lists(PyObject *rows, const Request *request, HeldWeights *weights)
{
    Array *array = &weights->held.array;
    array->rank = 0;
    PyObject *row = rows;
    while (array->rank < MAX_RANK && length_of(row) > 0) {
        array->shape[array->rank] = length_of(row);
        array->rank++;
        row = entry_of(row, 0);
    }
    i64 bytes = request->itemsize;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        if (!product_fits(bytes, array->shape[axis]))
            return DECLINED;
        array->strides[axis] = bytes;
        bytes *= array->shape[axis];
    }
    weights->cells = allocate_bytes(bytes);
    if (!weights->cells)
        return no_memory();
    array->first = weights->cells;
    if (!read_nested(rows, request, array->shape, array->rank, weights->cells))
        return DECLINED;
    return done_if(measure(&weights->held, request->itemsize));
}

Status hold_weights(const Call *call, PyObject *given, HeldWeights *weights)
{
    const Request *request = call->job.request;
    const bool has_buffers = call->library->locate == Py_None;
    if (length_of(given) != NO_LENGTH)
        return hold_lists(given, request, weights);
    if (has_buffers && Py_TYPE(given) != Py_TYPE(call->x))
        return DECLINED;
    PyObject *dtype = call->library->item_dtype;
    const Status alike = dtype == Py_None ? has_same_dtype(given, call->x) : has_dtype(given, dtype);
    if (alike == DONE) {
        const Access access = request->task == TAP_SUMS ? WRITABLE : READ_ONLY;
        return hold(call->library, given, &weights->held, request->itemsize, access);
    }
    if (alike == FAILED || !has_buffers) {
        PyErr_Clear();
        return DECLINED;
    }
    PyObject *rows = PyObject_CallMethod(given, "tolist", NULL);
    if (!rows)
        return FAILED;
    const Status status = hold_lists(rows, request, weights);
    Py_DECREF(rows);
    return status;
}

/* None stands for an axis along which each cell has weights of its own. */
static bool read_dilation(PyObject *given, i64 *dilation)
{
    if (given != Py_None)
        return read_integer(given, 1, LIMIT, dilation);
    *dilation = ALONG_CHANNELS;
    return true;
}

bool line_up_weights(HeldWeights *weights, PyObject *axes, PyObject *dilation, i64 rank)
{
    const Array *given = &weights->held.array;
    Weights *lined_up = &weights->lined_up;
    if (length_of(axes) != given->rank || length_of(dilation) != given->rank)
        return false;
    lined_up->first = given->first;
    for (int axis = 0; axis < rank; axis++) {
        lined_up->counts[axis] = 1;
        lined_up->strides[axis] = 0;
        lined_up->dilation[axis] = 1;
    }
    for (int own = 0; own < given->rank; own++) {
        const i64 count = given->shape[own];
        if (entry_of(axes, own) == Py_None && count == 1)
            continue;
        i64 axis;
        if (!read_integer(entry_of(axes, own), -rank, rank - 1, &axis))
            return false;
        i64 step;
        if (!read_dilation(entry_of(dilation, own), &step) || !product_fits(count, step))
            return false;
        if (axis < 0)
            axis += rank;
        if (lined_up->counts[axis] > 1)
            return false;
        lined_up->counts[axis] = count;
        lined_up->strides[axis] = given->strides[own];
        lined_up->dilation[axis] = count > 1 ? step : 1;
    }
    return true;
}
