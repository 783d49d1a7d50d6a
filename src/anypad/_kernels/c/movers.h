/* What is done with the blocks of a box. */
#ifndef ANYPAD_MOVERS_H
#define ANYPAD_MOVERS_H

#include "boxes.h"

/* Copy a block out of the array, or write its fill. The context is the call's Fills. */
BlockMover take_block;

/* Copy a block into the array, or drop it if it lies in a fill. It needs no context. */
BlockMover put_block;

/* The mover that adds where `put_block` copies, or NULL if these items cannot be added. */
BlockMover *block_adder(const Request *request);

#endif
