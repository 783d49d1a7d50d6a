/* One call that moves boxes: read their places, check them against the arrays, and walk them.
 *
 * x is the array that the boxes lie in. The extent is `(count, tracks, sample_axis, stacked,
 * weights)`. TAKE_BOXES gives the stacked boxes as its result. The other tasks are given them, and
 * write to x. Only STITCH has weights.
 */
#include "call.h"

#include "../movers.h"
#include "../stitch.h"
#include "read_values.h"

enum { COUNT, TRACKS, SAMPLE_AXIS, STACKED, WEIGHTS, EXTENT_ENTRIES };
enum { AXIS, LENGTH, START, ORIGIN, SIZE, TRACK_ENTRIES }; /* as in _boxes/boxes.py */

typedef struct {
    Call *call;
    Boxes boxes;
    Held weights;
    i64 box_bytes; /* of all boxes together */
} BoxesCall;

/* Copy one number for each box, from an int or a vector of native int64. The kernel works on its
 * own copy, which no other thread can change once it is checked. */
static Status read_numbers(PyObject *numbers, const Boxes *boxes, i64 *first)
{
    const i64 apart = boxes->track_count * sizeof(BoxRange);
    i64 single;
    if (read_integer(numbers, -FARTHEST, FARTHEST, &single)) {
        for (i64 index = 0; index < boxes->count; index++)
            memcpy((char *)first + index * apart, &single, sizeof single);
        return DONE;
    }
    if (!PyObject_CheckBuffer(numbers))
        return DECLINED;
    Py_buffer view;
    if (PyObject_GetBuffer(numbers, &view, PyBUF_STRIDES) < 0)
        return FAILED;
    const bool is_vector =
        view.ndim == 1 && view.itemsize == sizeof(i64) && view.shape[0] == boxes->count;
    for (i64 index = 0; is_vector && index < boxes->count; index++)
        memcpy((char *)first + index * apart, (char *)view.buf + index * view.strides[0],
               sizeof(i64));
    PyBuffer_Release(&view);
    return done_if(is_vector);
}

static Status read_track(PyObject *track, int index, Boxes *boxes, int rank)
{
    i64 axis;
    if (!is_tuple(track) || length_of(track) != TRACK_ENTRIES ||
        !read_integer(entry_of(track, AXIS), 0, rank - 1, &axis))
        return DECLINED;
    if (axis == boxes->sample_axis || boxes->track_of[axis] != NO_TRACK ||
        !read_integer(entry_of(track, LENGTH), 1, LIMIT, &boxes->length[axis]))
        return DECLINED;
    boxes->track_of[axis] = index;
    BoxRange *first = &boxes->ranges[index];
    Status status = read_numbers(entry_of(track, START), boxes, &first->start);
    if (status == DONE)
        status = read_numbers(entry_of(track, ORIGIN), boxes, &first->origin);
    if (status == DONE)
        status = read_numbers(entry_of(track, SIZE), boxes, &first->size);
    return status;
}

static Status read_boxes(PyObject *extent, const Array *array, Boxes *boxes)
{
    PyObject *tracks = entry_of(extent, TRACKS);
    PyObject *samples = entry_of(extent, SAMPLE_AXIS);
    i64 sample_axis = NO_AXIS;
    if (samples != Py_None && !read_integer(samples, 0, array->rank - 1, &sample_axis))
        return DECLINED;
    if (!is_tuple(tracks) || !within(length_of(tracks), 1, array->rank))
        return DECLINED;
    const i64 most_boxes = LIMIT / MAX_RANK / sizeof(BoxRange);
    if (!read_integer(entry_of(extent, COUNT), 1, most_boxes, &boxes->count))
        return DECLINED;
    boxes->sample_axis = (int)sample_axis;
    boxes->track_count = (int)length_of(tracks);
    boxes->ranges = allocate_bytes(boxes->count * boxes->track_count * sizeof(BoxRange));
    if (!boxes->ranges)
        return no_memory();
    for (int axis = 0; axis < array->rank; axis++) {
        boxes->track_of[axis] = NO_TRACK;
        boxes->length[axis] = array->shape[axis];
    }
    for (int index = 0; index < boxes->track_count; index++) {
        const Status status = read_track(entry_of(tracks, index), index, boxes, array->rank);
        if (status != DONE)
            return status;
    }
    return DONE;
}

/* Hold an array of the same kind as x, which is only read. */
static Status hold_operand(const Call *call, PyObject *operand, Held *held)
{
    if (Py_TYPE(operand) != Py_TYPE(call->x))
        return DECLINED;
    const Status status = has_same_dtype(operand, call->x);
    if (status != DONE)
        return status;
    return hold(call->library, operand, held, call->job.request->itemsize, READ_ONLY);
}

/* Hold the stacked boxes as `call->made`. They may be an operand, `out` or a new array. */
static Status hold_stacked(BoxesCall *own)
{
    Call *call = own->call;
    const Request *request = call->job.request;
    i64 shape[MAX_RANK];
    const int rank = shape_of_boxes(&own->boxes, (int)request->rank, shape);
    own->box_bytes = request->itemsize;
    for (int axis = 0; axis < rank; axis++) {
        if (!product_fits(own->box_bytes, shape[axis]))
            return DECLINED;
        own->box_bytes *= shape[axis];
    }
    if ((uint64_t)own->box_bytes > SIZE_MAX / 2)
        return DECLINED;
    Status status;
    if (request->task == TAKE_BOXES)
        status = hold_stacked_result(call, rank, shape);
    else
        status = hold_operand(call, entry_of(call->extent, STACKED), &call->made);
    if (status != DONE)
        return status;
    const Array *stacked = &call->made.array;
    return done_if(has_shape(stacked, rank, shape) && are_apart(stacked, &call->given.array));
}

static bool is_aligned_in_c_order(const Array *array, i64 itemsize)
{
    int order[MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        order[axis] = axis;
    return is_dense(array, itemsize, order) && bytes_to_align(array->first, (int)itemsize) == 0;
}

/* Whether the boxes are as stitch.h wants them. */
static bool lie_in_fills(const Boxes *boxes, const Request *request, const Array *array)
{
    for (int axis = 0; axis < array->rank; axis++) {
        const Side *side = request->axis[axis].side;
        const int track = boxes->track_of[axis];
        if (track == NO_TRACK)
            continue;
        if (side[BEFORE].kind != FILLED || side[AFTER].kind != FILLED)
            return false;
        for (i64 index = 0; index < boxes->count; index++)
            if (boxes->ranges[index * boxes->track_count + track].size != array->shape[axis])
                return false;
    }
    return boxes->sample_axis == NO_AXIS;
}

static Status run_stitch(BoxesCall *own, Team team)
{
    Call *call = own->call;
    const Request *request = call->job.request;
    const i64 itemsize = request->itemsize;
    if (request->float_bytes != itemsize || (itemsize != 4 && itemsize != 8))
        return DECLINED;
    const Status status = hold_operand(call, entry_of(call->extent, WEIGHTS), &own->weights);
    if (status != DONE)
        return status;
    const Array *array = &call->given.array;
    const Array *stacked = &call->made.array;
    const Array *weights = &own->weights.array;
    if (!has_shape(weights, stacked->rank - 1, stacked->shape + 1) || !are_apart(weights, array))
        return DECLINED;
    if (!is_aligned_in_c_order(array, itemsize) || !is_aligned_in_c_order(stacked, itemsize) ||
        !is_aligned_in_c_order(weights, itemsize) || !lie_in_fills(&own->boxes, request, array))
        return DECLINED;
    PyThreadState *state = release_gil(own->box_bytes + array->high);
    const bool is_done = stitch(&own->boxes, itemsize, weights->first, team);
    retake_gil(state);
    return done_if(is_done);
}

static Status run_mover(BoxesCall *own, Team team)
{
    const Job *job = &own->call->job;
    BlockMover *move = job->request->task == TAKE_BOXES ? take_block : put_block;
    if (job->request->task == ADD_BOXES) {
        move = block_adder(job->request);
        if (own->boxes.sample_axis == NO_AXIS) /* Two boxes may add to the same cell. */
            team = ONE_THREAD;
    }
    if (!move)
        return DECLINED;
    PyThreadState *state = release_gil(own->box_bytes);
    walk_boxes(&own->boxes, move, &job->values.fills, team);
    retake_gil(state);
    return DONE;
}

static Status read_and_move(BoxesCall *own)
{
    Call *call = own->call;
    const Request *request = call->job.request;
    const Array *array = &call->given.array;
    const Array *stacked = &call->made.array;
    Status status = read_boxes(call->extent, array, &own->boxes);
    if (status != DONE)
        return status;
    if (!check_boxes(&own->boxes, request, array))
        return DECLINED;
    status = hold_stacked(own);
    if (status != DONE)
        return status;
    if (!has_distinct_cells(request->task == TAKE_BOXES ? stacked : array, request->itemsize))
        return DECLINED;
    lay_out_boxes(&own->boxes, request, &call->job.values.slots, array, stacked);
    Team team;
    bool streams;
    if (!find_team(call, own->box_bytes, own->box_bytes, &team, &streams))
        return FAILED;
    return request->task == STITCH ? run_stitch(own, team) : run_mover(own, team);
}

Status run_boxes(Call *call)
{
    const Request *request = call->job.request;
    const bool writes_to_x = request->task != TAKE_BOXES;
    if (!within(request->rank, 1, MAX_RANK - 1) || request->reports)
        return DECLINED;
    if (!is_tuple(call->extent) || length_of(call->extent) != EXTENT_ENTRIES)
        return DECLINED;
    if (writes_to_x) {
        if (call->result)
            return DECLINED;
        call->result = Py_NewRef(call->x);
    }
    Status status = hold_input(call, writes_to_x ? WRITABLE : READ_ONLY);
    if (status == DONE)
        status = read_values(call);
    if (status != DONE)
        return status;
    if (call->job.values.profiles)
        return DECLINED;

    BoxesCall *own = malloc(sizeof *own);
    if (!own)
        return no_memory();
    own->call = call;
    own->boxes.ranges = NULL;
    hold_nothing(&own->weights);
    status = read_and_move(own);
    release_held(&own->weights);
    free(own->boxes.ranges);
    free(own);
    return status;
}
