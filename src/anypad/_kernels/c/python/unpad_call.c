/* One call of `unpad`: read the widths, and ask the library for the view of the interior.
 *
 * No cell is read, so the library's `locate` gives only an array's shape here, or None.
 */
#include "call.h"

#include "widths.h"

static Status read_shape(Call *call)
{
    PyObject *shape = PyObject_CallFunctionObjArgs(call->library->locate, call->x, NULL);
    if (!shape)
        return FAILED;
    Array *array = &call->given.array;
    const i64 rank = call->job.request->rank;
    bool is_read = length_of(shape) == rank;
    for (int axis = 0; is_read && axis < rank; axis++)
        is_read = read_integer(entry_of(shape, axis), 0, LIMIT, &array->shape[axis]);
    Py_DECREF(shape);
    return done_if(is_read);
}

/* A new slice for the interior of one axis, or NULL with an error set. */
static PyObject *interior_slice(const Extent *extent, int axis)
{
    const i64 before = width_of(extent, axis, BEFORE);
    if (padded_size(extent, axis) == extent->size[axis])
        return PySlice_New(NULL, NULL, NULL);
    PyObject *start = PyLong_FromLongLong(before);
    PyObject *stop = start ? PyLong_FromLongLong(before + extent->size[axis]) : NULL;
    PyObject *slice = stop ? PySlice_New(start, stop, NULL) : NULL;
    Py_XDECREF(start);
    Py_XDECREF(stop);
    return slice;
}

/* The slices of the first `count` axes, or NULL with an error set. */
static PyObject *interior_slices(const Extent *extent, int count)
{
    PyObject *slices = PyTuple_New(count);
    for (int axis = 0; slices && axis < count; axis++) {
        PyObject *slice = interior_slice(extent, axis);
        if (!slice || PyTuple_SetItem(slices, axis, slice) < 0)
            Py_CLEAR(slices);
    }
    return slices;
}

Status run_unpad(Call *call)
{
    const Request *request = call->job.request;
    Extent *extent = &call->job.extent;
    if (call->result || call->library->locate == Py_None)
        return DECLINED;
    const Status status = read_shape(call);
    if (status != DONE)
        return status;
    if (!read_extent(call->extent, request, &call->given.array, extent))
        return DECLINED;
    int sliced_axes = 0;
    for (int axis = 0; axis < request->rank; axis++) {
        if (extent->size[axis] < 0)
            return DECLINED;
        if (padded_size(extent, axis) != extent->size[axis])
            sliced_axes = axis + 1;
    }
    if (sliced_axes == 0)
        return DECLINED;
    PyObject *slices = interior_slices(extent, sliced_axes);
    if (!slices)
        return FAILED;
    call->result = PyObject_GetItem(call->x, slices);
    Py_DECREF(slices);
    return call->result ? DONE : FAILED;
}
