/* The Python module, which binds a packed request to a function that runs its calls.
 *
 * Items move as raw bytes, so the caller must not pass items that hold references. A call must run
 * in a thread with a stack of 64 kB, so its larger records are on the heap.
 */
#include <Python.h>

#include <stdlib.h> /* Microsoft's must be read before `restrict` is a macro. */

#if defined(_MSC_VER)
#define restrict __restrict
#endif

#include "filter_call.h"
#include "recall.h"
#include "stack.h"

/* What `bind` keeps for its calls. */
typedef struct {
    Request *request;
    Library library;
    PyObject *functions; /* a tuple that owns the library's */
} Binding;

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
    Call *call = malloc(sizeof *call);
    if (!call)
        return PyErr_NoMemory();
    call->request = binding->request, call->library = &binding->library;
    call->given.view.obj = call->made.view.obj = NULL;
    call->values.patterns = NULL, call->values.profiles = NULL;
    const i64 task = call->request->task;
    PyObject *target = task == HALO ? args[0] : args[3];
    PyObject *result = target == Py_None ? NULL : Py_NewRef(target);
    const int status = (task == STACK ? run_stack : task >= FILTER ? run_filters : run_call)(
        call, args[0], args[1], args[2], &result);
    release_values(&call->values);
    PyBuffer_Release(&call->given.view);
    PyBuffer_Release(&call->made.view);
    PyObject *answer = status == FAILED         ? NULL
                       : status == DECLINED     ? Py_NewRef(Py_None)
                       : call->request->reports ? with_widths(call, result)
                                                : Py_NewRef(result);
    free(call);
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
