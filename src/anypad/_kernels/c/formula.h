/* Computing a block of border cells by a formula. */
#ifndef ANYPAD_FORMULA_H
#define ANYPAD_FORMULA_H

#include "loops.h"

/* Whether formulas can be computed in a request's items. */
bool can_compute(const Request *request);

/* Write a computed side's cells to the target, and use up the nest.
 * Returns false if memory is short. */
bool compute_nest(Nest *nest, Cursor cursor, const Request *request, const Side *side, i64 width);

#endif
