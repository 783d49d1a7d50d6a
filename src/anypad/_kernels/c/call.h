/* One call that pads or folds: plan it, check the plan against its arrays, and run it. */
#ifndef ANYPAD_CALL_H
#define ANYPAD_CALL_H

#include "fold.h"
#include "values.h"

#define KEEPS_GIL 16384 /* bytes; releasing the GIL is not worth its cost for so few */

typedef struct {
    const Request *request;
    const Library *library;
    Held given, made;
    Extent extent;
    Values values;
    Frame frame;
    int in_place; /* The borders are written in place, and not in one pass with the interior. */
    Plan plan;
} Call;

/* Give each border its value, and see whether one pass can make them all. */
static int fit_values(Call *call)
{
    const Request *request = call->request;
    call->in_place = request->task == HALO;
    for (int k = 0; k < 2 * request->rank; k++) {
        const int axis = k / 2, side = k % 2;
        const i64 kind = request->axis[axis].side[side].kind;
        Value *value = &call->frame.values[axis][side];
        if (width_of(&call->extent, axis, side) <= 0)
            continue;
        if (!find_value(&call->values, request, &call->extent, axis, side, value) ||
            (kind == COMPUTED && !tile_function(request)))
            return DECLINED;
        call->in_place |= value->strides || kind == COMPUTED || kind == KEPT;
    }
    return !call->in_place || request->task == PAD || request->task == HALO ||
           request->task == STACK;
}

/* Hold `out`, or else a new result. */
static int hold_result(Call *call, PyObject *x, const i64 *shape, PyObject **result)
{
    const Request *request = call->request;
    const i64 item = request->itemsize;
    const int status = *result ? hold(call->library, *result, &call->made, item, 1)
                               : hold_new(call->library, x, &call->given, shape, &call->made, item,
                                          result);
    if (status != DONE)
        return status;
    /* Only Python can prove that arrays which interleave share no cell. */
    return call->made.rank == request->rank &&
           memcmp(call->made.array.shape, shape, request->rank * sizeof *shape) == 0 &&
           (request->checked || are_apart(&call->given.array, &call->made.array));
}

/* Make the plan for one pass, and check that all it touches lies within the unpadded array. */
static int plan_one_pass(Call *call, const Array *unpadded)
{
    Plan *plan = &call->plan;
    plan->fills = call->values.patterns;
    plan->fill_count = call->values.count, plan->fill_bytes = call->values.bytes;
    lay_out(plan, call->request, &call->extent, unpadded->strides, call->frame.order,
            call->values.slots);
    return check_plan(plan) && plan->low >= unpadded->low && plan->high <= unpadded->high;
}

static int make_plan(Call *call, const Array *padded, Array *unpadded)
{
    const Request *request = call->request;
    const int *order = call->frame.order;
    const Plan *plan = &call->plan;
    /* The adjoint writes whole rows, so its result must be dense in the gradient's order. */
    i64 step = request->itemsize;
    for (i64 k = request->rank - 1; k >= 0 && request->task == ADJOINT; k--) {
        if (unpadded->shape[order[k]] != 1 && unpadded->strides[order[k]] != step)
            return DECLINED;
        unpadded->strides[order[k]] = step;
        step *= unpadded->shape[order[k]];
    }
    if (!plan_one_pass(call, unpadded) || plan->bytes > padded->high)
        return DECLINED;
    return request->task != ADJOINT ||
           (can_fold(plan, request->word) && has_short_sums(plan, request->most_terms));
}

static int make_frame(Call *call, const Array *padded, const Array *unpadded)
{
    Frame *frame = &call->frame;
    frame->request = call->request, frame->extent = &call->extent;
    frame->padded = padded, frame->input = unpadded;
    for (const Profile *profile = call->values.profiles; profile; profile = profile->next)
        if (!call->request->checked && !are_apart(&profile->held.array, padded))
            return DECLINED;
    return DONE;
}

/* Ask Python for the threads for so many bytes. Returns 0 with an error set if that fails. */
static int find_team(const Call *call, i64 bytes, i64 read, Threads *team, int *streams)
{
    long long count = 1;
    unsigned long long lent = 0;
    int found = 1;
    *streams = 0;
    if (bytes >= call->request->large) {
        PyObject *answer = PyObject_CallFunction(call->library->team, "LL", (long long)bytes,
                                                 (long long)read);
        found = answer && PyArg_ParseTuple(answer, "LKp", &count, &lent, streams);
        Py_XDECREF(answer);
    }
    *team = (Threads){count, (void *)(uintptr_t)lent};
    return found;
}

/* Run the frame or the plan. Returns 0 if a float went out of range or was invalid. */
static int execute(Call *call, const Array *padded, const Array *unpadded, Threads team)
{
    const int folds = call->request->task == ADJOINT;
    Kernel *kernel = !folds ? pad : call->request->word == 4 ? fold_floats : fold_doubles;
    if (call->in_place)
        write_frame(&call->frame, team);
    else
        share_plan((SharedPlan){kernel, &call->plan, padded->first, unpadded->first}, team, folds);
    return !(call->in_place && call->frame.troubled);
}

static int launch(Call *call, const Array *padded, const Array *unpadded)
{
    const i64 bytes = padded->high - padded->low;
    Threads team = {1, NULL};
    int streams = 0;
    if (unpadded && !find_team(call, bytes, unpadded->high - unpadded->low, &team, &streams))
        return FAILED;
    call->plan.streams = streams;
    PyThreadState *state = bytes > KEEPS_GIL ? PyEval_SaveThread() : NULL;
    const int status = execute(call, padded, unpadded, team);
    if (state)
        PyEval_RestoreThread(state);
    return status;
}

static int run_call(Call *call, PyObject *x, PyObject *extent, PyObject *given, PyObject **result)
{
    const Request *request = call->request;
    const int rank = (int)request->rank, halo = request->task == HALO;
    int status = hold(call->library, x, &call->given, request->itemsize, halo);
    if (status == DONE)
        status = call->given.rank == rank && (rank > 0 || !halo) &&
                 read_extent(extent, request, &call->given.array, &call->extent) &&
                 check_extent(request, &call->extent);
    if (status == DONE)
        status = read_values(request, call->library, x, given, &call->values);
    if (status == DONE)
        status = fit_values(call);
    if (status != DONE)
        return status;
    const int folds = request->task == ADJOINT;
    const Extent *e = &call->extent;
    i64 shape[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = folds ? e->size[axis] : e->stop[axis] - e->start[axis];
    if (!halo && (status = hold_result(call, x, shape, result)) != DONE)
        return status;
    Array *padded = halo || folds ? &call->given.array : &call->made.array;
    Array *unpadded = halo ? NULL : folds ? &call->made.array : &call->given.array;
    sort_axes(padded, rank, call->frame.order);
    if (!(halo ? is_nested : is_dense)(padded, rank, request->itemsize, call->frame.order))
        return DECLINED;
    status = call->in_place ? make_frame(call, padded, unpadded)
                            : make_plan(call, padded, unpadded);
    return status == DONE ? launch(call, padded, unpadded) : status;
}

#endif
