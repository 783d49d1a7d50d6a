/* Reading the ordinary spellings of widths and fills. Each function returns 0 for any other.
 *
 * Only types that are written in C are read, so no Python code runs here, and borrowed references
 * stay valid. Without the GIL, that needs the caller to leave its arguments alone during a call.
 */
#ifndef ANYPAD_ARGUMENTS_H
#define ANYPAD_ARGUMENTS_H

#include <Python.h>
#include <math.h>

#include "request.h"

/* The code of a NumPy scalar's type, as the struct module spells it, or 0 for anything else.
 * A type that is not on the heap is written in C. */
static char scalar_code(PyObject *object)
{
    Py_buffer view;
    if (PyType_GetFlags(Py_TYPE(object)) & Py_TPFLAGS_HEAPTYPE || !PyObject_CheckBuffer(object))
        return 0;
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0)
        return PyErr_Clear(), 0;
    const char code = view.ndim == 0 && view.format && strlen(view.format) == 1 ? *view.format : 0;
    PyBuffer_Release(&view);
    return code;
}

static int is_one_of(char code, const char *codes) { return code && strchr(codes, code); }

static int read_integer(PyObject *object, i64 low, i64 high, i64 *number)
{
    int overflow = 0;
    if (!PyLong_CheckExact(object) && !is_one_of(scalar_code(object), "bBhHiIlLqQ"))
        return 0;
    *number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (*number == -1 && PyErr_Occurred())
        return PyErr_Clear(), 0;
    return !overflow && within(*number, low, high);
}

static int read_float(PyObject *object, double *number)
{
    if (!PyFloat_CheckExact(object) && !is_one_of(scalar_code(object), "efd"))
        return 0;
    *number = PyFloat_AsDouble(object);
    return *number == -1 && PyErr_Occurred() ? (PyErr_Clear(), 0) : 1;
}

/* How many entries a tuple or a list has, or -1. */
static Py_ssize_t length_of(PyObject *object)
{
    const int listed = PyTuple_CheckExact(object) || PyList_CheckExact(object);
    return listed || (!PyLong_CheckExact(object) && PyTuple_Check(object)) ? Py_SIZE(object) : -1;
}

static PyObject *entry_of(PyObject *object, Py_ssize_t index)
{
    return (PyList_CheckExact(object) ? PyList_GetItem : PyTuple_GetItem)(object, index);
}

/* Apply one row of the widths or bounds to an axis, whose size is still that of the array given. */
static int read_row(PyObject *row, i64 task, Extent *e, int axis)
{
    const Py_ssize_t count = length_of(row);
    i64 pair[2];
    if (count != 2 && (task == WINDOW || (count != 1 && count != -1)))
        return 0;
    for (int k = 0; k < 2; k++) {
        PyObject *number = count < 0 ? row : entry_of(row, k ? count - 1 : 0);
        if (!read_integer(number, task == WINDOW ? -FARTHEST : 0, FARTHEST, &pair[k]))
            return 0;
    }
    if (task == ADJOINT || task == HALO)
        e->size[axis] -= pair[0] + pair[1];
    e->start[axis] = task == WINDOW ? pair[0] : -pair[0];
    e->stop[axis] = task == WINDOW ? pair[1] : e->size[axis] + pair[1];
    return 1;
}

static int read_keyed_rows(PyObject *rows, const Request *request, Extent *e)
{
    PyObject *key, *row;
    uint64_t named = 0;
    for (Py_ssize_t at = 0; PyDict_Next(rows, &at, &key, &row);) {
        i64 axis;
        if (!read_integer(key, -request->rank, request->rank - 1, &axis))
            return 0;
        axis += axis < 0 ? request->rank : 0;
        if (named >> axis & 1 || request->axis[axis].row < 0 ||
            !read_row(row, request->task, e, (int)axis))
            return 0;
        named |= (uint64_t)1 << axis;
    }
    return 1;
}

/* The grammar of widths: one number, a pair, a row for each axis, or a dict. */
static int read_extent(PyObject *given, const Request *request, const Array *array, Extent *e)
{
    for (int axis = 0; axis < request->rank; axis++)
        e->start[axis] = 0, e->size[axis] = e->stop[axis] = array->shape[axis];
    if (PyDict_CheckExact(given))
        return read_keyed_rows(given, request, e);
    const Py_ssize_t count = length_of(given);
    const int nested = count > 0 && length_of(entry_of(given, 0)) >= 0;
    if (request->rows == 0 ||
        (nested ? count != 1 && count != request->rows : count == 2 && request->pair_unclear))
        return 0;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 row = request->axis[axis].row;
        if (row >= 0 && !read_row(nested ? entry_of(given, count == 1 ? 0 : row) : given,
                                  request->task, e, axis))
            return 0;
    }
    return 1;
}

/* A number in an IEEE 754 format, rounded once and to nearest even. */
static int float_bits(double value, int bits, int digits, uint64_t *word)
{
    memcpy(word, &value, sizeof value);
    if (bits == 64 || *word == 0)
        return 1;
    if (!within(digits, 2, 24) || !within(bits - digits, 2, 8))
        return 0;
    const uint64_t sign = *word >> 63 << (bits - 1);
    const uint64_t infinity = (((uint64_t)1 << (bits - digits)) - 1) << (digits - 1);
    if (!isfinite(value)) {
        const int usual = !isnan(value) || *word == (uint64_t)0x7FF8 << 48;
        *word = sign | infinity | (uint64_t)(isnan(value) != 0) << (digits - 2);
        return usual;
    }
    const int lowest = 2 - (1 << (bits - digits - 1));
    const int exponent = value == 0 ? lowest : (int)larger(ilogb(value), lowest);
    const uint64_t units = (uint64_t)rint(ldexp(fabs(value), digits - 1 - exponent));
    const uint64_t size = ((uint64_t)(exponent - lowest) << (digits - 1)) + units;
    *word = sign | size;
    return size < infinity;
}

/* Store a number as one item, if that needs no check beyond its range. */
static int read_fill(PyObject *fill, const Request *request, char *item)
{
    const i64 bits = request->bits, format = request->format;
    if (request->checked) {
        if (!PyBytes_CheckExact(fill) || PyBytes_Size(fill) != request->itemsize)
            return 0;
        memcpy(item, PyBytes_AsString(fill), request->itemsize);
        return 1;
    }
    if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) || bits > 8 * request->itemsize)
        return 0;
    const i64 top = (i64)(((uint64_t)1 << (bits - (format == SIGNED || bits == 64))) - 1);
    const i64 high = format == BOOLEAN ? 1 : format == FLOATING ? (i64)1 << 53 : top;
    i64 whole = fill == Py_True;
    const int is_whole =
        PyBool_Check(fill) ||
        read_integer(fill, format == SIGNED || format == FLOATING ? -high : 0, high, &whole);
    uint64_t word = (uint64_t)whole;
    double real = (double)whole;
    if (format == FLOATING && (is_whole || read_float(fill, &real))) {
        if (!float_bits(real, (int)bits, (int)request->digits, &word))
            return 0;
    } else if (!is_whole || !within(format, BOOLEAN, UNSIGNED)) {
        return 0;
    }
    const uint8_t byte = (uint8_t)word;
    const uint16_t half = (uint16_t)word;
    const uint32_t single = (uint32_t)word;
    memset(item, 0, request->itemsize); /* a complex item's imaginary part */
    memcpy(item,
           bits == 8    ? (void *)&byte
           : bits == 16 ? (void *)&half
           : bits == 32 ? (void *)&single
                        : &word,
           bits / 8);
    return 1;
}

#endif
