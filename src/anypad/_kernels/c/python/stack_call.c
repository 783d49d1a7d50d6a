/* One call that makes a batch: read every item, ask Python for the batch, and fill it.
 *
 * Its extent is `(items, placement, destination)`, and x is an array like the items. The placement
 * is a Placement of batch.h. `destination(largest)` is asked once, when the largest sizes are
 * known. It gives None, or the call's result: the batch, and its mask or None.
 */
#include "call.h"

#include "../batch.h"
#include "read_values.h"

enum { ITEMS, PLACEMENT, DESTINATION, EXTENT_ENTRIES };
enum { BATCH, MASK, RESULT_ENTRIES };

typedef struct {
    Call *call;
    PyObject *items;
    Batch batch;
    i64 *listed_cells;     /* of items that are lists */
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

/* Copy a list of plain ints. Returns false if it holds anything else, or one that is too large. */
static bool read_list(PyObject *list, i64 length, i64 *cells)
{
    for (i64 i = 0; i < length; i++) {
        PyObject *number = PyList_GetItem(list, i);
        if (!PyLong_CheckExact(number))
            return false;
        int overflow;
        cells[i] = PyLong_AsLongLongAndOverflow(number, &overflow);
        if (overflow)
            return false;
    }
    return true;
}

/* Record lists of plain ints, as tokenizers give. NumPy reads those five times as slowly. */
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
    if (total == 0 || request->rank != 1 || request->itemsize != sizeof(i64))
        return DECLINED;
    own->listed_cells = PyMem_Calloc(total, sizeof(i64));
    if (!own->listed_cells)
        return no_memory();
    i64 *cells = own->listed_cells;
    for (i64 index = 0; index < own->batch.count; index++) {
        PyObject *item = PyTuple_GetItem(own->items, index);
        const i64 length = PyList_Size(item);
        if (!read_list(item, length, cells))
            return DECLINED;
        ItemRecord *record = record_of(&own->batch, index);
        record->first = (char *)(length > 0 ? cells : own->listed_cells);
        record->axis[0].size = length;
        record->axis[0].stride = length > 1 ? sizeof(i64) : 0;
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

static Status ask_for_result(StackCall *own)
{
    Call *call = own->call;
    PyObject *largest = tuple_of(own->largest, call->job.request->rank);
    if (!largest)
        return FAILED;
    call->result = PyObject_CallFunctionObjArgs(entry_of(call->extent, DESTINATION), largest, NULL);
    Py_DECREF(largest);
    if (!call->result)
        return FAILED;
    return done_if(is_tuple(call->result) && length_of(call->result) == RESULT_ENTRIES);
}

/* Hold the batch, and its dense mask if there is one. The mask is held in the place of x. */
static Status hold_batch(StackCall *own)
{
    Call *call = own->call;
    Batch *batch = &own->batch;
    const i64 itemsize = call->job.request->itemsize;
    PyObject *whole = entry_of(call->result, BATCH);
    Status status = hold(call->library, whole, &call->made, itemsize, WRITABLE);
    if (status != DONE)
        return status;
    if (!find_places(batch, &call->made.array))
        return DECLINED;
    PyObject *mask = entry_of(call->result, MASK);
    batch->mask = NULL;
    if (mask == Py_None)
        return DONE;
    status = hold(call->library, mask, &call->given, sizeof *batch->mask, WRITABLE);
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

static Status read_and_stack(StackCall *own)
{
    Status status = read_items(own);
    if (status != DONE)
        return status;
    status = ask_for_result(own);
    if (status != DONE)
        return status;
    status = hold_batch(own);
    if (status != DONE)
        return status;
    if (!check_items(&own->batch, &own->call->made.array))
        return DECLINED;
    return launch_stack(own);
}

Status run_stack(Call *call)
{
    const Request *request = call->job.request;
    if (call->result || request->rank == 0 || request->reports)
        return DECLINED;
    if (!is_tuple(call->extent) || length_of(call->extent) != EXTENT_ENTRIES)
        return DECLINED;
    PyObject *items = entry_of(call->extent, ITEMS);
    if (!PyTuple_CheckExact(items) || length_of(items) == 0)
        return DECLINED;
    i64 placement;
    if (!read_integer(entry_of(call->extent, PLACEMENT), AT_START, ODD_CELL_BEFORE, &placement))
        return DECLINED;
    Status status = read_values(call);
    if (status != DONE)
        return status;

    StackCall own;
    own.call = call;
    own.items = items;
    own.listed_cells = NULL;
    own.batch.job = &call->job;
    own.batch.count = length_of(items);
    own.batch.placement = (Placement)placement;
    own.batch.records = PyMem_Calloc(own.batch.count, record_bytes(request->rank));
    if (!own.batch.records)
        return no_memory();
    status = read_and_stack(&own);
    PyMem_Free(own.batch.records);
    PyMem_Free(own.listed_cells);
    return status;
}
