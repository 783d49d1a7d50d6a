/* Finding where a Python array lies, and allocating a result through its library. */
#include "held.h"

/* The entries of what Memory.locate gives. The offset and the strides are in items. */
enum { FIRST_CELL, OFFSET_IN_STORAGE, STORAGE_BYTES, SHAPE, STRIDES, LOCATION_ENTRIES };

#define CHANNEL_AXIS 1 /* of a batch of images or volumes */
#define IMAGES_RANK 4
#define VOLUMES_RANK 5

static bool has_empty_axis(const Array *array)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] == 0)
            return true;
    return false;
}

bool measure(Held *held, i64 itemsize)
{
    Array *array = &held->array;
    array->low = 0;
    array->high = itemsize;
    held->is_empty = has_empty_axis(array);
    held->first_stride = array->rank > 0 ? array->strides[0] : 0;
    for (int axis = 0; axis < array->rank; axis++) {
        const i64 size = array->shape[axis];
        const i64 stride = size > 1 ? array->strides[axis] : 0;
        array->strides[axis] = stride;
        if (!within(size, 1, LIMIT) || !within(stride, -LIMIT, LIMIT) ||
            !product_fits(size, magnitude(stride)))
            return false;
        reach_along(array, size, stride);
        if (array->low < -LIMIT || array->high > LIMIT)
            return false;
    }
    return true;
}

/* Read `count` numbers that are not negative, and multiply each by `scale`. */
static bool read_scaled(PyObject *tuple, i64 count, i64 scale, i64 *numbers)
{
    if (length_of(tuple) != count)
        return false;
    for (Py_ssize_t index = 0; index < count; index++) {
        i64 number;
        if (!read_integer(entry_of(tuple, index), 0, LIMIT, &number) ||
            !product_fits(number, scale))
            return false;
        numbers[index] = number * scale;
    }
    return true;
}

/* Some addresses use all 64 bits, as tags do. */
static uint64_t unsigned_entry(PyObject *location, int index)
{
    return PyLong_AsUnsignedLongLongMask(entry_of(location, index));
}

static Status read_location(PyObject *location, Held *held, i64 itemsize)
{
    if (length_of(location) != LOCATION_ENTRIES)
        return DECLINED;
    const uint64_t first = unsigned_entry(location, FIRST_CELL);
    const uint64_t offset = unsigned_entry(location, OFFSET_IN_STORAGE) * itemsize;
    const uint64_t storage_bytes = unsigned_entry(location, STORAGE_BYTES);
    if (PyErr_Occurred())
        return FAILED;
    PyObject *shape = entry_of(location, SHAPE);
    const Py_ssize_t rank = length_of(shape);
    if (!within(rank, 0, MAX_RANK))
        return DECLINED;
    Array *array = &held->array;
    array->first = (char *)(uintptr_t)first;
    array->rank = (int)rank;
    if (!read_scaled(shape, rank, 1, array->shape) ||
        !read_scaled(entry_of(location, STRIDES), rank, itemsize, array->strides) ||
        !measure(held, itemsize))
        return DECLINED;
    const bool has_memory = first > offset; /* A storage at address 0 has none. */
    return done_if(has_memory && offset <= storage_bytes &&
                   (uint64_t)array->high <= storage_bytes - offset);
}

static Status read_buffer(PyObject *object, Held *held, i64 itemsize, Access access)
{
    Py_buffer *view = &held->view;
    const int flags = access == WRITABLE ? PyBUF_STRIDES | PyBUF_WRITABLE : PyBUF_STRIDES;
    if (PyObject_GetBuffer(object, view, flags) < 0)
        return FAILED;
    const int rank = view->ndim;
    if (rank > MAX_RANK || view->itemsize != itemsize)
        return DECLINED;
    held->array.first = view->buf;
    held->array.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        held->array.shape[axis] = view->shape[axis];
        held->array.strides[axis] = view->strides[axis];
    }
    return done_if(measure(held, itemsize));
}

Status hold(const Library *library, PyObject *object, Held *held, i64 itemsize, Access access)
{
    held->is_empty = false;
    if (library->locate == Py_None)
        return read_buffer(object, held, itemsize, access);
    PyObject *location = PyObject_CallFunctionObjArgs(library->locate, object, NULL);
    if (!location)
        return FAILED;
    const Status status = read_location(location, held, itemsize);
    Py_DECREF(location);
    return status;
}

Status has_dtype(PyObject *array, PyObject *dtype)
{
    PyObject *own = PyObject_GetAttr(array, dtype_name);
    if (!own)
        return FAILED;
    const int is_equal = PyObject_RichCompareBool(own, dtype, Py_EQ);
    Py_DECREF(own);
    return is_equal < 0 ? FAILED : done_if(is_equal);
}

Status has_same_dtype(PyObject *array, PyObject *other)
{
    PyObject *dtype = PyObject_GetAttr(other, dtype_name);
    if (!dtype)
        return FAILED;
    const Status status = has_dtype(array, dtype);
    Py_DECREF(dtype);
    return status;
}

/* The plain case of what `kept_order` in _core/memory.py takes for channels-last. */
static bool has_channels_last(const Held *held, i64 itemsize)
{
    const i64 *strides = held->array.strides;
    const int last = held->array.rank - 1;
    if (!within(held->array.rank, IMAGES_RANK, VOLUMES_RANK))
        return false;
    return strides[CHANNEL_AXIS] == itemsize && strides[last] > itemsize &&
           strides[3] >= strides[last] && strides[2] >= strides[3] &&
           held->first_stride >= strides[2];
}

/* The axis at one depth in the memory of a channels-last array. */
static int channels_last_axis(int depth, int rank)
{
    if (depth == 0)
        return 0;
    return depth == rank - 1 ? CHANNEL_AXIS : depth + 1;
}

/* Describe a dense array that has its rank already, and give its strides in items too. */
static void lay_out_densely(Array *array, const i64 *shape, i64 itemsize, bool channels_last,
                            i64 *item_strides)
{
    i64 items = 1;
    for (int depth = array->rank - 1; depth >= 0; depth--) {
        const int axis = channels_last ? channels_last_axis(depth, array->rank) : depth;
        array->shape[axis] = shape[axis];
        array->strides[axis] = items * itemsize;
        item_strides[axis] = items;
        items *= shape[axis];
    }
    array->low = 0;
    array->high = items * itemsize;
}

/* Allocate in C order, or without the buffer protocol, with these strides in items. */
static PyObject *allocated(const Library *library, PyObject *like, PyObject *shape,
                           const i64 *item_strides, int rank)
{
    if (is_on_cuda(library)) { /* It takes the device from `like` too. */
        PyObject *strides = tuple_of(item_strides, rank);
        if (!strides)
            return NULL;
        PyObject *made =
            PyObject_CallFunctionObjArgs(library->allocate, like, shape, strides, NULL);
        Py_DECREF(strides);
        return made;
    }
    const bool is_alike = library->result_dtype == Py_None;
    PyObject *dtype =
        is_alike ? PyObject_GetAttr(like, dtype_name) : Py_NewRef(library->result_dtype);
    if (!dtype)
        return NULL;
    PyObject *result = NULL;
    if (library->address == Py_None) {
        result = PyObject_CallFunctionObjArgs(library->allocate, shape, dtype, NULL);
    } else {
        PyObject *strides = tuple_of(item_strides, rank);
        if (strides)
            result = PyObject_CallFunctionObjArgs(library->allocate, shape, strides, dtype, NULL);
        Py_XDECREF(strides);
    }
    Py_DECREF(dtype);
    return result;
}

/* Ask for the address alone, which is quicker than `hold` where the layout is known. */
static Status find_address(const Library *library, PyObject *object, Array *array)
{
    PyObject *address = PyObject_CallFunctionObjArgs(library->address, object, NULL);
    if (!address)
        return FAILED;
    array->first = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    if (array->first)
        return DONE;
    return PyErr_Occurred() ? FAILED : DECLINED;
}

/* Tell the library of a large array that it has just allocated. */
static Status prepare_pages(const Library *library, const Array *array, const Request *request)
{
    if (array->high < request->huge_page_bytes || library->prepare_pages == Py_None)
        return DONE;
    PyObject *answer = PyObject_CallFunction(
        library->prepare_pages, "KL", (unsigned long long)(uintptr_t)array->first,
        (long long)array->high);
    Py_XDECREF(answer);
    return answer ? DONE : FAILED;
}

static Status hold_allocated(const Library *library, PyObject *like, int rank, const i64 *shape,
                             bool channels_last, Held *made, const Request *request,
                             PyObject **result)
{
    i64 item_strides[MAX_RANK];
    made->array.rank = rank;
    lay_out_densely(&made->array, shape, result_itemsize(request), channels_last, item_strides);
    PyObject *sizes = tuple_of(shape, rank);
    if (!sizes)
        return FAILED;
    *result = allocated(library, like, sizes, item_strides, rank);
    Py_DECREF(sizes);
    if (!*result)
        return FAILED;
    if (library->address == Py_None)
        return hold(library, *result, made, result_itemsize(request), WRITABLE);
    const Status status = find_address(library, *result, &made->array);
    return status == DONE ? prepare_pages(library, &made->array, request) : status;
}

Status hold_dense(const Library *library, PyObject *like, int rank, const i64 *shape, Held *made,
                  const Request *request, PyObject **result)
{
    return hold_allocated(library, like, rank, shape, false, made, request, result);
}

Status hold_new(const Library *library, PyObject *like, const Held *given, const i64 *shape,
                Held *made, const Request *request, PyObject **result)
{
    const int rank = given->array.rank;
    const i64 itemsize = input_itemsize(request);
    const bool channels_last = library->address != Py_None && has_channels_last(given, itemsize);
    /* Contiguous rows of several cells settle that the result keeps C order. Where the order is not
     * plain, Python chooses it. */
    if (channels_last || rank < 2 || given->array.strides[rank - 1] == itemsize)
        return hold_allocated(library, like, rank, shape, channels_last, made, request, result);
    PyObject *sizes = tuple_of(shape, rank);
    if (!sizes)
        return FAILED;
    *result = PyObject_CallFunctionObjArgs(library->empty, like, sizes, NULL);
    Py_DECREF(sizes);
    return *result ? hold(library, *result, made, result_itemsize(request), WRITABLE) : FAILED;
}
