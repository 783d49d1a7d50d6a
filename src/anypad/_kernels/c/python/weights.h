/* Reading the weights of a filter, or its bias. */
#ifndef ANYPAD_WEIGHTS_H
#define ANYPAD_WEIGHTS_H

#include "call.h"

#include "../tables.h"

typedef struct {
    Held held;
    char *cells; /* if they came as nested lists. The caller frees them. */
    Weights lined_up;
} HeldWeights;

/* Hold nested lists, an array of x's library and dtype, or a NumPy array of another dtype. */
Status hold_weights(const Call *call, PyObject *given, HeldWeights *weights);

/* Line weights up with the input, by the `axes` and `dilation` of a Filter in filters.py. */
bool line_up_weights(HeldWeights *weights, PyObject *axes, PyObject *dilation, i64 rank);

#endif
