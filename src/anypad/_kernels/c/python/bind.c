/* Binding a packed request to a function that runs its calls.
 *
 * Items move as raw bytes, so the caller must not pass items that hold references.
 */
#include "module.h"

#include "read_values.h"
#include "widths.h"

enum { X, EXTENT, VALUES, OUT, ARGUMENT_COUNT }; /* of `run` */

typedef struct {
    Library library;
    PyObject *functions; /* a tuple that owns the library's */
    i64 request[];       /* a copy of the packed bytes, aligned as their fields need */
} Binding;

static void start_call(Call *call, const Binding *binding, PyObject *const *arguments)
{
    const Request *request = (const Request *)binding->request;
    PyObject *target = request->task == HALO ? arguments[X] : arguments[OUT];
    call->library = &binding->library;
    call->x = arguments[X];
    call->extent = arguments[EXTENT];
    call->values = arguments[VALUES];
    call->result = target == Py_None ? NULL : Py_NewRef(target);
    call->job.request = request;
    hold_nothing(&call->given);
    hold_nothing(&call->made);
    have_no_values(&call->job.values);
}

static Status run_task(Call *call)
{
    switch (call->job.request->task) {
    case STACK:
        return run_stack(call);
    case UNPAD:
        return run_unpad(call);
    case FILTER:
    case TAP_SUMS:
        return run_filters(call);
    case TAKE_BOXES:
    case PUT_BOXES:
    case ADD_BOXES:
    case STITCH:
        return run_boxes(call);
    default:
        return run_padding(call);
    }
}

/* What a call returns: its result, with the widths if the request reports them. */
static PyObject *answer_of(const Call *call, Status status)
{
    if (status == FAILED)
        return NULL;
    if (status == DECLINED)
        return Py_NewRef(Py_None);
    if (!call->job.request->reports)
        return Py_NewRef(call->result);
    PyObject *widths = widths_by_axis(&call->job.extent, call->job.request->rank);
    if (!widths)
        return NULL;
    PyObject *both = PyTuple_Pack(2, call->result, widths);
    Py_DECREF(widths);
    return both;
}

static PyObject *run(PyObject *capsule, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != ARGUMENT_COUNT)
        return PyErr_Format(PyExc_TypeError, "the kernel takes %d arguments", ARGUMENT_COUNT);
    Call *call = malloc(sizeof *call);
    if (!call)
        return PyErr_NoMemory();
    start_call(call, PyCapsule_GetPointer(capsule, NULL), arguments);
    const Status status = run_task(call);
    release_values(&call->job.values);
    release_held(&call->given);
    release_held(&call->made);
    PyObject *answer = answer_of(call, status);
    Py_XDECREF(call->result);
    free(call);
    return answer;
}

static PyMethodDef run_method = {
    "run", AS_METHOD(run), METH_FASTCALL,
    "run(x, extent, values, out): the result, or None for a call that is not ordinary."};

static void free_binding(PyObject *capsule)
{
    Binding *binding = PyCapsule_GetPointer(capsule, NULL);
    Py_DECREF(binding->functions);
    PyMem_Free(binding);
}

PyObject *bind_request(PyObject *module, PyObject *arguments)
{
    PyObject *packed;
    Library library = {
        .item_dtype = Py_None, .result_dtype = Py_None, .launch = Py_None, .own_pad = Py_None};
    if (!PyArg_ParseTuple(arguments, "SOOOOOOO|OOOO", &packed, &library.locate, &library.address,
                          &library.allocate, &library.empty, &library.new_mask,
                          &library.prepare_pages, &library.team, &library.item_dtype,
                          &library.result_dtype, &library.launch, &library.own_pad))
        return NULL;
    const Py_ssize_t bytes = PyBytes_Size(packed);
    Binding *binding = PyMem_Malloc(sizeof *binding + bytes);
    if (!binding)
        return PyErr_NoMemory();
    memcpy(binding->request, PyBytes_AsString(packed), bytes);
    const Request *request = (const Request *)binding->request;
    const bool is_valid =
        is_request(request, bytes) &&
        (!is_on_cuda(&library) || request->task == PAD || request->task == WINDOW);
    if (!is_valid) {
        PyMem_Free(binding);
        return PyErr_Format(PyExc_ValueError, "anypad's kernel was given a malformed request");
    }
    PyObject *capsule = PyCapsule_New(binding, NULL, free_binding);
    if (!capsule) {
        PyMem_Free(binding);
        return NULL;
    }
    binding->library = library;
    binding->functions = Py_NewRef(arguments);
    PyObject *function = PyCFunction_NewEx(&run_method, capsule, NULL);
    Py_DECREF(capsule);
    return function;
}
