/* One call that makes a batch: each item is padded or cropped straight into its own place.
 *
 * Every item is read and checked before the first is written. Python is asked once for the batch,
 * when the largest sizes are known.
 */
#ifndef ANYPAD_STACK_H
#define ANYPAD_STACK_H

#include "call.h"
#include "rows.h"

enum { AT_START, AT_END, ODD_CELL_AFTER, ODD_CELL_BEFORE }; /* where an item lies in its place */

typedef struct {
    Call *call;
    i64 count, placement;
    i64 *records; /* for each item: its address, its shape and its strides */
    i64 *listed;  /* the cells of items that are lists */
    Array place;  /* of the first item */
    i64 pitch;    /* from one place to the next */
    char *mask;
    i64 mask_bytes;        /* of one item */
    int one_fill;          /* Every border is one number, and a place is dense in C order. */
    Threads team;          /* that shares one item */
    volatile int troubled; /* Python must do the work again. */
} Stack;

static i64 *record_of(const Stack *stack, i64 index)
{
    return stack->records + index * (1 + 2 * stack->call->request->rank);
}

/* Record where each item lies. The tuple keeps them alive, and so their memory. */
static int read_items(Stack *stack, PyObject *x, PyObject *dtype, PyObject *items, i64 *largest)
{
    const Request *request = stack->call->request;
    const int rank = (int)request->rank;
    Held *held = &stack->call->given;
    memset(largest, 0, rank * sizeof *largest);
    for (i64 index = 0; index < stack->count; index++) {
        PyObject *item = PyTuple_GetItem(items, index);
        int status = Py_TYPE(item) == Py_TYPE(x) ? has_dtype(item, dtype) : DECLINED;
        if (status != DONE)
            return status;
        status = hold(stack->call->library, item, held, request->itemsize, 0);
        PyBuffer_Release(&held->view);
        if (status == FAILED || (status == DECLINED && !held->empty))
            return status;
        if (held->rank != rank)
            return DECLINED;
        i64 *record = record_of(stack, index);
        /* An empty item is all fill. It is never read, but its plan needs a cell to point at. */
        record[0] = (i64)(uintptr_t)(held->empty ? stack->call->values.patterns : held->array.first);
        for (int axis = 0; axis < rank; axis++) {
            record[1 + axis] = held->array.shape[axis];
            record[1 + rank + axis] = held->empty ? 0 : held->array.strides[axis];
            largest[axis] = larger(largest[axis], held->array.shape[axis]);
        }
    }
    return DONE;
}

/* The same for lists of plain ints, as tokenizers give. NumPy reads those five times as slowly. */
static int read_lists(Stack *stack, PyObject *items, i64 *longest)
{
    const Request *request = stack->call->request;
    i64 total = *longest = 0;
    for (i64 index = 0; index < stack->count; index++) {
        PyObject *item = PyTuple_GetItem(items, index);
        if (!PyList_CheckExact(item))
            return DECLINED;
        total += PyList_Size(item);
    }
    if (total == 0 || request->rank != 1 || request->itemsize != sizeof(i64))
        return DECLINED;
    i64 *cell = stack->listed = PyMem_Calloc(total, sizeof *cell);
    if (!cell)
        return PyErr_NoMemory(), FAILED;
    for (i64 index = 0; index < stack->count; index++) {
        PyObject *item = PyTuple_GetItem(items, index);
        i64 *record = record_of(stack, index), length = PyList_Size(item);
        record[0] = (i64)(uintptr_t)(length ? cell : stack->listed);
        record[1] = length, record[2] = length > 1 ? sizeof *cell : 0;
        *longest = larger(*longest, length);
        for (i64 i = 0; i < length; i++) {
            PyObject *number = PyList_GetItem(item, i);
            int is_unfit = !PyLong_CheckExact(number);
            if (!is_unfit)
                *cell++ = PyLong_AsLongLongAndOverflow(number, &is_unfit);
            if (is_unfit)
                return DECLINED;
        }
    }
    return DONE;
}

/* The part of an item that is kept, and its extent. Returns 0 if it is empty. */
static int place_item(const Stack *stack, i64 index, Array *item, Extent *e)
{
    const Request *request = stack->call->request;
    const i64 *record = record_of(stack, index), placement = stack->placement;
    int has_cells = 1;
    item->first = (char *)(uintptr_t)record[0], item->low = 0, item->high = request->itemsize;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 length = stack->place.shape[axis], total = length - record[1 + axis];
        const i64 size = smaller(record[1 + axis], length), stride = record[1 + request->rank + axis];
        const i64 before = placement == AT_START ? 0
                           : placement == AT_END ? total
                           : placement == ODD_CELL_AFTER ? total / 2
                                                         : total - total / 2;
        item->first -= smaller(before, 0) * stride;
        item->shape[axis] = e->size[axis] = size, item->strides[axis] = stride;
        *(stride < 0 ? &item->low : &item->high) += (size - 1) * stride;
        e->start[axis] = -larger(before, 0), e->stop[axis] = e->start[axis] + length;
        has_cells &= size > 0;
    }
    return has_cells;
}

/* Whether no value varies along an axis that may change, where it could be cropped. */
static int fits_every_item(const Call *call)
{
    for (const Profile *profile = call->values.profiles; profile; profile = profile->next)
        for (i64 k = profile->held.rank - 1, axis = call->request->rank - 1; k >= 0; k--, axis--)
            if (axis < 0 || (call->request->axis[axis].row >= 0 && profile->held.array.shape[k] != 1))
                return 0;
    return 1;
}

/* Whether the items can be written with no plan. If so, give even an axis of one cell its pitch. */
static int has_one_fill(Stack *stack)
{
    const Request *request = stack->call->request;
    const Values *values = &stack->call->values;
    Array *place = &stack->place;
    for (i64 axis = request->rank - 1, pitch = request->itemsize; axis >= 0; axis--) {
        const Side *side = request->axis[axis].side;
        if ((place->shape[axis] > 1 && place->strides[axis] != pitch) ||
            (request->axis[axis].row >= 0 && (side[0].kind != FILLED || side[1].kind != FILLED)))
            return 0;
        place->strides[axis] = pitch, pitch *= place->shape[axis];
    }
    return values->count == 1 && !values->profiles && !request->bare_pair;
}

/* Check each item, and choose between one pass and borders that are written in place. */
static int check_items(Stack *stack)
{
    Call *call = stack->call;
    const Request *request = call->request;
    const int rank = (int)request->rank;
    sort_axes(&stack->place, rank, call->frame.order);
    int in_place = !is_dense(&stack->place, rank, request->itemsize, call->frame.order), full = 1;
    call->in_place = 0, stack->one_fill = has_one_fill(stack);
    for (i64 index = 0; index < stack->count; index++) {
        for (int axis = 0; axis < rank; axis++)
            if (request->axis[axis].row < 0 &&
                record_of(stack, index)[1 + axis] != stack->place.shape[axis])
                return DECLINED;
        Array *item = &call->given.array;
        const int has_cells = place_item(stack, index, item, &call->extent);
        if (!(stack->one_fill || (check_extent(request, &call->extent) && fit_values(call))) ||
            (has_cells && !are_apart(item, &call->made.array)))
            return DECLINED;
        in_place |= call->in_place, full &= has_cells;
    }
    call->in_place = in_place;
    return (full || !in_place) && fits_every_item(call) && make_frame(call, &call->made.array, NULL);
}

static void write_items(void *context, i64 start, i64 stop)
{
    Stack *stack = context;
    const int is_alone = stop - start == stack->count;
    Call *call = is_alone ? stack->call : malloc(sizeof *call); /* Each thread plans on its own. */
    if (!call) {
        stack->troubled = 1;
        return;
    }
    if (!is_alone)
        *call = *stack->call;
    Array place = stack->place, *item = &call->given.array;
    call->frame.extent = &call->extent, call->frame.padded = &place, call->frame.input = item;
    ItemRows rows = {&call->values, item, &call->extent, place.strides, 0};
    const int by_rows = stack->one_fill && stack->team.count == 1;
    for (i64 index = start; index < stop; index++) {
        const int has_cells = place_item(stack, index, item, &call->extent);
        place.first = stack->place.first + index * stack->pitch;
        if (by_rows && has_cells && find_rows(&rows, (int)call->request->rank))
            write_with_fill(&rows, 0, place.first, item->first);
        else if (!(call->in_place || plan_one_pass(call, item)) ||
                 !execute(call, &place, item, stack->team))
            stack->troubled = 1;
        char *mask = stack->mask ? stack->mask + index * stack->mask_bytes : NULL;
        if (mask && has_cells)
            mark_cells(call->request, &call->extent, 0, mask, stack->mask_bytes);
        else if (mask)
            memset(mask, 0, stack->mask_bytes);
    }
    if (!is_alone)
        free(call);
}

/* Hold the batch, which may have any strides that nest, and its dense mask if there is one. */
static int hold_batch(Stack *stack, PyObject *batch, PyObject *mask)
{
    Call *call = stack->call;
    const Request *request = call->request;
    const Array *whole = &call->made.array, *flags = &call->given.array;
    const int rank = (int)request->rank;
    int order[MAX_RANK], status = hold(call->library, batch, &call->made, request->itemsize, 1);
    if (status != DONE)
        return status;
    sort_axes(whole, (int)call->made.rank, order);
    if (call->made.rank != rank + 1 || whole->shape[0] != stack->count ||
        !is_nested(whole, rank + 1, request->itemsize, order))
        return DECLINED;
    stack->place.first = whole->first, stack->pitch = whole->strides[0], stack->mask_bytes = 1;
    for (int axis = 0; axis < rank; axis++) {
        stack->place.shape[axis] = whole->shape[axis + 1];
        stack->place.strides[axis] = whole->strides[axis + 1];
        stack->mask_bytes *= request->axis[axis].row < 0 ? 1 : whole->shape[axis + 1];
    }
    if (mask == Py_None || (status = hold(call->library, mask, &call->given, 1, 1)) != DONE)
        return status;
    stack->mask = flags->first;
    return flags->low == 0 && flags->high == stack->count * stack->mask_bytes;
}

static int launch_stack(Stack *stack)
{
    Call *call = stack->call;
    i64 bytes = call->request->itemsize;
    for (int axis = 0; axis < call->made.rank; axis++)
        bytes *= call->made.array.shape[axis];
    const Threads alone = {1, NULL};
    Threads team;
    int streams;
    if (!find_team(call, bytes, bytes, &team, &streams))
        return FAILED;
    call->plan.streams = streams;
    const int by_items = team.count > 1 && stack->count >= team.count;
    stack->team = by_items ? alone : team;
    PyThreadState *state = bytes > KEEPS_GIL ? PyEval_SaveThread() : NULL;
    if (by_items)
        share(write_items, stack, stack->count, team);
    else
        write_items(stack, 0, stack->count);
    if (state)
        PyEval_RestoreThread(state);
    return !stack->troubled;
}

static int fill_stack(Stack *stack, PyObject *x, PyObject *items, PyObject *destination,
                      PyObject **result)
{
    i64 largest[MAX_RANK];
    PyObject *dtype = PyObject_GetAttr(x, names.dtype);
    if (!dtype)
        return FAILED;
    const int are_lists = PyList_CheckExact(entry_of(items, 0));
    int status = are_lists ? read_lists(stack, items, largest)
                           : read_items(stack, x, dtype, items, largest);
    Py_DECREF(dtype);
    if (status != DONE)
        return status;
    PyObject *sizes = tuple_of(largest, stack->call->request->rank);
    *result = sizes ? PyObject_CallFunctionObjArgs(destination, sizes, NULL) : NULL;
    Py_XDECREF(sizes);
    if (!*result)
        return FAILED;
    if (!PyTuple_Check(*result) || length_of(*result) != 2)
        return DECLINED;
    status = hold_batch(stack, entry_of(*result, 0), entry_of(*result, 1));
    if (status == DONE)
        status = check_items(stack);
    return status == DONE ? launch_stack(stack) : status;
}

/* The extent is (items, placement, destination), and x is an array like the items.
 * `destination(largest)` gives None, or the result: the batch, and its mask or None. */
static int run_stack(Call *call, PyObject *x, PyObject *extent, PyObject *given, PyObject **result)
{
    const Request *request = call->request;
    Stack stack;
    stack.call = call, stack.listed = NULL, stack.mask = NULL, stack.troubled = 0;
    if (*result || request->rank == 0 || request->reports || !PyTuple_Check(extent) ||
        length_of(extent) != 3 || !PyTuple_CheckExact(entry_of(extent, 0)) ||
        length_of(entry_of(extent, 0)) == 0 ||
        !read_integer(entry_of(extent, 1), AT_START, ODD_CELL_BEFORE, &stack.placement))
        return DECLINED;
    int status = read_values(request, call->library, x, given, &call->values);
    if (status != DONE)
        return status;
    stack.count = length_of(entry_of(extent, 0));
    if (!(stack.records = PyMem_Calloc(stack.count, (1 + 2 * request->rank) * sizeof(i64))))
        return PyErr_NoMemory(), FAILED;
    status = fill_stack(&stack, x, entry_of(extent, 0), entry_of(extent, 2), result);
    PyMem_Free(stack.records);
    PyMem_Free(stack.listed);
    return status;
}

#endif
