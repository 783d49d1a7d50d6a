/* Reading a call's values: numbers, flat tuples of them, and arrays of the input's own kind. */
#ifndef ANYPAD_READ_VALUES_H
#define ANYPAD_READ_VALUES_H

#include "call.h"

/* A call's values start with `have_no_values` and end with `release_values`, whatever happens. */
INLINE void have_no_values(Values *values)
{
    values->fills.patterns = NULL;
    values->profiles = NULL;
}

void release_values(Values *values);

/* Read every side's value into the call's job, whatever its width, as Python checks them all. */
Status read_values(Call *call);

#endif
