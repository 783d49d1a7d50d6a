/* Finding where a Python array lies, and allocating a result through its library. */
#ifndef ANYPAD_ARRAYS_H
#define ANYPAD_ARRAYS_H

#include "arguments.h"
#include "bytes.h"

/* Steps return DONE, DECLINED for a call that is Python's to handle, or FAILED with an error set.
 */
enum { FAILED = -1, DECLINED, DONE };

/* The functions of a Memory in _core/memory.py, and `_threads_for` in host.py. */
typedef struct {
    PyObject *locate, *address, *allocate, *empty, *team;
} Library;

static struct {
    PyObject *dtype, *ndim;
} names; /* of an array's attributes */

/* An array, and the buffer that keeps it in place if it has one. */
typedef struct {
    Array array;
    i64 rank;
    i64 first_stride; /* as the library has it, even if that axis has one cell */
    int empty;        /* It was declined only because it has no cell. Its shape is known. */
    Py_buffer view;
} Held;

/* Work out an array's reach. Returns 0 if it is empty or absurd. */
static int measure(Held *held, i64 itemsize)
{
    Array *array = &held->array;
    array->low = 0, array->high = itemsize, held->empty = 0;
    held->first_stride = held->rank ? array->strides[0] : 0;
    for (int axis = 0; axis < held->rank; axis++)
        held->empty |= array->shape[axis] == 0;
    for (int axis = 0; axis < held->rank; axis++) {
        const i64 size = array->shape[axis];
        const i64 stride = array->strides[axis] = size > 1 ? array->strides[axis] : 0;
        if (!within(size, 1, LIMIT) || !within(stride, -LIMIT, LIMIT) ||
            !fits(size, magnitude(stride)))
            return 0;
        *(stride < 0 ? &array->low : &array->high) += (size - 1) * stride;
        if (array->low < -LIMIT || array->high > LIMIT)
            return 0;
    }
    return 1;
}

static int read_numbers(PyObject *tuple, i64 count, i64 scale, i64 *numbers)
{
    if (length_of(tuple) != count)
        return 0;
    for (Py_ssize_t k = 0; k < count; numbers[k++] *= scale)
        if (!read_integer(entry_of(tuple, k), 0, LIMIT, &numbers[k]) || !fits(numbers[k], scale))
            return 0;
    return 1;
}

/* Read what Memory.locate says. Some addresses use all 64 bits, as tags do. */
static int read_location(PyObject *tuple, Held *held, i64 itemsize)
{
    if (length_of(tuple) != 5)
        return DECLINED;
    uint64_t numbers[3];
    for (int k = 0; k < 3; k++)
        numbers[k] = PyLong_AsUnsignedLongLongMask(entry_of(tuple, k));
    if (PyErr_Occurred())
        return FAILED;
    const uint64_t first = numbers[0], offset = numbers[1] * itemsize, size = numbers[2];
    held->rank = length_of(entry_of(tuple, 3));
    held->array.first = (char *)(uintptr_t)first;
    /* A storage at address 0 has no memory. */
    return within(held->rank, 0, MAX_RANK) &&
           read_numbers(entry_of(tuple, 3), held->rank, 1, held->array.shape) &&
           read_numbers(entry_of(tuple, 4), held->rank, itemsize, held->array.strides) &&
           measure(held, itemsize) && first > offset && offset <= size &&
           (uint64_t)held->array.high <= size - offset;
}

static int read_buffer(PyObject *object, Held *held, i64 itemsize, int flags)
{
    Py_buffer *view = &held->view;
    if (PyObject_GetBuffer(object, view, PyBUF_STRIDES | flags) < 0)
        return FAILED;
    if (view->ndim > MAX_RANK || view->itemsize != itemsize)
        return DECLINED;
    held->rank = view->ndim, held->array.first = view->buf;
    for (int axis = 0; axis < view->ndim; axis++) {
        held->array.shape[axis] = view->shape[axis];
        held->array.strides[axis] = view->strides[axis];
    }
    return measure(held, itemsize);
}

/* The caller releases `held->view`, and so sets its `obj` to NULL first. */
static int hold(const Library *library, PyObject *object, Held *held, i64 itemsize, int written)
{
    held->empty = 0;
    if (library->locate == Py_None)
        return read_buffer(object, held, itemsize, written ? PyBUF_WRITABLE : 0);
    PyObject *tuple = PyObject_CallFunctionObjArgs(library->locate, object, NULL);
    const int status = tuple ? read_location(tuple, held, itemsize) : FAILED;
    Py_XDECREF(tuple);
    return status;
}

static int has_dtype(PyObject *value, PyObject *dtype)
{
    PyObject *own = PyObject_GetAttr(value, names.dtype);
    const int status = own ? PyObject_RichCompareBool(own, dtype, Py_EQ) : FAILED;
    Py_XDECREF(own);
    return status;
}

static int has_same_dtype(PyObject *value, PyObject *x)
{
    PyObject *dtype = PyObject_GetAttr(x, names.dtype);
    const int status = dtype ? has_dtype(value, dtype) : FAILED;
    Py_XDECREF(dtype);
    return status;
}

static PyObject *tuple_of(const i64 *numbers, i64 count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t k = 0; tuple && k < count; k++) {
        PyObject *number = PyLong_FromLongLong(numbers[k]);
        if (!number || PyTuple_SetItem(tuple, k, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* Allocate in C order, or without the buffer protocol, with these strides in items. */
static PyObject *allocated(const Library *library, PyObject *like, PyObject *sizes,
                           const i64 *strides, i64 rank)
{
    const int by_buffer = library->address == Py_None;
    PyObject *dtype = PyObject_GetAttr(like, names.dtype), *result = NULL;
    PyObject *steps = dtype && !by_buffer ? tuple_of(strides, rank) : NULL;
    if (steps)
        result = PyObject_CallFunctionObjArgs(library->allocate, sizes, steps, dtype, NULL);
    else if (dtype && by_buffer)
        result = PyObject_CallFunctionObjArgs(library->allocate, sizes, dtype, NULL);
    Py_XDECREF(dtype);
    Py_XDECREF(steps);
    return result;
}

/* The plain case of what `kept_order` in _core/memory.py takes for channels-last. */
static int has_channels_last(const Held *held, i64 itemsize)
{
    const i64 *strides = held->array.strides, last = held->rank - 1;
    return within(held->rank, 4, 5) && strides[1] == itemsize && strides[last] > itemsize &&
           strides[3] >= strides[last] && strides[2] >= strides[3] &&
           held->first_stride >= strides[2];
}

/* Allocate an array like another. Contiguous rows of several cells settle that it keeps C order.
 * Where the order is not plain, Python chooses it. */
static int hold_new(const Library *library, PyObject *like, const Held *given, const i64 *shape,
                    Held *made, i64 itemsize, PyObject **result)
{
    const i64 rank = made->rank = given->rank;
    const int channels_last = library->address != Py_None && has_channels_last(given, itemsize);
    const int is_plain = channels_last || rank < 2 || given->array.strides[rank - 1] == itemsize;
    Array *array = &made->array;
    i64 strides[MAX_RANK], items = 1;
    for (i64 k = rank - 1; k >= 0; k--) {
        const i64 axis = !channels_last || k == 0 ? k : k == rank - 1 ? 1 : k + 1;
        array->shape[axis] = shape[axis], array->strides[axis] = items * itemsize;
        strides[axis] = items, items *= shape[axis];
    }
    array->low = 0, array->high = items * itemsize;
    PyObject *sizes = tuple_of(shape, rank);
    if (sizes)
        *result = is_plain ? allocated(library, like, sizes, strides, rank)
                          : PyObject_CallFunctionObjArgs(library->empty, like, sizes, NULL);
    Py_XDECREF(sizes);
    if (!*result)
        return FAILED;
    if (!is_plain || library->address == Py_None)
        return hold(library, *result, made, itemsize, 1);
    PyObject *address = PyObject_CallFunctionObjArgs(library->address, *result, NULL);
    array->first = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    return array->first ? DONE : PyErr_Occurred() ? FAILED : DECLINED;
}

/* Whether the ranges of addresses that two arrays reach are disjoint. */
static int are_apart(const Array *a, const Array *b)
{
    const uintptr_t p = (uintptr_t)a->first, q = (uintptr_t)b->first;
    return p + (uintptr_t)a->low >= q + (uintptr_t)b->high ||
           q + (uintptr_t)b->low >= p + (uintptr_t)a->high;
}

#endif
