/* The Python module: plan one call, check the plan against both arrays, and run it without the GIL.
 *
 * Items move as raw bytes, so the caller must not pass items that hold references.
 */
#include <Python.h>

#if defined(_MSC_VER)
#define restrict __restrict
#endif

#include "arguments.h"
#include "fold.h"
#include "pad.h"
#include "threads.h"

#define KEEPS_GIL 4096 /* bytes; releasing the GIL takes longer than copying so few */
#define PATTERN 256    /* bytes of each fill that are made ready beforehand */

/* Steps return DONE, DECLINED for a call that is Python's to handle, or FAILED with an error set.
 */
enum { FAILED = -1, DECLINED, DONE };

typedef struct {
    Request request;
    PyObject *locate, *address, *new, *empty, *team; /* see Memory, and _threads_for in host.py */
    Array given, made;
    Py_buffer views[2];
    Extent extent;
    i64 slots[MAX_RANK][2];
    char *fills;
    Plan plan;
} Call;

static int read_numbers(PyObject *tuple, i64 count, i64 scale, i64 *numbers)
{
    if (!PyTuple_Check(tuple) || PyTuple_Size(tuple) != count)
        return DECLINED;
    for (Py_ssize_t k = 0; k < count; numbers[k++] *= scale)
        if (!read_integer(PyTuple_GetItem(tuple, k), 0, LIMIT / scale, &numbers[k]))
            return DECLINED;
    return DONE;
}

/* Read what `locate` says: see Memory.locate. Some addresses use all 64 bits, as tags do. */
static int take_located(const Call *call, PyObject *object, Array *array)
{
    PyObject *tuple = PyObject_CallFunctionObjArgs(call->locate, object, NULL), *shape, *strides;
    unsigned long long storage, size, first;
    int status = tuple == Py_None ? DECLINED : FAILED;
    if (tuple && tuple != Py_None &&
        PyArg_ParseTuple(tuple, "KKKOO", &storage, &size, &first, &shape, &strides)) {
        status = storage && size <= LIMIT && first - storage <= size &&
                 read_numbers(shape, call->request.rank, 1, array->shape) &&
                 read_numbers(strides, call->request.rank, call->request.itemsize, array->strides);
        array->first = (char *)(uintptr_t)first;
        array->low = (i64)(storage - first), array->high = (i64)(size + storage - first);
    }
    Py_XDECREF(tuple);
    return status;
}

static int take_buffer(const Call *call, PyObject *object, Array *array, Py_buffer *view, int flags)
{
    if (PyObject_GetBuffer(object, view, PyBUF_STRIDES | flags) < 0)
        return FAILED;
    if (view->ndim != call->request.rank || view->itemsize != call->request.itemsize || !view->len)
        return DECLINED;
    array->first = view->buf, array->low = 0, array->high = view->itemsize;
    for (int axis = 0; axis < view->ndim; axis++) {
        const i64 size = array->shape[axis] = view->shape[axis];
        const i64 stride = array->strides[axis] = size > 1 ? view->strides[axis] : 0;
        if (!within(stride, -LIMIT, LIMIT) || !fits(size, stride < 0 ? -stride : stride))
            return DECLINED;
        *(stride < 0 ? &array->low : &array->high) += (size - 1) * stride;
        if (array->low < -LIMIT || array->high > LIMIT)
            return DECLINED;
    }
    return DONE;
}

static int take(Call *call, PyObject *object, int written)
{
    Array *array = written ? &call->made : &call->given;
    if (call->locate == Py_None)
        return take_buffer(call, object, array, &call->views[written],
                           written ? PyBUF_WRITABLE : 0);
    int status = take_located(call, object, array);
    for (int axis = 0; status == DONE && axis < call->request.rank; axis++)
        status = fits(array->shape[axis], array->strides[axis]);
    return status;
}

/* Give each filled side a slot, ascending with the axes, and store its item repeated. */
static int read_fills(Call *call, PyObject *fills)
{
    const Request *request = &call->request;
    const i64 item = request->itemsize, bytes = (PATTERN + item - 1) / item * item;
    i64 positions[2 * MAX_RANK], count = 0;
    for (int k = 0; k < 2 * request->rank; k++) {
        const i64 fill = request->axis[k / 2].side[k % 2].fill;
        if (fill >= 0 && (count == 0 || positions[count - 1] != fill))
            positions[count++] = fill;
        call->slots[k / 2][k % 2] = count - 1;
    }
    call->plan.fill_count = count, call->plan.fill_bytes = bytes;
    if (count == 0 || (request->task == ADJOINT && request->format == BYTES))
        return DONE;
    if (!(call->plan.fills = call->fills = PyMem_Malloc(count * bytes)))
        return PyErr_NoMemory(), FAILED;
    for (i64 slot = 0; slot < count; slot++) {
        char *pattern = call->fills + slot * bytes;
        if (positions[slot] >= length_of(fills) ||
            !read_fill(entry_of(fills, positions[slot]), request, pattern))
            return DECLINED;
        repeat_bytes(pattern, item, bytes);
    }
    return DONE;
}

static i64 result_size(const Call *call, int axis)
{
    const Extent *e = &call->extent;
    return call->request.task == ADJOINT ? e->size[axis] : e->stop[axis] - e->start[axis];
}

static PyObject *new_result(const Call *call, PyObject *allocate, PyObject *like)
{
    PyObject *shape = PyTuple_New(call->request.rank), *result = NULL;
    for (int axis = 0; shape && axis < call->request.rank; axis++) {
        PyObject *size = PyLong_FromLongLong(result_size(call, axis));
        if (!size || PyTuple_SetItem(shape, axis, size) < 0)
            Py_CLEAR(shape);
    }
    if (shape)
        result = PyObject_CallFunctionObjArgs(allocate, like, shape, NULL);
    Py_XDECREF(shape);
    return result;
}

/* Allocate the result. Contiguous rows of several cells settle that it keeps C order. */
static int take_new(Call *call, PyObject *like, PyObject **result)
{
    const i64 last = call->request.rank - 1;
    const Array *given = &call->given;
    const int in_rows =
        last < 1 || (given->strides[last] == call->request.itemsize && given->shape[last] > 1);
    if (!(*result = new_result(call, in_rows ? call->new : call->empty, like)))
        return FAILED;
    if (!in_rows || call->address == Py_None)
        return take(call, *result, 1);
    Array *made = &call->made;
    PyObject *address = PyObject_CallFunctionObjArgs(call->address, *result, NULL);
    made->first = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    made->low = 0, made->high = call->request.itemsize;
    for (int axis = (int)last; axis >= 0; made->high *= made->shape[axis--])
        made->shape[axis] = result_size(call, axis), made->strides[axis] = made->high;
    return made->first ? DONE : PyErr_Occurred() ? FAILED : DECLINED;
}

/* Make the plan, and check that all it touches lies within the two arrays. */
static int make_plan(Call *call, const Array *padded, Array *unpadded)
{
    const Request *request = &call->request;
    Plan *plan = &call->plan;
    int order[MAX_RANK];
    for (int axis = 0; axis < request->rank; axis++)
        if (call->made.shape[axis] != result_size(call, axis))
            return DECLINED;
    if (!dense_order(padded, (int)request->rank, request->itemsize, order))
        return DECLINED;
    /* The adjoint writes whole rows, so its result must be dense in the gradient's order. */
    i64 step = request->itemsize;
    for (i64 k = request->rank - 1; k >= 0 && request->task == ADJOINT; k--) {
        if (unpadded->shape[order[k]] != 1 && unpadded->strides[order[k]] != step)
            return DECLINED;
        unpadded->strides[order[k]] = step;
        step *= unpadded->shape[order[k]];
    }
    lay_out(plan, request, &call->extent, unpadded->strides, order, call->slots);
    if (!check_plan(plan))
        return DECLINED;
    if (request->task == ADJOINT &&
        !(can_fold(plan, request->word) && has_short_sums(plan, request->most_terms)))
        return DECLINED;
    /* Python, whose fills come as bytes, has proved that arrays which interleave share no cell. */
    const uintptr_t a = (uintptr_t)padded->first, b = (uintptr_t)unpadded->first;
    const int apart =
        request->format == BYTES || a >= b + plan->high || b + plan->low >= a + plan->bytes;
    return apart && plan->bytes <= padded->high && plan->low >= unpadded->low &&
           plan->high <= unpadded->high;
}

static int launch(Call *call, char *padded, char *unpadded)
{
    Plan *plan = &call->plan;
    long long count = 1;
    unsigned long long lent = 0;
    int streams = 0;
    if (plan->bytes >= call->request.large) {
        PyObject *team = PyObject_CallFunction(call->team, "L", (long long)plan->bytes);
        const int read = team && PyArg_ParseTuple(team, "LKp", &count, &lent, &streams);
        Py_XDECREF(team);
        if (!read)
            return FAILED;
    }
    plan->streams = streams;
    const int folds = call->request.task == ADJOINT;
    Kernel *kernel = !folds ? pad : call->request.word == 4 ? fold_floats : fold_doubles;
    PyThreadState *state = plan->bytes > KEEPS_GIL ? PyEval_SaveThread() : NULL;
    share(kernel, plan, padded, unpadded, (Threads){count, (Parallel *)(uintptr_t)lent}, folds);
    if (state)
        PyEval_RestoreThread(state);
    return DONE;
}

static int run_call(Call *call, PyObject *x, PyObject *extent, PyObject *fills, PyObject **result)
{
    int status = take(call, x, 0);
    if (status == DONE)
        status = read_extent(extent, &call->request, &call->given, &call->extent) &&
                 check_extent(&call->request, &call->extent);
    if (status == DONE)
        status = read_fills(call, fills);
    if (status == DONE)
        status = *result ? take(call, *result, 1) : take_new(call, x, result);
    const int folds = call->request.task == ADJOINT;
    Array *padded = folds ? &call->given : &call->made,
          *unpadded = folds ? &call->made : &call->given;
    if (status == DONE)
        status = make_plan(call, padded, unpadded);
    return status == DONE ? launch(call, padded->first, unpadded->first) : status;
}

static PyObject *run(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    Call call;
    char *text;
    Py_ssize_t size;
    if (count != 10)
        return PyErr_Format(PyExc_TypeError, "run takes 10 arguments");
    if (PyBytes_AsStringAndSize(args[0], &text, &size) < 0)
        return NULL;
    if (!read_request(&call.request, text, size))
        return PyErr_Format(PyExc_ValueError, "anypad's kernel was given a malformed request");
    call.locate = args[1], call.address = args[2], call.new = args[3];
    call.empty = args[4], call.team = args[5];
    call.views[0].obj = call.views[1].obj = NULL;
    call.plan.fills = call.fills = NULL;
    PyObject *result = args[9] == Py_None ? NULL : Py_NewRef(args[9]);
    const int status = run_call(&call, args[6], args[7], args[8], &result);
    PyMem_Free(call.fills);
    PyBuffer_Release(&call.views[0]);
    PyBuffer_Release(&call.views[1]);
    if (status == DONE)
        return result;
    Py_XDECREF(result);
    return status == FAILED ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL,
     "run(request, locate, address, new, empty, team, x, extent, fills, out): the result, or "
     "None."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    "_host",
    "anypad's kernel for host memory.",
    0,
    methods,
    NULL,
    NULL,
    NULL,
    NULL,
};

PyMODINIT_FUNC PyInit__host(void) { return PyModuleDef_Init(&definition); }
