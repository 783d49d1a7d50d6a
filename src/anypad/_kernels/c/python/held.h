/* Finding where a Python array lies, and allocating a result through its library. */
#ifndef ANYPAD_HELD_H
#define ANYPAD_HELD_H

#include "objects.h"

#include "../array.h"
#include "../request.h"

/* The functions of a Memory in _core/memory.py, and `_threads_for` in host.py. */
typedef struct {
    PyObject *locate;  /* None for a library whose arrays have the buffer protocol */
    PyObject *address; /* None for the same */
    PyObject *allocate;
    PyObject *empty;
    PyObject *new_mask;
    PyObject *prepare_pages; /* None for a library that sees to its own */
    PyObject *team;
    /* The dtypes of a filter's weights and of its result, or None for that of the input. */
    PyObject *item_dtype;
    PyObject *result_dtype;
    /* Those of an OnCuda in host.py, or None for host memory. With them, no cell may be touched. */
    PyObject *launch;
    PyObject *own_pad;
} Library;

INLINE bool is_on_cuda(const Library *library) { return library->launch != Py_None; }

typedef enum { READ_ONLY, WRITABLE } Access;

/* An array, and the buffer that keeps it in place if it has one. */
typedef struct {
    Array array;
    i64 first_stride; /* as the library has it, even if that axis has one cell */
    bool is_empty;    /* It was declined only because it has no cell. Its shape is known. */
    Py_buffer view;
} Held;

/* Every Held starts with `hold_nothing` and ends with `release_held`, whatever happens between. */
INLINE void hold_nothing(Held *held) { held->view.obj = NULL; }
INLINE void release_held(Held *held) { PyBuffer_Release(&held->view); }

Status hold(const Library *library, PyObject *object, Held *held, i64 itemsize, Access access);

/* Allocate and hold an array like another, which is held as `given`. Whatever the status, the
 * caller owns `*result` if that is set. */
Status hold_new(const Library *library, PyObject *like, const Held *given, const i64 *shape,
                Held *made, const Request *request, PyObject **result);

/* The same, in C order and with any rank. */
Status hold_dense(const Library *library, PyObject *like, int rank, const i64 *shape, Held *made,
                  const Request *request, PyObject **result);

/* Work out the reach of an array from its shape and strides. An axis of one cell gets a stride of
 * 0. Returns false if the array is empty or absurd. */
bool measure(Held *held, i64 itemsize);

/* These give DONE for yes and DECLINED for no. */
Status has_dtype(PyObject *array, PyObject *dtype);
Status has_same_dtype(PyObject *array, PyObject *other);

#endif
