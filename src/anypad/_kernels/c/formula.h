/* Computing a block of border cells by a formula. */
#ifndef ANYPAD_FORMULA_H
#define ANYPAD_FORMULA_H

#include <fenv.h>

#include "loops.h"

#define TROUBLES (FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID | FE_DIVBYZERO)

/* Each thread has flags of its own for what its floats did. */
INLINE bool floats_had_trouble(void) { return fetestexcept(TROUBLES) != 0; }

INLINE void start_watching_floats(void)
{
    if (floats_had_trouble()) /* Testing is much faster than clearing. */
        feclearexcept(TROUBLES);
}

/* Whether formulas can be computed in a request's items. */
bool can_compute(const Request *request);

/* Write a computed side's cells to the target, and use up the nest.
 * Returns false if memory is short. */
bool compute_nest(Nest *nest, Cursor cursor, const Request *request, const Side *side, i64 width);

#endif
