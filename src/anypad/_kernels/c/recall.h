/* Finding the shortcuts that Python has kept for a call, by an outline of its arguments.
 *
 * As in `separate` of _request.py, the values are taken out of the outline, and in the same order.
 * Only ordinary spellings have an outline here. Each `write_` function returns 0 for any other.
 */
#ifndef ANYPAD_RECALL_H
#define ANYPAD_RECALL_H

#include "arrays.h"

enum { MODES, SETTINGS, VALUES }; /* what an argument is made of */

typedef struct {
    PyObject *rules; /* for each built-in rule's class, the names of its value and its settings */
    PyObject *given;
    i64 length;
    char text[1024];
} Outline;

static int write_tagged(Outline *o, char tag, const void *bytes, i64 count)
{
    if (count > UINT8_MAX || o->length + 2 + count > (i64)sizeof o->text)
        return 0;
    o->text[o->length++] = tag, o->text[o->length++] = (char)count;
    if (count)
        copy_bytes(o->text + o->length, bytes, count);
    o->length += count;
    return 1;
}

static int write_tag(Outline *o, char tag) { return write_tagged(o, tag, "", 0); }

static int write_setting(Outline *o, PyObject *object)
{
    i64 whole;
    if (PyUnicode_CheckExact(object)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        return text ? write_tagged(o, 's', text, size) : (PyErr_Clear(), 0);
    }
    if (PyFloat_CheckExact(object)) {
        const double real = PyFloat_AsDouble(object);
        return write_tagged(o, 'f', &real, sizeof real);
    }
    if (PyLong_CheckExact(object) && read_integer(object, -LIMIT, LIMIT, &whole))
        return write_tagged(o, 'i', &whole, sizeof whole);
    return object == Py_None && write_tag(o, 'n');
}

static int take_value(Outline *o, PyObject *value)
{
    return write_tag(o, 'v') && PyList_Append(o->given, value) == 0;
}

static int write_rule(Outline *o, PyObject *rule)
{
    PyObject *kind = (PyObject *)Py_TYPE(rule);
    PyObject *fields = Py_IS_TYPE(kind, &PyType_Type) ? PyDict_GetItem(o->rules, kind) : NULL;
    int written = fields && PyTuple_Check(fields) && write_tagged(o, 'r', &kind, sizeof kind);
    for (Py_ssize_t k = 0; written && k < PyTuple_Size(fields); k++) {
        PyObject *field = PyObject_GetAttr(rule, PyTuple_GetItem(fields, k));
        written = field && (k ? write_setting : take_value)(o, field);
        Py_XDECREF(field);
    }
    return written;
}

static int write_single(Outline *o, PyObject *object, int made_of)
{
    if (made_of == VALUES)
        return (PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyBool_Check(object) ||
                scalar_code(object)) && take_value(o, object);
    return made_of == MODES && !PyUnicode_CheckExact(object) ? write_rule(o, object)
                                                             : write_setting(o, object);
}

/* An entry is held while it is written, as allocating may run Python code that changes its list. */
static int write_argument(Outline *o, PyObject *object, int made_of, int depth)
{
    const int keyed = depth == 0 && PyDict_CheckExact(object);
    if (!keyed && !PyTuple_CheckExact(object) && !PyList_CheckExact(object))
        return write_single(o, object, made_of);
    int written = depth < 2 && write_tag(o, keyed ? '{' : '(');
    PyObject *key, *entry;
    for (Py_ssize_t at = 0; written;) {
        if (keyed ? !PyDict_Next(object, &at, &key, &entry) : at >= length_of(object))
            break;
        entry = Py_NewRef(keyed ? entry : entry_of(object, at++));
        written = (!keyed || (PyLong_CheckExact(key) && write_setting(o, key))) &&
                  write_argument(o, entry, made_of, depth + 1);
        Py_DECREF(entry);
    }
    return written && write_tag(o, ')');
}

static int write_options(Outline *o, PyObject *options, PyObject *value_options)
{
    PyObject *name, *option;
    int written = PyDict_CheckExact(options);
    for (Py_ssize_t at = 0; written && PyDict_Next(options, &at, &name, &option);) {
        const int of_values =
            write_setting(o, name) ? PySequence_Contains(value_options, name) : -1;
        written = of_values >= 0 && write_argument(o, option, of_values ? VALUES : SETTINGS, 0);
    }
    return written;
}

enum { KEPT_BY_TYPE, RULES, VALUE_OPTIONS };                      /* what `bind_recall` is given */
enum { TASK, ARRAY, EXTENT, MODE, AXIS, OPTIONS, OUT, ARGUMENTS }; /* a call */

/* A call's key, or NULL, with an error set only if it failed. The caller releases `o->given`. */
static PyObject *make_key(Outline *o, PyObject *known, PyObject *const *args)
{
    o->rules = entry_of(known, RULES), o->length = 0;
    if (!(o->given = PyList_New(1)))
        return NULL;
    PyList_SetItem(o->given, 0, PyLong_FromLong(0));
    PyObject *rank = PyObject_GetAttr(args[ARRAY], names.ndim);
    const int written = rank && write_setting(o, rank) && write_setting(o, args[TASK]) &&
                        write_tag(o, args[OUT] == Py_None) &&
                        write_argument(o, args[MODE], MODES, 0) &&
                        write_argument(o, args[AXIS], SETTINGS, 0) &&
                        write_options(o, args[OPTIONS], entry_of(known, VALUE_OPTIONS));
    PyObject *text = written ? PyBytes_FromStringAndSize(o->text, o->length) : NULL;
    PyObject *dtype = text ? PyObject_GetAttr(args[ARRAY], names.dtype) : NULL;
    PyObject *key = dtype ? PyTuple_Pack(2, text, dtype) : NULL;
    Py_XDECREF(rank);
    Py_XDECREF(text);
    Py_XDECREF(dtype);
    return key;
}

static PyObject *or_none(PyObject *result)
{
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}

static PyObject *key_of(PyObject *known, PyObject *const *args, Py_ssize_t count)
{
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "a call has %d arguments", ARGUMENTS);
    Outline o;
    PyObject *key = make_key(&o, known, args);
    Py_XDECREF(o.given);
    return or_none(key);
}

/* A new reference to what a cache holds, or NULL. Another thread may evict it at any time. */
static PyObject *look_up(PyObject *cache, PyObject *key)
{
#ifdef Py_GIL_DISABLED
    PyObject *value;
    PyDict_GetItemRef(cache, key, &value);
    return value;
#else
    return Py_XNewRef(PyDict_GetItemWithError(cache, key));
#endif
}

static PyObject *recall(PyObject *known, PyObject *const *args, Py_ssize_t count)
{
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "a call has %d arguments", ARGUMENTS);
    PyObject *kind = (PyObject *)Py_TYPE(args[ARRAY]);
    PyObject *kept = look_up(entry_of(known, KEPT_BY_TYPE), kind);
    if (!kept)
        return or_none(NULL);
    Outline o;
    PyObject *key = make_key(&o, known, args), *result = NULL;
    PyObject *shortcuts = key ? look_up(kept, key) : NULL;
    for (Py_ssize_t k = 0; shortcuts && !result && k < length_of(shortcuts); k++) {
        result = PyObject_CallFunctionObjArgs(entry_of(shortcuts, k), args[ARRAY], args[EXTENT],
                                              o.given, args[OUT], NULL);
        if (!result)
            break;
        if (result == Py_None)
            Py_CLEAR(result);
    }
    Py_XDECREF(shortcuts);
    Py_XDECREF(key);
    Py_XDECREF(o.given);
    Py_DECREF(kept);
    return or_none(result);
}

static PyMethodDef recall_methods[] = {
    {"recall", (PyCFunction)(void (*)(void))recall, METH_FASTCALL,
     "recall(task, x, extent, mode, axis, options, out): the first result that a shortcut in "
     "kept[type(x)][key] gives, or None."},
    {"key_of", (PyCFunction)(void (*)(void))key_of, METH_FASTCALL,
     "key_of(task, x, extent, mode, axis, options, out): that key, or None."},
};

static PyObject *bind_recall(PyObject *self, PyObject *known)
{
    PyObject *kept, *rules, *options;
    if (!PyArg_ParseTuple(known, "O!O!O!", &PyDict_Type, &kept, &PyDict_Type, &rules, &PyTuple_Type,
                          &options))
        return NULL;
    return Py_BuildValue("NN", PyCFunction_NewEx(recall_methods, known, NULL),
                         PyCFunction_NewEx(recall_methods + 1, known, NULL));
}

#endif
