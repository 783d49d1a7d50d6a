/* Moving one tile of a filter from the input into a buffer, and from a buffer into the result. */
#ifndef ANYPAD_TILE_H
#define ANYPAD_TILE_H

#include "filter.h"

typedef struct {
    i64 start[MAX_RANK];
    i64 shape[MAX_RANK];
    i64 padded[MAX_RANK]; /* the shape that the next filter reads */
    char *result;
} Tile;

/* A tile's results, each in a dense buffer, before they take the result's form. */
typedef struct {
    const char *sums;
    const char *counted; /* the sums of the taps that counted, or NULL if all do */
    char *spare;         /* another buffer */
} Swept;

/* Write the window of the padded array that a tile reads, as floats. An input of integers is padded
 * in `spare` first. Returns false as `compute_walls` does. */
bool load_tile(const Filtering *filtering, const Tile *tile, Plan *plan, char *buffer, char *spare);

void store_tile(const Filtering *filtering, const Tile *tile, Swept swept);

#endif
