/* Reducing each lane of a block to its mean, maximum or minimum. */
#ifndef ANYPAD_REDUCE_H
#define ANYPAD_REDUCE_H

#include "loops.h"

/* The cells of one lane. */
typedef struct {
    i64 count;
    i64 stride;
} Lane;

/* Whether a reduction can be made in a request's items, over so many of them. */
bool can_reduce(const Request *request, i64 reduction, i64 count);

/* Reduce the lane that starts at each EDGE of a nest, and write the result to its TARGET. */
void reduce_nest(const Nest *nest, Cursor cursor, Lane lane, const Request *request, i64 reduction);

#endif
