/* The grammar of sizes and multiples, and of the words that place an array. */
#include "sizing.h"

enum { MARK, SIZE, MULTIPLE, SIDE, ODD, LARGER, SIZING_ENTRIES };

bool is_sizing(PyObject *object)
{
    return PyTuple_CheckExact(object) && Py_SIZE(object) == SIZING_ENTRIES &&
           entry_of(object, MARK) == sizing_mark;
}

/* Read None, one number for all rows, or one for each. */
static bool read_numbers(PyObject *given, i64 count, i64 least, i64 if_none, i64 *numbers)
{
    const bool is_listed = length_of(given) != NO_LENGTH;
    if (is_listed && length_of(given) != count)
        return false;
    for (Py_ssize_t row = 0; row < count; row++) {
        numbers[row] = if_none;
        PyObject *number = is_listed ? entry_of(given, row) : given;
        if (given != Py_None && !read_integer(number, least, LIMIT / 2, &numbers[row]))
            return false;
    }
    return true;
}

static bool read_placement(PyObject *side, PyObject *odd, Placement *placement)
{
    const bool odd_is_after = is_text(odd, "after");
    if (!odd_is_after && !is_text(odd, "before"))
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

bool read_fit(PyObject *sizing, const Request *request, Fit *fit)
{
    const i64 rows = request->row_count;
    return rows > 0 && is_sizing(sizing) &&
           read_numbers(entry_of(sizing, SIZE), rows, 0, NO_GOAL, fit->goals) &&
           read_numbers(entry_of(sizing, MULTIPLE), rows, 1, 1, fit->steps) &&
           read_placement(entry_of(sizing, SIDE), entry_of(sizing, ODD), &fit->placement) &&
           read_if_larger(entry_of(sizing, LARGER), &fit->if_larger);
}
