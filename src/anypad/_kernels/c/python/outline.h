/* The key of a call: an outline of its arguments, from which the values are taken out. */
#ifndef ANYPAD_OUTLINE_H
#define ANYPAD_OUTLINE_H

#include "objects.h"

/* The arguments of `recall` and `key_of`. */
enum { TASK, ARRAY, EXTENT, MODE, AXIS, OPTIONS, OUT, ARGUMENT_COUNT };

/* A call's key, or NULL for an unusual spelling, with an error set only if it failed.
 *
 * `rules` has, for each built-in rule's class, the names of its value and then of its settings.
 * `value_options` are the names of the options that are values. `*values` is set to a new list of
 * the call's values, or NULL, which the caller releases. */
PyObject *make_key(PyObject *const *arguments, PyObject *rules, PyObject *value_options,
                   PyObject **values);

#endif
