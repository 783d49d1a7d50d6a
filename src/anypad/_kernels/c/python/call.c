/* One call that pads or folds: read it, check it against its arrays, and run it. */
#include "call.h"

#include "read_values.h"
#include "widths.h"

Status hold_input(Call *call, Access access)
{
    const Request *request = call->job.request;
    const i64 itemsize = input_itemsize(request);
    const Status status = hold(call->library, call->x, &call->given, itemsize, access);
    if (status != DONE)
        return status;
    return done_if(call->given.array.rank == request->rank);
}

Status hold_result(Call *call, const i64 *shape, PyObject **result)
{
    const Request *request = call->job.request;
    const i64 itemsize = result_itemsize(request);
    const Library *library = call->library;
    Status status;
    if (*result)
        status = hold(library, *result, &call->made, itemsize, WRITABLE);
    else
        status = hold_new(library, call->x, &call->given, shape, &call->made, request, result);
    if (status != DONE)
        return status;
    const Array *made = &call->made.array;
    if (!has_shape(made, (int)request->rank, shape))
        return DECLINED;
    /* Only Python can prove that arrays which interleave share no cell. */
    return done_if(request->checked || are_apart(&call->given.array, made));
}

Status hold_stacked_result(Call *call, int rank, const i64 *shape)
{
    const Request *request = call->job.request;
    if (call->result)
        return hold(call->library, call->result, &call->made, request->itemsize, WRITABLE);
    return hold_dense(call->library, call->x, rank, shape, &call->made, request, &call->result);
}

static bool ask_for_team(const Library *library, i64 bytes, i64 bytes_read, Team *team,
                         bool *streams)
{
    PyObject *answer =
        PyObject_CallFunction(library->team, "LL", (long long)bytes, (long long)bytes_read);
    if (!answer)
        return false;
    long long count;
    unsigned long long lender;
    int around_cache;
    const bool is_read = PyArg_ParseTuple(answer, "LKp", &count, &lender, &around_cache);
    Py_DECREF(answer);
    if (!is_read)
        return false;
    *team = (Team){.count = count, .lender = (void *)(uintptr_t)lender};
    *streams = around_cache;
    return true;
}

bool find_team(const Call *call, i64 bytes, i64 bytes_read, Team *team, bool *streams)
{
    if (bytes >= call->job.request->large_bytes)
        return ask_for_team(call->library, bytes, bytes_read, team, streams);
    *team = ONE_THREAD;
    *streams = false;
    return true;
}

/* Prepare the job for its arrays, and run it. A halo has no unpadded array. */
INLINE Status launch(Call *call, const Array *padded, Array *unpadded)
{
    Job *job = &call->job;
    if (!prepare_job(job, padded, unpadded))
        return DECLINED;
    const i64 bytes = padded->high - padded->low;
    Team team = ONE_THREAD;
    if (unpadded) {
        const i64 bytes_read = unpadded->high - unpadded->low;
        if (!find_team(call, bytes, bytes_read, &team, &job->plan.streams))
            return FAILED;
    }
    PyThreadState *state = release_gil(bytes);
    const bool is_done = run_job(job, padded, unpadded, team);
    retake_gil(state);
    return done_if(is_done);
}

Status run_padding(Call *call)
{
    Job *job = &call->job;
    const Request *request = job->request;
    const bool is_halo = request->task == HALO;
    Status status = hold_input(call, is_halo ? WRITABLE : READ_ONLY);
    if (status != DONE)
        return status;
    if (is_halo && request->rank == 0)
        return DECLINED;
    if (!read_extent(call->extent, request, &call->given.array, &job->extent) ||
        !check_extent(request, &job->extent))
        return DECLINED;
    status = read_values(call);
    if (status != DONE)
        return status;
    if (!fit_values(job))
        return DECLINED;
    if (is_halo)
        return launch(call, &call->given.array, NULL);

    status = is_on_cuda(call->library) ? try_own_pad(call) : DECLINED;
    if (status != DECLINED)
        return status;

    const bool folds = request->task == ADJOINT;
    i64 shape[MAX_RANK];
    for (int axis = 0; axis < request->rank; axis++)
        shape[axis] = folds ? job->extent.size[axis] : padded_size(&job->extent, axis);
    status = hold_result(call, shape, &call->result);
    if (status != DONE)
        return status;
    if (is_on_cuda(call->library))
        return launch_on_cuda(call);
    Array *padded = folds ? &call->given.array : &call->made.array;
    Array *unpadded = folds ? &call->made.array : &call->given.array;
    return launch(call, padded, unpadded);
}
