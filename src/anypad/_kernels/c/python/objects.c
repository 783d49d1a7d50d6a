/* Reading and making Python's numbers. */
#include "objects.h"

#define INTEGER_CODES "bBhHiIlLqQ"
#define FLOAT_CODES "efd"

PyObject *dtype_name;
PyObject *ndim_name;
PyObject *sizing_mark;

bool intern_names(void)
{
    dtype_name = PyUnicode_InternFromString("dtype");
    if (!dtype_name)
        return false;
    ndim_name = PyUnicode_InternFromString("ndim");
    if (!ndim_name)
        return false;
    if (!sizing_mark) /* A vendored copy may load the same library again. */
        sizing_mark = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type);
    return sizing_mark != NULL;
}

char scalar_code(PyObject *object)
{
    /* A type that is not on the heap is written in C. */
    if ((PyType_GetFlags(Py_TYPE(object)) & Py_TPFLAGS_HEAPTYPE) || !PyObject_CheckBuffer(object))
        return 0;
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return 0;
    }
    const bool is_scalar = view.ndim == 0 && view.format && strlen(view.format) == 1;
    const char code = is_scalar ? view.format[0] : 0;
    PyBuffer_Release(&view);
    return code;
}

static NEVER_INLINE bool is_scalar_among(PyObject *object, const char *codes)
{
    const char code = scalar_code(object);
    return code != 0 && strchr(codes, code) != NULL;
}

bool read_integer(PyObject *object, i64 low, i64 high, i64 *number)
{
    if (!PyLong_CheckExact(object) && !is_scalar_among(object, INTEGER_CODES))
        return false;
    int overflow = 0;
    *number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (*number == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return false;
    }
    return !overflow && within(*number, low, high);
}

bool read_float(PyObject *object, double *number)
{
    if (!PyFloat_CheckExact(object) && !is_scalar_among(object, FLOAT_CODES))
        return false;
    *number = PyFloat_AsDouble(object);
    if (*number == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return false;
    }
    return true;
}

PyObject *tuple_of(const i64 *numbers, i64 count)
{
    PyObject *tuple = PyTuple_New(count);
    if (!tuple)
        return NULL;
    for (Py_ssize_t index = 0; index < count; index++) {
        PyObject *number = PyLong_FromLongLong(numbers[index]);
        if (!number || PyTuple_SetItem(tuple, index, number) < 0) {
            Py_DECREF(tuple);
            return NULL;
        }
    }
    return tuple;
}
