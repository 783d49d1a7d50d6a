/* Reading a call's values: numbers, flat tuples of them, and arrays of the input's own kind. */
#ifndef ANYPAD_VALUES_H
#define ANYPAD_VALUES_H

#include "arrays.h"
#include "borders.h"

#define PATTERN 256 /* bytes of each single item that are made ready beforehand */

/* A value of several cells. Those of a tuple are stored after it. */
typedef struct Profile {
    struct Profile *next;
    i64 slot;
    Held held;
    i64 strides[MAX_RANK]; /* lined up with the input's axes */
    char cells[];
} Profile;

/* Each side that has a value has a slot. Slots ascend with the axes. */
typedef struct {
    i64 slots[MAX_RANK][2], count;
    i64 bytes;      /* of one pattern */
    char *patterns; /* for each slot that is a single item, that item repeated */
    Profile *profiles;
    char room[4 * PATTERN]; /* for the patterns, if they are few */
} Values;

static void release_values(Values *values)
{
    if (values->patterns != values->room)
        PyMem_Free(values->patterns);
    for (Profile *next, *profile = values->profiles; profile; profile = next) {
        next = profile->next;
        PyBuffer_Release(&profile->held.view);
        PyMem_Free(profile);
    }
}

static int read_profile(const Request *request, const Library *library, PyObject *x,
                        PyObject *value, Values *values, i64 slot)
{
    const i64 item = request->itemsize, count = PyTuple_CheckExact(value) ? length_of(value) : 0;
    const int status = count || request->checked     ? DONE
                       : Py_TYPE(value) == Py_TYPE(x) ? has_same_dtype(value, x)
                                                      : DECLINED;
    if (status != DONE || request->reports || request->task == ADJOINT || !fits(count, item))
        return status == FAILED ? FAILED : DECLINED;
    Profile *profile = PyMem_Malloc(sizeof *profile + count * item);
    if (!profile)
        return PyErr_NoMemory(), FAILED;
    Held *held = &profile->held;
    profile->next = values->profiles, profile->slot = slot, held->view.obj = NULL;
    values->profiles = profile;
    if (!count)
        return hold(library, value, held, item, 0);
    for (i64 i = 0; i < count; i++)
        if (!read_fill(entry_of(value, i), request, profile->cells + i * item))
            return DECLINED;
    held->rank = 1, held->array.first = profile->cells;
    held->array.shape[0] = count, held->array.strides[0] = item;
    return measure(held, item);
}

/* Read the value of every side, whatever its width, as Python checks them all. */
static int read_values(const Request *request, const Library *library, PyObject *x,
                       PyObject *given, Values *values)
{
    i64 positions[2 * MAX_RANK], count = 0;
    for (int k = 0; k < 2 * request->rank; k++) {
        const i64 position = request->axis[k / 2].side[k % 2].value;
        if (position >= 0 && (count == 0 || positions[count - 1] != position))
            positions[count++] = position;
        values->slots[k / 2][k % 2] = position < 0 ? -1 : count - 1;
    }
    const i64 item = request->itemsize;
    values->count = count, values->bytes = count ? (PATTERN + item - 1) / item * item : item;
    if (count == 0 || (request->task == ADJOINT && request->checked))
        return DONE;
    const i64 needed = count * values->bytes;
    values->patterns = needed <= (i64)sizeof values->room ? values->room : PyMem_Malloc(needed);
    if (!values->patterns)
        return PyErr_NoMemory(), FAILED;
    for (i64 slot = 0; slot < count; slot++) {
        char *pattern = values->patterns + slot * values->bytes;
        if (positions[slot] >= length_of(given))
            return DECLINED;
        PyObject *value = entry_of(given, positions[slot]);
        if (!read_fill(value, request, pattern)) {
            const int status = read_profile(request, library, x, value, values, slot);
            if (status != DONE)
                return status;
            memcpy(pattern, values->profiles->held.array.first, item);
        }
        copy_cells(pattern + item, pattern, values->bytes / item - 1, 0, item);
    }
    return DONE;
}

/* Line a profile up with the face of a padded axis. Returns 0 unless it broadcasts against that,
 * or has the padded size of an earlier axis. */
static int line_up(Profile *profile, const Request *request, const Extent *e, int padded_axis,
                   Value *value)
{
    const Array *array = &profile->held.array;
    const i64 missing = request->rank - profile->held.rank;
    Value found = {array->first, profile->strides, 0};
    for (int axis = 0; axis < request->rank && missing >= 0; axis++) {
        const i64 size = axis < missing ? 1 : array->shape[axis - missing];
        profile->strides[axis] = size == 1 ? 0 : array->strides[axis - missing];
        if (size == 1 || (size == e->size[axis] && axis != padded_axis))
            continue;
        const int covers = e->start[axis] <= 0 && e->stop[axis] >= e->size[axis];
        if (axis >= padded_axis || !covers || size != e->stop[axis] - e->start[axis])
            return 0;
        found.first -= e->start[axis] * profile->strides[axis];
        found.padded |= (uint64_t)1 << axis;
    }
    if (array->high - array->low > request->itemsize)
        *value = found;
    return missing >= 0;
}

/* Find the value of one border. Returns 0 if it does not fit. */
static int find_value(const Values *values, const Request *request, const Extent *e, int axis,
                      int side, Value *value)
{
    const i64 slot = values->slots[axis][side];
    *value = (Value){slot < 0 || !values->patterns ? NULL : values->patterns + slot * values->bytes};
    for (Profile *profile = values->profiles; profile; profile = profile->next)
        if (profile->slot == slot && !line_up(profile, request, e, axis, value))
            return 0;
    return 1;
}

#endif
