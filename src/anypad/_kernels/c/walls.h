/* Computing the borders of a window that one pass has written.
 *
 * That pass gives each cell of a computed border the cell that it mirrors. The formulas then turn
 * those into the border in place. So a filter's tiles need no cell from outside themselves.
 */
#ifndef ANYPAD_WALLS_H
#define ANYPAD_WALLS_H

#include "values.h"

/* A dense window of the padded array. Where it has a computed border, it has that edge too. */
typedef struct {
    char *first;
    const Extent *extent;
    const Extent *whole; /* of the padded array */
    const int *order;    /* of its axes in memory */
} Window;

/* Every value must be a single item. Returns false if a float went out of range or was invalid, or
 * if memory is short. */
bool compute_walls(const Window *window, const Request *request, const Values *values);

#endif
