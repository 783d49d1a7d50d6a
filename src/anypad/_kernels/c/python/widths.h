/* Reading a call's widths or bounds, and reporting them. */
#ifndef ANYPAD_WIDTHS_H
#define ANYPAD_WIDTHS_H

#include "objects.h"

#include "../array.h"
#include "../extent.h"

/* Read one number, a pair, a row for each axis, a dict or a sizing. `array` is the one that the
 * call was given. Returns false for any other spelling. */
bool read_extent(PyObject *given, const Request *request, const Array *array, Extent *extent);

/* A new {axis: (before, after)} for the padded axes in ascending order, or NULL with an error. */
PyObject *widths_by_axis(const Extent *extent, i64 rank);

#endif
