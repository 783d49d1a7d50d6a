/* Writing the outline of a call's arguments.
 *
 * As in `separate` of _engine/request.py, the values are taken out of the outline, and in the same
 * order. Only ordinary spellings have an outline here. Each `write_` function returns false for any
 * other.
 */
#include "outline.h"

#include "../bytes.h"

#define LONGEST_OUTLINE 1024 /* bytes */
#define DEEPEST_NESTING 2    /* of dicts, tuples and lists in one argument */

typedef enum { MODES, SETTINGS, VALUES } Contents; /* what an argument is made of */

/* Each part of an outline is one of these, a count of bytes, and those bytes. */
typedef enum {
    A_STRING,
    A_FLOAT,
    AN_INTEGER,
    A_NONE,
    A_VALUE,
    A_RULE,
    DICT_START,
    SEQUENCE_START,
    END,
    WITH_OUT,
    WITHOUT_OUT,
} Tag;

typedef struct {
    PyObject *rules;
    PyObject *values;
    i64 length;
    char text[LONGEST_OUTLINE];
} Outline;

INLINE bool write_tagged(Outline *outline, Tag tag, const void *bytes, i64 count)
{
    const char head[] = {(char)tag, (char)count};
    const i64 length = outline->length + (i64)sizeof head + count;
    if (count > UINT8_MAX || length > LONGEST_OUTLINE)
        return false;
    char *to = outline->text + outline->length;
    memcpy(to, head, sizeof head);
    if (count > 0)
        copy_bytes(to + sizeof head, bytes, count);
    outline->length = length;
    return true;
}

static bool write_tag(Outline *outline, Tag tag) { return write_tagged(outline, tag, "", 0); }

static bool write_setting(Outline *outline, PyObject *object)
{
    if (PyUnicode_CheckExact(object)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        if (!text) {
            PyErr_Clear();
            return false;
        }
        return write_tagged(outline, A_STRING, text, size);
    }
    if (PyFloat_CheckExact(object)) {
        const double real = PyFloat_AsDouble(object);
        return write_tagged(outline, A_FLOAT, &real, sizeof real);
    }
    if (PyLong_CheckExact(object)) {
        i64 whole;
        return read_integer(object, -LIMIT, LIMIT, &whole) &&
               write_tagged(outline, AN_INTEGER, &whole, sizeof whole);
    }
    return object == Py_None && write_tag(outline, A_NONE);
}

static bool take_value(Outline *outline, PyObject *value)
{
    return write_tag(outline, A_VALUE) && PyList_Append(outline->values, value) == 0;
}

static bool write_rule(Outline *outline, PyObject *rule)
{
    PyObject *kind = (PyObject *)Py_TYPE(rule);
    if (!Py_IS_TYPE(kind, &PyType_Type)) /* A metaclass could hash it with Python code. */
        return false;
    PyObject *names = PyDict_GetItem(outline->rules, kind);
    if (!names || !is_tuple(names) || !write_tagged(outline, A_RULE, &kind, sizeof kind))
        return false;
    for (Py_ssize_t index = 0; index < PyTuple_Size(names); index++) {
        PyObject *field = PyObject_GetAttr(rule, PyTuple_GetItem(names, index));
        if (!field)
            return false;
        const bool is_written =
            index == 0 ? take_value(outline, field) : write_setting(outline, field);
        Py_DECREF(field);
        if (!is_written)
            return false;
    }
    return true;
}

static bool is_number(PyObject *object)
{
    return PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyBool_Check(object) ||
           scalar_code(object) != 0;
}

static bool write_single(Outline *outline, PyObject *object, Contents contents)
{
    if (contents == VALUES)
        return is_number(object) && take_value(outline, object);
    if (contents == MODES && !PyUnicode_CheckExact(object))
        return write_rule(outline, object);
    return write_setting(outline, object);
}

static bool write_argument(Outline *outline, PyObject *object, Contents contents, int depth);

/* An entry is held while it is written, as allocating may run Python code that changes its list. */
static bool write_entry(Outline *outline, PyObject *entry, Contents contents, int depth)
{
    Py_INCREF(entry);
    const bool is_written = write_argument(outline, entry, contents, depth);
    Py_DECREF(entry);
    return is_written;
}

static bool write_dict(Outline *outline, PyObject *dict, Contents contents)
{
    if (!write_tag(outline, DICT_START))
        return false;
    Py_ssize_t position = 0;
    PyObject *key;
    PyObject *entry;
    while (PyDict_Next(dict, &position, &key, &entry)) {
        if (!PyLong_CheckExact(key) || !write_setting(outline, key))
            return false;
        if (!write_entry(outline, entry, contents, 1))
            return false;
    }
    return write_tag(outline, END);
}

static bool write_sequence(Outline *outline, PyObject *sequence, Contents contents, int depth)
{
    if (depth >= DEEPEST_NESTING || !write_tag(outline, SEQUENCE_START))
        return false;
    for (Py_ssize_t index = 0; index < length_of(sequence); index++)
        if (!write_entry(outline, entry_of(sequence, index), contents, depth + 1))
            return false;
    return write_tag(outline, END);
}

static bool write_argument(Outline *outline, PyObject *object, Contents contents, int depth)
{
    if (depth == 0 && PyDict_CheckExact(object))
        return write_dict(outline, object, contents);
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object))
        return write_sequence(outline, object, contents, depth);
    return write_single(outline, object, contents);
}

static bool write_options(Outline *outline, PyObject *options, PyObject *value_options)
{
    if (!PyDict_CheckExact(options))
        return false;
    Py_ssize_t position = 0;
    PyObject *name;
    PyObject *option;
    while (PyDict_Next(options, &position, &name, &option)) {
        if (!write_setting(outline, name))
            return false;
        const int has_values = PySequence_Contains(value_options, name);
        if (has_values < 0 || !write_argument(outline, option, has_values ? VALUES : SETTINGS, 0))
            return false;
    }
    return true;
}

static bool write_rank(Outline *outline, PyObject *array)
{
    PyObject *rank = PyObject_GetAttr(array, ndim_name);
    if (!rank)
        return false;
    const bool is_written = write_setting(outline, rank);
    Py_DECREF(rank);
    return is_written;
}

static bool write_call(Outline *outline, PyObject *const *arguments, PyObject *value_options)
{
    return write_rank(outline, arguments[ARRAY]) && write_setting(outline, arguments[TASK]) &&
           write_tag(outline, arguments[OUT] == Py_None ? WITHOUT_OUT : WITH_OUT) &&
           write_argument(outline, arguments[MODE], MODES, 0) &&
           write_argument(outline, arguments[AXIS], SETTINGS, 0) &&
           write_options(outline, arguments[OPTIONS], value_options);
}

PyObject *make_key(PyObject *const *arguments, PyObject *rules, PyObject *value_options,
                   PyObject **values)
{
    *values = PyList_New(1);
    if (!*values)
        return NULL;
    PyList_SetItem(*values, 0, PyLong_FromLong(0)); /* The first value is always the default. */
    Outline outline;
    outline.rules = rules;
    outline.values = *values;
    outline.length = 0;
    if (!write_call(&outline, arguments, value_options))
        return NULL;
    PyObject *text = PyBytes_FromStringAndSize(outline.text, outline.length);
    if (!text)
        return NULL;
    PyObject *dtype = PyObject_GetAttr(arguments[ARRAY], dtype_name);
    PyObject *key = dtype ? PyTuple_Pack(2, text, dtype) : NULL;
    Py_DECREF(text);
    Py_XDECREF(dtype);
    return key;
}
