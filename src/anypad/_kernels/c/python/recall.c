/* Finding and running the shortcuts that Python has kept for a call, by the call's key. */
#include "module.h"

#include "outline.h"

enum { KEPT_BY_TYPE, RULES, VALUE_OPTIONS }; /* the arguments of `bind_recall` */

static PyObject *wrong_argument_count(void)
{
    return PyErr_Format(PyExc_TypeError, "a call has %d arguments", ARGUMENT_COUNT);
}

/* None in place of a NULL that has no error. */
static PyObject *or_none(PyObject *result)
{
    if (result || PyErr_Occurred())
        return result;
    return Py_NewRef(Py_None);
}

INLINE PyObject *key_and_values(PyObject *bound, PyObject *const *arguments, PyObject **values)
{
    PyObject *rules = PyTuple_GetItem(bound, RULES);
    PyObject *value_options = PyTuple_GetItem(bound, VALUE_OPTIONS);
    return make_key(arguments, rules, value_options, values);
}

static PyObject *key_of(PyObject *bound, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != ARGUMENT_COUNT)
        return wrong_argument_count();
    PyObject *values;
    PyObject *key = key_and_values(bound, arguments, &values);
    Py_XDECREF(values);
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

/* The first result that is not None, or else NULL, with an error set only if a shortcut raised. */
static PyObject *first_result(PyObject *shortcuts, PyObject *const *arguments, PyObject *values)
{
    for (Py_ssize_t index = 0; index < length_of(shortcuts); index++) {
        PyObject *shortcut = entry_of(shortcuts, index);
        PyObject *result = PyObject_CallFunctionObjArgs(
            shortcut, arguments[ARRAY], arguments[EXTENT], values, arguments[OUT], NULL);
        if (result != Py_None)
            return result;
        Py_DECREF(result);
    }
    return NULL;
}

static PyObject *recall(PyObject *bound, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != ARGUMENT_COUNT)
        return wrong_argument_count();
    PyObject *kind = (PyObject *)Py_TYPE(arguments[ARRAY]);
    PyObject *kept = look_up(PyTuple_GetItem(bound, KEPT_BY_TYPE), kind);
    if (!kept)
        return or_none(NULL);
    PyObject *values;
    PyObject *key = key_and_values(bound, arguments, &values);
    PyObject *shortcuts = key ? look_up(kept, key) : NULL;
    PyObject *result = shortcuts ? first_result(shortcuts, arguments, values) : NULL;
    Py_XDECREF(shortcuts);
    Py_XDECREF(key);
    Py_XDECREF(values);
    Py_DECREF(kept);
    return or_none(result);
}

static PyMethodDef recall_method = {
    "recall", AS_METHOD(recall), METH_FASTCALL,
    "recall(task, x, extent, mode, axis, options, out): the first result that a shortcut in "
    "kept[type(x)][key] gives, or None."};

static PyMethodDef key_of_method = {
    "key_of", AS_METHOD(key_of), METH_FASTCALL,
    "key_of(task, x, extent, mode, axis, options, out): that key, or None."};

PyObject *bind_recall(PyObject *module, PyObject *arguments)
{
    /* This only checks the types. Both functions keep the whole tuple. */
    PyObject *kept;
    PyObject *rules;
    PyObject *value_options;
    if (!PyArg_ParseTuple(arguments, "O!O!O!", &PyDict_Type, &kept, &PyDict_Type, &rules,
                          &PyTuple_Type, &value_options))
        return NULL;
    return Py_BuildValue("NN", PyCFunction_NewEx(&recall_method, arguments, NULL),
                         PyCFunction_NewEx(&key_of_method, arguments, NULL));
}
