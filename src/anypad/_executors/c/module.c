/* The Python module: plan one call, check the plan against its arrays, and run it without the GIL.
 *
 * Items move as raw bytes, so the caller must not pass items that hold references.
 */
#include <Python.h>

#if defined(_MSC_VER)
#define restrict __restrict
#endif

#include "fold.h"
#include "recall.h"
#include "values.h"

#define KEEPS_GIL 16384 /* bytes; releasing the GIL is not worth its cost for so few */

/* What `bind` keeps for its calls. */
typedef struct {
    Request *request;
    Library library;
    PyObject *functions; /* a tuple that owns the library's */
} Binding;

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
    return !call->in_place || request->task == PAD || request->task == HALO;
}

/* Hold `out`, or else a new result. */
static int hold_result(Call *call, PyObject *x, PyObject **result)
{
    const Request *request = call->request;
    const Extent *e = &call->extent;
    i64 shape[MAX_RANK];
    for (int axis = 0; axis < request->rank; axis++)
        shape[axis] = request->task == ADJOINT ? e->size[axis] : e->stop[axis] - e->start[axis];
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

/* Make the plan for one pass, and check that all it touches lies within the two arrays. */
static int make_plan(Call *call, const Array *padded, Array *unpadded)
{
    const Request *request = call->request;
    const int *order = call->frame.order;
    Plan *plan = &call->plan;
    /* The adjoint writes whole rows, so its result must be dense in the gradient's order. */
    i64 step = request->itemsize;
    for (i64 k = request->rank - 1; k >= 0 && request->task == ADJOINT; k--) {
        if (unpadded->shape[order[k]] != 1 && unpadded->strides[order[k]] != step)
            return DECLINED;
        unpadded->strides[order[k]] = step;
        step *= unpadded->shape[order[k]];
    }
    plan->fills = call->values.patterns;
    plan->fill_count = call->values.count, plan->fill_bytes = call->values.bytes;
    lay_out(plan, request, &call->extent, unpadded->strides, order, call->values.slots);
    if (!check_plan(plan))
        return DECLINED;
    if (request->task == ADJOINT &&
        !(can_fold(plan, request->word) && has_short_sums(plan, request->most_terms)))
        return DECLINED;
    return plan->bytes <= padded->high && plan->low >= unpadded->low &&
           plan->high <= unpadded->high;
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

static int launch(Call *call, const Array *padded, const Array *unpadded)
{
    const Request *request = call->request;
    const i64 bytes = padded->high - padded->low;
    long long count = 1;
    unsigned long long lent = 0;
    int streams = 0;
    if (bytes >= request->large && unpadded) {
        PyObject *team = PyObject_CallFunction(call->library->team, "LL", (long long)bytes,
                                               (long long)(unpadded->high - unpadded->low));
        const int read = team && PyArg_ParseTuple(team, "LKp", &count, &lent, &streams);
        Py_XDECREF(team);
        if (!read)
            return FAILED;
    }
    const Threads team = {count, (void *)(uintptr_t)lent};
    const int folds = request->task == ADJOINT;
    Kernel *kernel = !folds ? pad : request->word == 4 ? fold_floats : fold_doubles;
    call->plan.streams = streams;
    PyThreadState *state = bytes > KEEPS_GIL ? PyEval_SaveThread() : NULL;
    if (call->in_place)
        write_frame(&call->frame, team);
    else
        share_plan((SharedPlan){kernel, &call->plan, padded->first, unpadded->first}, team, folds);
    if (state)
        PyEval_RestoreThread(state);
    return !(call->in_place && call->frame.troubled);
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
    if (status == DONE && !halo)
        status = hold_result(call, x, result);
    if (status != DONE)
        return status;
    const int folds = request->task == ADJOINT;
    Array *padded = halo || folds ? &call->given.array : &call->made.array;
    Array *unpadded = halo ? NULL : folds ? &call->made.array : &call->given.array;
    sort_axes(padded, rank, call->frame.order);
    if (!(halo ? is_nested : is_dense)(padded, rank, request->itemsize, call->frame.order))
        return DECLINED;
    status = call->in_place ? make_frame(call, padded, unpadded)
                            : make_plan(call, padded, unpadded);
    return status == DONE ? launch(call, padded, unpadded) : status;
}

/* The result, and {axis: (before, after)} for the padded axes in ascending order. */
static PyObject *with_widths(const Call *call, PyObject *result)
{
    PyObject *widths = PyDict_New();
    for (int axis = 0; widths && axis < call->request->rank; axis++) {
        const i64 sides[2] = {width_of(&call->extent, axis, 0), width_of(&call->extent, axis, 1)};
        if (sides[0] == 0 && sides[1] == 0)
            continue;
        PyObject *key = PyLong_FromLong(axis), *pair = key ? tuple_of(sides, 2) : NULL;
        if (!pair || PyDict_SetItem(widths, key, pair) < 0)
            Py_CLEAR(widths);
        Py_XDECREF(key);
        Py_XDECREF(pair);
    }
    PyObject *both = widths ? PyTuple_Pack(2, result, widths) : NULL;
    Py_XDECREF(widths);
    return both;
}

static PyObject *run(PyObject *capsule, PyObject *const *args, Py_ssize_t count)
{
    if (count != 4)
        return PyErr_Format(PyExc_TypeError, "the kernel takes 4 arguments");
    const Binding *binding = PyCapsule_GetPointer(capsule, NULL);
    Call call;
    call.request = binding->request, call.library = &binding->library;
    call.given.view.obj = call.made.view.obj = NULL;
    call.values.patterns = NULL, call.values.profiles = NULL;
    PyObject *target = call.request->task == HALO ? args[0] : args[3];
    PyObject *result = target == Py_None ? NULL : Py_NewRef(target);
    const int status = run_call(&call, args[0], args[1], args[2], &result);
    release_values(&call.values);
    PyBuffer_Release(&call.given.view);
    PyBuffer_Release(&call.made.view);
    PyObject *answer = status == FAILED       ? NULL
                       : status == DECLINED   ? Py_NewRef(Py_None)
                       : call.request->reports ? with_widths(&call, result)
                                               : Py_NewRef(result);
    Py_XDECREF(result);
    return answer;
}

static void free_binding(PyObject *capsule)
{
    Binding *binding = PyCapsule_GetPointer(capsule, NULL);
    Py_DECREF(binding->functions);
    PyMem_Free(binding);
}

static PyMethodDef run_method = {
    "run", (PyCFunction)(void (*)(void))run, METH_FASTCALL,
    "run(x, extent, values, out): the result, or None for a call that is not ordinary."};

static PyObject *bind(PyObject *self, PyObject *args)
{
    PyObject *bytes;
    Library library;
    if (!PyArg_ParseTuple(args, "SOOOOO", &bytes, &library.locate, &library.address,
                          &library.allocate, &library.empty, &library.team))
        return NULL;
    const Py_ssize_t size = PyBytes_Size(bytes);
    const size_t offset = (sizeof(Binding) + 15) / 16 * 16;
    Binding *binding = PyMem_Malloc(offset + size);
    if (!binding)
        return PyErr_NoMemory();
    Request *request = memcpy((char *)binding + offset, PyBytes_AsString(bytes), size);
    *binding = (Binding){request, library, args};
    PyObject *capsule = is_request(binding->request, size)
        ? PyCapsule_New(binding, NULL, free_binding)
        : PyErr_Format(PyExc_ValueError, "anypad's kernel was given a malformed request");
    if (!capsule)
        return PyMem_Free(binding), NULL;
    Py_INCREF(args);
    PyObject *function = PyCFunction_NewEx(&run_method, capsule, NULL);
    Py_DECREF(capsule);
    return function;
}

/* A Skylake core writes around the cache more slowly than through it. */
static PyObject *streaming_pays(PyObject *module, PyObject *unused) { return PyBool_FromLong(!IS_SKYLAKE); }

static PyMethodDef methods[] = {
    {"streaming_pays", streaming_pays, METH_NOARGS, "Whether to write large outputs around the cache."},
    {"bind", bind, METH_VARARGS,
     "bind(request, locate, address, allocate, empty, team): the kernel for that packed request."},
    {"bind_recall", bind_recall, METH_VARARGS,
     "bind_recall(kept, rules, value_options): the functions `recall` and `key_of`."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    "_host",
    "anypad's kernel for host memory.",
    0,
    methods,
    slots,
    NULL,
    NULL,
    NULL,
};

PyMODINIT_FUNC PyInit__host(void)
{
    names.dtype = PyUnicode_InternFromString("dtype");
    names.ndim = names.dtype ? PyUnicode_InternFromString("ndim") : NULL;
    return names.ndim ? PyModuleDef_Init(&definition) : NULL;
}
