/* Reading Python's numbers, tuples and lists. Each reader returns false for an unusual spelling.
 *
 * Only types that are written in C are read, so no Python code runs here, and borrowed references
 * stay valid. Without the GIL, that needs the caller to leave its arguments alone during a call.
 *
 * Python.h must come before every standard header, so each unit in this folder gets this one first.
 */
#ifndef ANYPAD_OBJECTS_H
#define ANYPAD_OBJECTS_H

#include <Python.h>

#include "../basics.h"

typedef enum {
    FAILED = -1, /* with an error set */
    DECLINED,    /* The call is Python's to handle. */
    DONE,
} Status;

#define NO_LENGTH (-1)

/* The names of an array's attributes, which `intern_names` makes. */
extern PyObject *dtype_name;
extern PyObject *ndim_name;
extern PyObject *sizing_mark; /* It makes this too. sizing.h says what it is for. */

/* Returns false with an error set if it fails. */
bool intern_names(void);

/* The code of a NumPy scalar's type, as the struct module spells it, or 0 for anything else. */
char scalar_code(PyObject *object);

/* Read an int or a NumPy integer, if it lies from `low` to `high`. */
bool read_integer(PyObject *object, i64 low, i64 high, i64 *number);

/* Read a float or a NumPy float. */
bool read_float(PyObject *object, double *number);

/* A new tuple of ints, or NULL with an error set. */
PyObject *tuple_of(const i64 *numbers, i64 count);

INLINE Status done_if(bool condition) { return condition ? DONE : DECLINED; }

INLINE Status no_memory(void)
{
    PyErr_NoMemory();
    return FAILED;
}

INLINE bool is_text(PyObject *object, const char *text)
{
    return PyUnicode_CheckExact(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

/* Whether it is a tuple or a named tuple. The first test saves a call. */
INLINE bool is_tuple(PyObject *object)
{
    return PyTuple_CheckExact(object) || PyTuple_Check(object);
}

/* How many entries a tuple or a list has, or NO_LENGTH. An int is common, and is told quickly. */
INLINE Py_ssize_t length_of(PyObject *object)
{
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object))
        return Py_SIZE(object);
    return !PyLong_CheckExact(object) && PyTuple_Check(object) ? Py_SIZE(object) : NO_LENGTH;
}

/* A borrowed entry of a tuple or a list. */
INLINE PyObject *entry_of(PyObject *object, Py_ssize_t index)
{
    if (PyList_CheckExact(object))
        return PyList_GetItem(object, index);
    return PyTuple_GetItem(object, index);
}

#endif
