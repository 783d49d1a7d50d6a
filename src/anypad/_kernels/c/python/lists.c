/* Reading a list as int64 or float64, and then narrowing those where they lie. */
#include "lists.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "numbers.h"

bool can_hold_lists(const Request *request)
{
    const i64 itemsize = request->itemsize;
    if (request->bits != CHAR_BIT * itemsize)
        return false;
    if (request->format == FLOATING)
        return itemsize == sizeof(float) || itemsize == sizeof(double);
    const bool is_word = itemsize == 1 || itemsize == 2 || itemsize == 4 || itemsize == 8;
    return is_word && (request->format == SIGNED || request->format == UNSIGNED);
}

/* Copy a list of plain ints that lie from `low` to `high`. */
static bool read_ints(PyObject *list, i64 length, i64 low, i64 high, i64 *cells)
{
    for (i64 i = 0; i < length; i++) {
        PyObject *number = PyList_GetItem(list, i);
        if (!PyLong_CheckExact(number))
            return false;
        int overflow;
        cells[i] = PyLong_AsLongLongAndOverflow(number, &overflow);
        if (overflow || !within(cells[i], low, high))
            return false;
    }
    return true;
}

/* Copy a list of plain floats, among which may be ints that a double holds exactly. No finite one
 * may be beyond `largest`. */
static bool read_floats(PyObject *list, i64 length, double largest, i64 *cells)
{
    for (i64 i = 0; i < length; i++) {
        PyObject *number = PyList_GetItem(list, i);
        double real;
        i64 whole;
        if (PyFloat_CheckExact(number))
            real = PyFloat_AsDouble(number);
        else if (PyLong_CheckExact(number) &&
                 read_integer(number, -LARGEST_EXACT, LARGEST_EXACT, &whole))
            real = (double)whole;
        else
            return false;
        if (fabs(real) > largest && isfinite(real))
            return false;
        memcpy(&cells[i], &real, sizeof real);
    }
    return true;
}

#define NARROW(Wide, Narrow)                                  \
    for (i64 i = 0; i < length; i++) {                        \
        Wide wide;                                            \
        memcpy(&wide, cells + i * sizeof wide, sizeof wide);  \
        const Narrow item = (Narrow)wide;                     \
        memcpy(cells + i * sizeof item, &item, sizeof item);  \
    }

static void narrow(char *cells, i64 length, const Request *request)
{
    if (request->format == FLOATING) {
        NARROW(double, float)
    } else if (request->itemsize == sizeof(uint32_t)) {
        NARROW(i64, uint32_t)
    } else if (request->itemsize == sizeof(uint16_t)) {
        NARROW(i64, uint16_t)
    } else {
        NARROW(i64, uint8_t)
    }
}

bool read_list(PyObject *list, i64 length, const Request *request, i64 *room)
{
    const bool is_narrow = request->itemsize < (i64)sizeof *room;
    if (request->format == FLOATING) {
        if (!read_floats(list, length, is_narrow ? FLT_MAX : DBL_MAX, room))
            return false;
    } else {
        i64 low, high;
        find_range(request, &low, &high);
        if (!read_ints(list, length, low, high, room))
            return false;
    }
    if (is_narrow)
        narrow((char *)room, length, request);
    return true;
}
