/* Padding in one pass over the output. */
#ifndef ANYPAD_PAD_H
#define ANYPAD_PAD_H

#include "plan.h"

/* Write the padded array. The input is only read. */
void pad(const Plan *plan, char *padded, char *input);

#endif
