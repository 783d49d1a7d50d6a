/* The transpose of padding, for float and double: copy the interior, then add the borders. */
#ifndef ANYPAD_FOLD_H
#define ANYPAD_FOLD_H

#include "plan.h"

/* Whether the result's rows are contiguous, and the last level's interior is one plain run. */
bool can_fold(const Plan *plan, i64 float_bytes);

/* Whether at most about `most_terms` cells are added one by one into any cell of the result. */
bool has_short_sums(const Plan *plan, i64 most_terms);

/* Write the result. The padded array is only read. */
void fold_floats(const Plan *plan, char *padded, char *result);
void fold_doubles(const Plan *plan, char *padded, char *result);

#endif
