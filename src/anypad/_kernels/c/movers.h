/* What is done with the blocks of a box. */
#ifndef ANYPAD_MOVERS_H
#define ANYPAD_MOVERS_H

#include "boxes.h"

/* Copy a block out of the array, or write its fill. The context is the call's Fills. */
BlockMover take_block;

/* These two drop a block that lies in a fill, and need no context. */
BlockMover put_block;                            /* It copies a block into the array. */
BlockMover *block_adder(const Request *request); /* NULL if these items cannot be added */

#endif
