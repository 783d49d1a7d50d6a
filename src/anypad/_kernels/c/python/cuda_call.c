/* The end of a call whose arrays lie on a GPU. It is planned here, and its library launches it. */
#include "call.h"

#include "../cuda_launch.h"
#include "widths.h"

Status try_own_pad(Call *call)
{
    if (call->library->own_pad == Py_None || call->result)
        return DECLINED;
    PyObject *widths = widths_by_axis(&call->job.extent, call->job.request->rank);
    if (!widths)
        return FAILED;
    PyObject *result = PyObject_CallFunctionObjArgs(call->library->own_pad, call->x, widths, NULL);
    Py_DECREF(widths);
    if (!result)
        return FAILED;
    if (result == Py_None) {
        Py_DECREF(result);
        return DECLINED;
    }
    call->result = result;
    return DONE;
}

static Status hand_over(const Call *call, const CudaLaunch *launch)
{
    const char *numbers = (const char *)launch->macros;
    PyObject *macros = PyBytes_FromStringAndSize(numbers, sizeof launch->macros);
    PyObject *argument = PyBytes_FromStringAndSize(launch->argument, (Py_ssize_t)launch->bytes);
    PyObject *answer = NULL;
    if (macros && argument)
        answer = PyObject_CallFunctionObjArgs(call->library->launch, call->result, call->x, macros,
                                              argument, NULL);
    Py_XDECREF(macros);
    Py_XDECREF(argument);
    if (!answer)
        return FAILED;
    const bool is_launched = answer == Py_True;
    Py_DECREF(answer);
    return done_if(is_launched);
}

Status launch_on_cuda(Call *call)
{
    Job *job = &call->job;
    const Array *padded = &call->made.array;
    Array *unpadded = &call->given.array;
    if (job->in_place || !prepare_job(job, padded, unpadded))
        return DECLINED;
    CudaLaunch launch;
    if (!plan_cuda_launch(&launch, &job->plan, padded, unpadded, job->request->itemsize))
        return DECLINED;
    return hand_over(call, &launch);
}
