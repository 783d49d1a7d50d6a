/* Writing one item of a batch with no plan: rows of its own cells, with one fill around them. */
#ifndef ANYPAD_ITEM_ROWS_H
#define ANYPAD_ITEM_ROWS_H

#include "plan.h"

/* Write an item that has cells to its place, which is dense in C order. The fill is that of slot 0.
 * Returns false, and writes nothing, if the cells of the item's rows do not follow each other. */
bool write_item_rows(const Array *place, const Array *item, const Extent *extent,
                     const Fills *fills);

#endif
