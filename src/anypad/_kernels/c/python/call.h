/* One call of a bound request, and the steps that every task shares. */
#ifndef ANYPAD_CALL_H
#define ANYPAD_CALL_H

#include "held.h"

#include "../job.h"

#define KEEPS_GIL 16384 /* bytes; releasing the GIL is not worth its cost for so few */

typedef struct {
    const Library *library;
    /* The arguments, which are borrowed. */
    PyObject *x;
    PyObject *extent;
    PyObject *values;
    PyObject *result; /* an owned reference: at first to the array to write to, or NULL */
    Held given;       /* x */
    Held made;        /* the result */
    Job job;
} Call;

/* Hold x, if it has the request's rank. */
Status hold_input(Call *call, Access access);

/* Hold `*result` if it has that shape, or if it is NULL, a new array like x. */
Status hold_result(Call *call, const i64 *shape, PyObject **result);

/* Hold `out`, whatever its shape, or without one, a new array of that shape in C order. */
Status hold_stacked_result(Call *call, int rank, const i64 *shape);

/* Ask Python for the threads that write so many bytes, and whether they write around the cache.
 * Returns false with an error set if that fails. */
bool find_team(const Call *call, i64 bytes, i64 bytes_read, Team *team, bool *streams);

/* The tasks. Each leaves its result in the call. */
Status run_padding(Call *call); /* PAD, WINDOW, ADJOINT and HALO, in call.c */
Status run_filters(Call *call); /* FILTER and TAP_SUMS, in filter_call.c */
Status run_stack(Call *call);   /* STACK, in stack_call.c */
Status run_unpad(Call *call);   /* UNPAD, in unpad_call.c */
Status run_boxes(Call *call);   /* those of boxes and STITCH, in boxes_call.c */

/* The last steps of a pad or a window on a GPU, in cuda_call.c. */
Status try_own_pad(Call *call);
Status launch_on_cuda(Call *call);

/* Release the GIL, if the work is worth it. `retake_gil` must get what this returns. */
INLINE PyThreadState *release_gil(i64 bytes)
{
    return bytes > KEEPS_GIL ? PyEval_SaveThread() : NULL;
}

INLINE void retake_gil(PyThreadState *state)
{
    if (state)
        PyEval_RestoreThread(state);
}

#endif
