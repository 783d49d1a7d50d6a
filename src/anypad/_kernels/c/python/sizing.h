/* Reading the arguments of `pad_to` and `pad_stack`, in their ordinary spellings.
 *
 * A sizing is `(mark, size, multiple, side, odd, larger, crop_side, max_size, buckets)`. The
 * module's own mark tells it from any widths that a user could give.
 */
#ifndef ANYPAD_SIZING_H
#define ANYPAD_SIZING_H

#include "objects.h"

#include "../fit.h"

bool is_sizing(PyObject *object);

/* Returns false for an unusual spelling. */
bool read_fit(PyObject *sizing, const Request *request, Fit *fit);

#endif
