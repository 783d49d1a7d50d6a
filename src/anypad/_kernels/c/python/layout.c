/* Telling packing.py the layout of a request, from the lists in request.h. */
#include "module.h"

#include "../request.h"

#define COUNT_OF(array) ((Py_ssize_t)(sizeof(array) / sizeof((array)[0])))

typedef struct {
    const char *name;
    const char *type;
    int bytes;
} Field;

#define DESCRIBE_FIELD(type, name) {#name, #type, sizeof(type)},

static const Field term_fields[] = {TERM_FIELDS(DESCRIBE_FIELD)};
static const Field cycle_fields[] = {CYCLE_FIELDS(DESCRIBE_FIELD)};
static const Field step_fields[] = {STEP_FIELDS(DESCRIBE_FIELD)};
static const Field formula_fields[] = {FORMULA_FIELDS(DESCRIBE_FIELD)};
static const Field side_fields[] = {SIDE_FIELDS(DESCRIBE_FIELD)};
static const Field axis_fields[] = {AXIS_FIELDS(DESCRIBE_FIELD)};
static const Field request_fields[] = {REQUEST_FIELDS(DESCRIBE_FIELD)};

static const struct {
    const char *name;
    const Field *fields;
    Py_ssize_t count;
} records[] = {
    {"Term", term_fields, COUNT_OF(term_fields)},
    {"Cycle", cycle_fields, COUNT_OF(cycle_fields)},
    {"Step", step_fields, COUNT_OF(step_fields)},
    {"Formula", formula_fields, COUNT_OF(formula_fields)},
    {"Side", side_fields, COUNT_OF(side_fields)},
    {"Axis", axis_fields, COUNT_OF(axis_fields)},
    {"Request", request_fields, COUNT_OF(request_fields)},
};

#define DESCRIBE_CONSTANT(name) {#name, name},

static const struct {
    const char *name;
    int number;
} constants[] = {
    TASKS(DESCRIBE_CONSTANT)
    FORMATS(DESCRIBE_CONSTANT)
    STORAGES(DESCRIBE_CONSTANT)
    BORDER_KINDS(DESCRIBE_CONSTANT)
    REDUCTIONS(DESCRIBE_CONSTANT)
    OPERATIONS(DESCRIBE_CONSTANT)
    DESCRIBE_CONSTANT(NO_VALUE)
    DESCRIBE_CONSTANT(NO_ROW)
    DESCRIBE_CONSTANT(MAX_RANK)
};

/* Put a new reference in a dict, and release it. Returns false with an error set if that fails, or
 * if the reference is NULL. */
static bool put(PyObject *dict, const char *name, PyObject *value)
{
    const bool is_put = value && PyDict_SetItemString(dict, name, value) == 0;
    Py_XDECREF(value);
    return is_put;
}

static PyObject *describe_fields(const Field *fields, Py_ssize_t count)
{
    PyObject *described = PyDict_New();
    if (!described)
        return NULL;
    for (const Field *field = fields; field < fields + count; field++) {
        if (!put(described, field->name, Py_BuildValue("si", field->type, field->bytes))) {
            Py_DECREF(described);
            return NULL;
        }
    }
    return described;
}

static bool put_records(PyObject *dict)
{
    for (Py_ssize_t k = 0; k < COUNT_OF(records); k++)
        if (!put(dict, records[k].name, describe_fields(records[k].fields, records[k].count)))
            return false;
    return true;
}

static bool put_constants(PyObject *dict)
{
    for (Py_ssize_t k = 0; k < COUNT_OF(constants); k++)
        if (!put(dict, constants[k].name, PyLong_FromLong(constants[k].number)))
            return false;
    return true;
}

PyObject *request_layout(PyObject *module, PyObject *unused)
{
    PyObject *by_record = PyDict_New();
    PyObject *by_constant = by_record ? PyDict_New() : NULL;
    PyObject *both = NULL;
    if (by_constant && put_records(by_record) && put_constants(by_constant))
        both = PyTuple_Pack(2, by_record, by_constant);
    Py_XDECREF(by_record);
    Py_XDECREF(by_constant);
    return both;
}
