/* The Python module: take the buffers, check the plan against them, and run it without the GIL.
 *
 * A buffer is an object with the buffer protocol, or (address, size, offset of the first item).
 * Threads are a count, or (count, address of GOMP_parallel).
 * Items move as raw bytes, so the caller must not pass items that hold references.
 */
#include <Python.h>

#if defined(_MSC_VER)
#define restrict __restrict
#endif

#include "fold.h"
#include "pad.h"
#include "threads.h"

#define KEEPS_GIL 4096 /* bytes; releasing the GIL takes longer than copying so few */

typedef struct {
    Py_buffer view;
    char *first;
    i64 low, high; /* the offsets from `first` that belong to it */
    int dense;
} Buffer;

static int take_address(Buffer *buffer, PyObject *tuple)
{
    unsigned long long address;
    long long size, offset;
    if (!PyArg_ParseTuple(tuple, "KLL", &address, &size, &offset))
        return 0;
    if (address == 0 || !within(size, 0, LIMIT) || !within(offset, 0, size)) {
        PyErr_SetString(PyExc_ValueError, "anypad's kernel was given a malformed buffer");
        return 0;
    }
    buffer->first = (char *)(uintptr_t)address + offset;
    buffer->low = -offset;
    buffer->high = size - offset;
    buffer->dense = 1;
    return 1;
}

static int take_buffer(Buffer *buffer, PyObject *object, int writable)
{
    Py_buffer *view = &buffer->view;
    view->obj = NULL;
    if (PyTuple_Check(object))
        return take_address(buffer, object);
    if (PyObject_GetBuffer(object, view, PyBUF_STRIDES | (writable ? PyBUF_WRITABLE : 0)) < 0)
        return 0;
    buffer->first = view->buf;
    buffer->low = 0;
    buffer->high = view->strides && view->len ? view->itemsize : view->len;
    for (int axis = 0; view->strides && view->len && axis < view->ndim; axis++) {
        i64 reach = (i64)(view->shape[axis] - 1) * view->strides[axis];
        *(reach < 0 ? &buffer->low : &buffer->high) += reach;
    }
    buffer->dense = buffer->low == 0 && buffer->high == view->len;
    return 1;
}

static void release(Buffer *buffer)
{
    if (buffer->view.obj)
        PyBuffer_Release(&buffer->view);
}

static const char *objection(const Plan *plan, const Buffer *padded, const Buffer *unpadded)
{
    if (!padded->dense || plan->bytes > padded->high)
        return "anypad's kernel was given a padded buffer that is too small or not dense";
    if (plan->low < unpadded->low || plan->high > unpadded->high)
        return "anypad's kernel was given a plan that reaches outside the unpadded buffer";
    uintptr_t a = (uintptr_t)padded->first, b = (uintptr_t)unpadded->first;
    if (a < b + plan->high && b + plan->low < a + plan->bytes)
        return "anypad's kernel was given buffers that overlap";
    return NULL;
}

/* args: program, padded, unpadded, threads, and to fold, the bytes in one float. */
static PyObject *launch(PyObject *const *args, int folds)
{
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(args[0], &text, &size) < 0)
        return NULL;
    long long count = -1;
    unsigned long long lent = 0;
    if (!PyTuple_Check(args[3]))
        count = PyLong_AsLongLong(args[3]);
    else if (!PyArg_ParseTuple(args[3], "LK", &count, &lent))
        return NULL;
    if (count == -1 && PyErr_Occurred())
        return NULL;
    Threads threads = {count, (Parallel *)(uintptr_t)lent};
    i64 word = folds ? PyLong_AsLongLong(args[4]) : 0;
    if (word == -1 && PyErr_Occurred())
        return NULL;
    Plan plan;
    if (!read_plan(&plan, text, size) || (folds && !can_fold(&plan, word))) {
        PyErr_SetString(PyExc_ValueError, "anypad's kernel was given a malformed plan");
        return NULL;
    }
    Buffer padded, unpadded;
    if (!take_buffer(&padded, args[1], !folds))
        return NULL;
    if (!take_buffer(&unpadded, args[2], folds)) {
        release(&padded);
        return NULL;
    }
    const char *problem = objection(&plan, &padded, &unpadded);
    if (!problem) {
        Kernel *kernel = !folds ? pad : word == 4 ? fold_floats : fold_doubles;
        PyThreadState *state = plan.bytes > KEEPS_GIL ? PyEval_SaveThread() : NULL;
        share(kernel, &plan, padded.first, unpadded.first, threads, folds);
        if (state)
            PyEval_RestoreThread(state);
    }
    release(&padded);
    release(&unpadded);
    if (problem) {
        PyErr_SetString(PyExc_ValueError, problem);
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *call_pad(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    return count == 4 ? launch(args, 0) : PyErr_Format(PyExc_TypeError, "pad takes 4 arguments");
}

static PyObject *call_fold(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    return count == 5 ? launch(args, 1) : PyErr_Format(PyExc_TypeError, "fold takes 5 arguments");
}

static PyMethodDef methods[] = {
    {"pad", (PyCFunction)(void (*)(void))call_pad, METH_FASTCALL,
     "pad(program, padded, unpadded, threads): write the padded buffer."},
    {"fold", (PyCFunction)(void (*)(void))call_fold, METH_FASTCALL,
     "fold(program, padded, unpadded, threads, float_bytes): write the unpadded buffer."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_host", "anypad's kernel for host memory.", 0, methods,
    NULL, NULL, NULL, NULL,
};

PyMODINIT_FUNC PyInit__host(void) { return PyModuleDef_Init(&definition); }
