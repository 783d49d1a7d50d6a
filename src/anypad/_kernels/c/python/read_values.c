/* Reading a call's values: numbers, flat tuples of them, and arrays of the input's own kind. */
#include "read_values.h"

#include "../bytes.h"
#include "numbers.h"

typedef struct {
    Profile profile; /* It is first, so that a pointer to it also points to the whole. */
    Held held;
    char cells[]; /* of a tuple */
} HeldProfile;

void release_values(Values *values)
{
    if (values->fills.patterns && values->fills.patterns != values->room)
        PyMem_Free(values->fills.patterns);
    while (values->profiles) {
        HeldProfile *first = (HeldProfile *)values->profiles;
        values->profiles = first->profile.next;
        release_held(&first->held);
        PyMem_Free(first);
    }
}

/* Put a new profile at the head of the list. Returns NULL if memory is short. */
static HeldProfile *add_profile(Values *values, i64 slot, i64 cell_bytes)
{
    HeldProfile *added = PyMem_Malloc(sizeof *added + cell_bytes);
    if (!added)
        return NULL;
    hold_nothing(&added->held);
    added->profile.next = values->profiles;
    added->profile.slot = slot;
    added->profile.array = &added->held.array;
    values->profiles = &added->profile;
    return added;
}

static Status read_tuple(PyObject *tuple, const Request *request, HeldProfile *profile)
{
    const i64 count = length_of(tuple);
    for (i64 i = 0; i < count; i++) {
        PyObject *number = entry_of(tuple, i);
        char *cell = profile->cells + i * request->itemsize;
        if (!read_item(number, request, cell) || underflows(number, request))
            return DECLINED;
    }
    Array *array = &profile->held.array;
    array->first = profile->cells;
    array->rank = 1;
    array->shape[0] = count;
    array->strides[0] = request->itemsize;
    return done_if(measure(&profile->held, request->itemsize));
}

static Status read_profile(Call *call, PyObject *value, i64 slot)
{
    if (is_on_cuda(call->library)) /* Its kernel takes only single numbers. */
        return DECLINED;
    const Request *request = call->job.request;
    const i64 tuple_length = PyTuple_CheckExact(value) ? length_of(value) : 0;
    const bool is_array = tuple_length == 0;
    if (is_array && !request->checked) {
        if (Py_TYPE(value) != Py_TYPE(call->x))
            return DECLINED;
        const Status status = has_same_dtype(value, call->x);
        if (status != DONE)
            return status;
    }
    if (request->reports || request->task == ADJOINT ||
        !product_fits(tuple_length, request->itemsize))
        return DECLINED;
    HeldProfile *profile = add_profile(&call->job.values, slot, tuple_length * request->itemsize);
    if (!profile)
        return no_memory();
    if (is_array)
        return hold(call->library, value, &profile->held, request->itemsize, READ_ONLY);
    return read_tuple(value, request, profile);
}

/* Give each side that has a value a slot, and each slot its position among the call's values. Sides
 * that follow each other and have the same value share one. Returns how many slots there are. */
static i64 assign_slots(const Request *request, Slots *slots, i64 *positions)
{
    i64 count = 0;
    i64 last_position = NO_VALUE;
    for (int axis = 0; axis < request->rank; axis++) {
        for (int side = 0; side < SIDES; side++) {
            const i64 position = request->axis[axis].side[side].value;
            if (position == NO_VALUE) {
                slots->of[axis][side] = NO_SLOT;
                continue;
            }
            if (position != last_position) {
                positions[count] = position;
                last_position = position;
                count++;
            }
            slots->of[axis][side] = count - 1;
        }
    }
    return count;
}

/* Read one slot's value, and make its pattern. */
static Status read_slot(Call *call, i64 slot, i64 position)
{
    const Request *request = call->job.request;
    Values *values = &call->job.values;
    char *pattern = values->fills.patterns + slot * values->fills.bytes;
    if (position >= length_of(call->values))
        return DECLINED;
    PyObject *value = entry_of(call->values, position);
    if (!read_item(value, request, pattern)) {
        const Status status = read_profile(call, value, slot);
        if (status != DONE)
            return status;
        memcpy(pattern, values->profiles->array->first, request->itemsize);
    } else if (!request->checked && underflows(value, request)) {
        return DECLINED;
    }
    repeat_item(pattern, request->itemsize, values->fills.bytes);
    return DONE;
}

Status read_values(Call *call)
{
    const Request *request = call->job.request;
    Values *values = &call->job.values;
    Fills *fills = &values->fills;
    i64 positions[SIDES * MAX_RANK];
    fills->count = assign_slots(request, &values->slots, positions);
    if (fills->count == 0) {
        fills->bytes = request->itemsize;
        return DONE;
    }
    fills->bytes = rounded_up(PATTERN_BYTES, request->itemsize);
    if (request->task == ADJOINT && request->checked) /* It uses no value. */
        return DONE;
    const i64 needed = fills->count * fills->bytes;
    fills->patterns = needed <= (i64)sizeof values->room ? values->room : PyMem_Malloc(needed);
    if (!fills->patterns)
        return no_memory();
    for (i64 slot = 0; slot < fills->count; slot++) {
        const Status status = read_slot(call, slot, positions[slot]);
        if (status != DONE)
            return status;
    }
    return DONE;
}
