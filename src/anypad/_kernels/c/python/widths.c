/* The grammar of widths and bounds, in its ordinary spellings. */
#include "widths.h"

#include "sizing.h"

/* Read a number, a pair, or a sequence of one number. Bounds must be a pair. */
static bool read_pair(PyObject *row, bool are_bounds, i64 *pair)
{
    const Py_ssize_t count = length_of(row);
    if (count == SIDES) {
        const i64 least = are_bounds ? -FARTHEST : 0;
        return read_integer(entry_of(row, BEFORE), least, FARTHEST, &pair[BEFORE]) &&
               read_integer(entry_of(row, AFTER), least, FARTHEST, &pair[AFTER]);
    }
    if (are_bounds || (count != 1 && count != NO_LENGTH))
        return false;
    if (!read_integer(count == 1 ? entry_of(row, 0) : row, 0, FARTHEST, &pair[BEFORE]))
        return false;
    pair[AFTER] = pair[BEFORE];
    return true;
}

/* Apply one row to an axis, whose size is still that of the array given. */
static bool read_row(PyObject *row, i64 task, Extent *extent, int axis)
{
    i64 pair[SIDES];
    if (!read_pair(row, task == WINDOW, pair))
        return false;
    if (task == WINDOW) {
        extent->start[axis] = pair[BEFORE];
        extent->stop[axis] = pair[AFTER];
        return true;
    }
    if (task == ADJOINT || task == HALO || task == UNPAD) /* These are given the padded array. */
        extent->size[axis] -= pair[BEFORE] + pair[AFTER];
    extent->start[axis] = -pair[BEFORE];
    extent->stop[axis] = extent->size[axis] + pair[AFTER];
    return true;
}

static bool read_keyed_rows(PyObject *rows, const Request *request, Extent *extent)
{
    AxisSet named = 0;
    Py_ssize_t position = 0;
    PyObject *key;
    PyObject *row;
    while (PyDict_Next(rows, &position, &key, &row)) {
        i64 number;
        if (!read_integer(key, -request->rank, request->rank - 1, &number))
            return false;
        const int axis = (int)(number < 0 ? number + request->rank : number);
        if (has_axis(named, axis) || request->axis[axis].row == NO_ROW)
            return false;
        if (!read_row(row, request->task, extent, axis))
            return false;
        named |= only_axis(axis);
    }
    return true;
}

/* Read a row for each axis, or one for them all. */
static bool read_listed_rows(PyObject *given, const Request *request, Extent *extent)
{
    const Py_ssize_t count = length_of(given);
    const bool is_nested = count > 0 && length_of(entry_of(given, 0)) != NO_LENGTH;
    if (request->row_count == 0)
        return false;
    if (is_nested && count != 1 && count != request->row_count)
        return false;
    if (!is_nested && count == SIDES && request->pair_unclear)
        return false;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 index = request->axis[axis].row;
        if (index == NO_ROW)
            continue;
        PyObject *row = given;
        if (is_nested)
            row = entry_of(given, count == 1 ? 0 : index);
        if (!read_row(row, request->task, extent, axis))
            return false;
    }
    return true;
}

static bool read_fitted_rows(PyObject *sizing, const Request *request, Extent *extent)
{
    Fit fit;
    if (request->task != PAD || !read_fit(sizing, request, &fit))
        return false;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 size = extent->size[axis];
        const i64 target = target_size(&fit, &request->axis[axis], size);
        if (target == TOO_LONG || (request->reports && target < size))
            return false;
        extent->start[axis] = -cells_before(&fit, &request->axis[axis], target - size);
        extent->stop[axis] = extent->start[axis] + target;
    }
    return true;
}

bool read_extent(PyObject *given, const Request *request, const Array *array, Extent *extent)
{
    for (int axis = 0; axis < request->rank; axis++) {
        extent->size[axis] = array->shape[axis];
        extent->start[axis] = 0;
        extent->stop[axis] = array->shape[axis];
    }
    if (PyDict_CheckExact(given))
        return read_keyed_rows(given, request, extent);
    if (is_sizing(given))
        return read_fitted_rows(given, request, extent);
    return read_listed_rows(given, request, extent);
}

/* Returns false with an error set if it fails. */
static bool add_widths(PyObject *widths, int axis, const i64 *sides)
{
    PyObject *key = PyLong_FromLong(axis);
    PyObject *pair = key ? tuple_of(sides, SIDES) : NULL;
    const bool is_added = pair && PyDict_SetItem(widths, key, pair) == 0;
    Py_XDECREF(key);
    Py_XDECREF(pair);
    return is_added;
}

PyObject *widths_by_axis(const Extent *extent, i64 rank)
{
    PyObject *widths = PyDict_New();
    if (!widths)
        return NULL;
    for (int axis = 0; axis < rank; axis++) {
        const i64 sides[SIDES] = {width_of(extent, axis, BEFORE), width_of(extent, axis, AFTER)};
        if (sides[BEFORE] == 0 && sides[AFTER] == 0)
            continue;
        if (!add_widths(widths, axis, sides)) {
            Py_DECREF(widths);
            return NULL;
        }
    }
    return widths;
}
