/* One call that makes a batch: read every item, allocate the batch, and fill it.
 *
 * Its extent is `(items, sizing, with_mask)`, and x is an array like the items. Its result is the
 * batch, or with a mask, a tuple of the two.
 */
#include "call.h"

#include "../batch.h"
#include "lists.h"
#include "read_values.h"
#include "sizing.h"

enum { ITEMS, SIZING, WITH_MASK, EXTENT_ENTRIES };

typedef struct {
    Call *call;
    PyObject *items;
    Batch batch;
    Fit fit;
    PyObject *mask;        /* an owned reference, or NULL */
    i64 *listed_cells;     /* room for the items that are lists */
    i64 largest[MAX_RANK]; /* size of any item along each axis */
} StackCall;

/* Record where one item lies. The tuple keeps it alive, and so its memory. */
static Status read_array(StackCall *own, i64 index, PyObject *dtype)
{
    Call *call = own->call;
    const Request *request = call->job.request;
    PyObject *item = PyTuple_GetItem(own->items, index);
    if (Py_TYPE(item) != Py_TYPE(call->x))
        return DECLINED;
    Status status = has_dtype(item, dtype);
    if (status != DONE)
        return status;
    Held *held = &call->given;
    status = hold(call->library, item, held, request->itemsize, READ_ONLY);
    release_held(held);
    if (status == FAILED || (status == DECLINED && !held->is_empty))
        return status;
    const int rank = held->array.rank;
    if (rank != request->rank)
        return DECLINED;
    ItemRecord *record = record_of(&own->batch, index);
    /* An empty item is all fill. It is never read, but its plan needs a cell to point at. */
    record->first = held->is_empty ? call->job.values.fills.patterns : held->array.first;
    for (int axis = 0; axis < rank; axis++) {
        record->axis[axis].size = held->array.shape[axis];
        record->axis[axis].stride = held->is_empty ? 0 : held->array.strides[axis];
        own->largest[axis] = larger(own->largest[axis], held->array.shape[axis]);
    }
    return DONE;
}

static Status read_arrays(StackCall *own, PyObject *dtype)
{
    for (i64 index = 0; index < own->batch.count; index++) {
        const Status status = read_array(own, index, dtype);
        if (status != DONE)
            return status;
    }
    return DONE;
}

/* Record lists of plain numbers. NumPy reads those five times as slowly. */
static Status read_lists(StackCall *own)
{
    const Request *request = own->call->job.request;
    i64 total = 0;
    for (i64 index = 0; index < own->batch.count; index++) {
        PyObject *item = PyTuple_GetItem(own->items, index);
        if (!PyList_CheckExact(item))
            return DECLINED;
        total += PyList_Size(item);
    }
    if (total == 0 || request->rank != 1 || !can_hold_lists(request))
        return DECLINED;
    own->listed_cells = PyMem_Calloc(total, sizeof(i64));
    if (!own->listed_cells)
        return no_memory();
    i64 *cells = own->listed_cells;
    for (i64 index = 0; index < own->batch.count; index++) {
        PyObject *item = PyTuple_GetItem(own->items, index);
        const i64 length = PyList_Size(item);
        if (!read_list(item, length, request, cells))
            return DECLINED;
        ItemRecord *record = record_of(&own->batch, index);
        record->first = (char *)(length > 0 ? cells : own->listed_cells);
        record->axis[0].size = length;
        record->axis[0].stride = length > 1 ? request->itemsize : 0;
        own->largest[0] = larger(own->largest[0], length);
        cells += length;
    }
    return DONE;
}

static Status read_items(StackCall *own)
{
    PyObject *dtype = PyObject_GetAttr(own->call->x, dtype_name);
    if (!dtype)
        return FAILED;
    memset(own->largest, 0, own->call->job.request->rank * sizeof *own->largest);
    const bool are_lists = PyList_CheckExact(entry_of(own->items, 0));
    const Status status = are_lists ? read_lists(own) : read_arrays(own, dtype);
    Py_DECREF(dtype);
    return status;
}

/* Find the batch's shape. Returns false if an item is too long, or the batch is too large. */
static bool find_shape(const StackCall *own, i64 *shape)
{
    const Request *request = own->call->job.request;
    i64 bytes = own->batch.count * request->itemsize;
    shape[0] = own->batch.count;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 size = target_size(&own->fit, &request->axis[axis], own->largest[axis]);
        if (size < 1 || !product_fits(bytes, size))
            return false;
        bytes *= size;
        shape[axis + 1] = size;
    }
    return (uint64_t)bytes <= SIZE_MAX / 2;
}

/* Hold `out` if it has that shape, or else a new batch in C order. */
static Status hold_batch(StackCall *own, const i64 *shape)
{
    Call *call = own->call;
    const int rank = (int)call->job.request->rank + 1;
    const Status status = hold_stacked_result(call, rank, shape);
    if (status != DONE)
        return status;
    const Array *whole = &call->made.array;
    return done_if(has_shape(whole, rank, shape) && find_places(&own->batch, whole));
}

/* Allocate the dense mask, which has the axes that may change. It is held in the place of x. */
static Status hold_mask(StackCall *own, const i64 *batch_shape)
{
    Call *call = own->call;
    Batch *batch = &own->batch;
    const Request *request = call->job.request;
    i64 shape[MAX_RANK] = {batch->count};
    int rank = 1;
    for (int axis = 0; axis < request->rank; axis++) {
        if (request->axis[axis].row != NO_ROW) {
            shape[rank] = batch_shape[axis + 1];
            rank++;
        }
    }
    PyObject *sizes = tuple_of(shape, rank);
    if (!sizes)
        return FAILED;
    own->mask = PyObject_CallFunctionObjArgs(call->library->new_mask, call->x, sizes, NULL);
    Py_DECREF(sizes);
    if (!own->mask)
        return FAILED;
    const Status status = hold(call->library, own->mask, &call->given, 1, WRITABLE);
    if (status != DONE)
        return status;
    const Array *flags = &call->given.array;
    batch->mask = flags->first;
    return done_if(flags->low == 0 && flags->high == batch->count * batch->mask_bytes);
}

static Status launch_stack(StackCall *own)
{
    Call *call = own->call;
    const Array *whole = &call->made.array;
    i64 bytes = call->job.request->itemsize;
    for (int axis = 0; axis < whole->rank; axis++)
        bytes *= whole->shape[axis];
    Team team;
    if (!find_team(call, bytes, bytes, &team, &call->job.plan.streams))
        return FAILED;
    PyThreadState *state = release_gil(bytes);
    const bool is_done = write_batch(&own->batch, team);
    retake_gil(state);
    return done_if(is_done);
}

/* Make the call's result a tuple of the batch and its mask. */
static Status add_mask(StackCall *own)
{
    Call *call = own->call;
    PyObject *both = PyTuple_Pack(2, call->result, own->mask);
    if (!both)
        return FAILED;
    Py_DECREF(call->result);
    call->result = both;
    return DONE;
}

static Status read_and_stack(StackCall *own, bool with_mask)
{
    Status status = read_items(own);
    if (status != DONE)
        return status;
    i64 shape[MAX_RANK];
    if (!find_shape(own, shape))
        return DECLINED;
    status = hold_batch(own, shape);
    if (status == DONE && with_mask)
        status = hold_mask(own, shape);
    if (status != DONE)
        return status;
    if (!check_items(&own->batch, &own->call->made.array))
        return DECLINED;
    status = launch_stack(own);
    return status == DONE && with_mask ? add_mask(own) : status;
}

Status run_stack(Call *call)
{
    const Request *request = call->job.request;
    if (!within(request->rank, 1, MAX_RANK - 1) || request->reports)
        return DECLINED;
    if (!is_tuple(call->extent) || length_of(call->extent) != EXTENT_ENTRIES)
        return DECLINED;
    PyObject *items = entry_of(call->extent, ITEMS);
    PyObject *with_mask = entry_of(call->extent, WITH_MASK);
    if (!PyTuple_CheckExact(items) || length_of(items) == 0 || !PyBool_Check(with_mask))
        return DECLINED;
    StackCall own;
    if (!read_fit(entry_of(call->extent, SIZING), request, &own.fit))
        return DECLINED;
    Status status = read_values(call);
    if (status != DONE)
        return status;

    own.call = call;
    own.items = items;
    own.mask = NULL;
    own.listed_cells = NULL;
    own.batch.job = &call->job;
    own.batch.count = length_of(items);
    own.batch.fit = &own.fit;
    own.batch.mask = NULL;
    own.batch.records = PyMem_Calloc(own.batch.count, record_bytes(request->rank));
    if (!own.batch.records)
        return no_memory();
    status = read_and_stack(&own, with_mask == Py_True);
    Py_XDECREF(own.mask);
    PyMem_Free(own.batch.records);
    PyMem_Free(own.listed_cells);
    return status;
}
