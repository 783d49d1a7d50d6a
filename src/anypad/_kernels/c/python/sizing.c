/* The grammar of sizes and multiples, and of the words that place an array. */
#include "sizing.h"

enum { MARK, SIZE, MULTIPLE, SIDE, ODD, LARGER, CROP_SIDE, MAX_SIZE, BUCKETS, SIZING_ENTRIES };

bool is_sizing(PyObject *object)
{
    return PyTuple_CheckExact(object) && Py_SIZE(object) == SIZING_ENTRIES &&
           entry_of(object, MARK) == sizing_mark;
}

/* One row's part of an argument that is the same for all rows, or has an entry for each. NULL if it
 * has another length. */
static PyObject *for_row(PyObject *given, i64 row, i64 count)
{
    const Py_ssize_t length = length_of(given);
    if (length == NO_LENGTH)
        return given;
    return length == count ? entry_of(given, row) : NULL;
}

static bool read_number(PyObject *given, i64 least, i64 if_none, i64 *number)
{
    *number = if_none;
    return given == Py_None || (given && read_integer(given, least, LIMIT / 2, number));
}

/* Store one row's buckets after the `*stored` others. */
static bool read_buckets(PyObject *given, i64 count, Fit *fit, i64 row, i64 *stored)
{
    const bool is_nested = length_of(given) > 0 && (entry_of(given, 0) == Py_None ||
                                                    length_of(entry_of(given, 0)) != NO_LENGTH);
    PyObject *sizes = is_nested ? for_row(given, row, count) : given;
    AxisFit *own = &fit->row[row];
    own->buckets = fit->buckets + *stored;
    own->bucket_count = 0;
    if (sizes == Py_None)
        return true;
    if (!sizes || !within(length_of(sizes), 1, MOST_BUCKETS - *stored))
        return false;
    own->bucket_count = length_of(sizes);
    for (i64 k = 0; k < own->bucket_count; k++)
        if (!read_integer(entry_of(sizes, k), 0, LIMIT / 2, &fit->buckets[*stored + k]))
            return false;
    *stored += own->bucket_count;
    return true;
}

static bool read_placement(PyObject *side, PyObject *odd, Placement *placement)
{
    const bool odd_is_after = is_text(odd, "after");
    if (!side || (!odd_is_after && !is_text(odd, "before")))
        return false;
    if (is_text(side, "after"))
        *placement = AT_START;
    else if (is_text(side, "before"))
        *placement = AT_END;
    else if (is_text(side, "both"))
        *placement = odd_is_after ? ODD_CELL_AFTER : ODD_CELL_BEFORE;
    else
        return false;
    return true;
}

static bool read_if_larger(PyObject *word, IfLarger *if_larger)
{
    if (is_text(word, "raise"))
        *if_larger = REFUSE;
    else if (is_text(word, "keep"))
        *if_larger = KEEP;
    else if (is_text(word, "crop"))
        *if_larger = CROP;
    else
        return false;
    return true;
}

static bool read_row(PyObject *sizing, i64 row, i64 count, AxisFit *own)
{
    PyObject *odd = entry_of(sizing, ODD);
    if (!read_placement(for_row(entry_of(sizing, SIDE), row, count), odd, &own->if_padded))
        return false;
    PyObject *crop_side = entry_of(sizing, CROP_SIDE);
    own->if_cropped = own->if_padded;
    if (crop_side != Py_None &&
        !read_placement(for_row(crop_side, row, count), odd, &own->if_cropped))
        return false;
    return read_number(for_row(entry_of(sizing, SIZE), row, count), 0, NO_GOAL, &own->goal) &&
           read_number(for_row(entry_of(sizing, MULTIPLE), row, count), 1, 1, &own->step) &&
           read_number(for_row(entry_of(sizing, MAX_SIZE), row, count), 0, INT64_MAX, &own->limit);
}

bool read_fit(PyObject *sizing, const Request *request, Fit *fit)
{
    const i64 count = request->row_count;
    if (count == 0 || !is_sizing(sizing))
        return false;
    i64 stored = 0;
    for (i64 row = 0; row < count; row++)
        if (!read_row(sizing, row, count, &fit->row[row]) ||
            !read_buckets(entry_of(sizing, BUCKETS), count, fit, row, &stored))
            return false;
    return read_if_larger(entry_of(sizing, LARGER), &fit->if_larger);
}
