/* Reading a list of plain numbers as the items of an array. */
#ifndef ANYPAD_LISTS_H
#define ANYPAD_LISTS_H

#include "objects.h"

#include "../request.h"

/* Whether the request's items are integers, float32 or float64. */
bool can_hold_lists(const Request *request);

/* Store the items side by side at the start of `room`, which has an i64 for each. Returns false if
 * the list holds anything but numbers that such an item can. */
bool read_list(PyObject *list, i64 length, const Request *request, i64 *room);

#endif
