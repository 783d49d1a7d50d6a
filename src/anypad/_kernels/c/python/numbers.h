/* Storing a Python number as one item of an array. */
#ifndef ANYPAD_NUMBERS_H
#define ANYPAD_NUMBERS_H

#include "objects.h"

#include "../request.h"

#define LARGEST_EXACT ((i64)1 << 53) /* A double holds every integer up to here. */

/* Returns false unless the number needs no check beyond its range. In a checked request, it is
 * given as the item's bytes. */
bool read_item(PyObject *number, const Request *request, char *item);

/* The values of a boolean or an integer item, as far as an i64 holds them. */
void find_range(const Request *request, i64 *low, i64 *high);

/* Whether a number is so small that a float32 loses digits of it. A formula may scale it up, so
 * Python must do that first. */
bool underflows(PyObject *number, const Request *request);

#endif
