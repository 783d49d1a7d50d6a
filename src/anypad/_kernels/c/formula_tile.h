/* Making the steps of a formula for one tile of cells.
 *
 * Each step is one plain loop over vectors. The steps are those that Python would make on arrays,
 * in the same order, so they round alike.
 */
#ifndef ANYPAD_FORMULA_TILE_H
#define ANYPAD_FORMULA_TILE_H

#include "loops.h"

#define TILE_BYTES 2048 /* of one step's results */
#define TILE_DEPTH 3    /* Tiles are cut from this many innermost loops. */

typedef unsigned OperandSet; /* a bit for each operand */
#define NEW_TILE (1u << OPERANDS) /* Every step depends on this, so that a first tile makes all. */
#define EVERYTHING (~(OperandSet)0)

typedef union {
    float floats[TILE_BYTES / sizeof(float)];
    double doubles[TILE_BYTES / sizeof(double)];
    uint32_t narrow[TILE_BYTES / sizeof(uint32_t)];
    uint64_t wide[TILE_BYTES / sizeof(uint64_t)];
} Lanes;

typedef struct Evaluator Evaluator;
typedef void TileFunction(Evaluator *evaluator, Cursor cursor, int cells, OperandSet changed);

struct Evaluator {
    TileFunction *compute_tile;
    const Step *steps;
    i64 step_count;
    i64 width; /* of the border */
    i64 itemsize;
    i64 most_cells;        /* in one tile */
    Loop tile[TILE_DEPTH]; /* with the counts of the tile at hand */
    Loop layers;           /* Each tile is made at each of these distances. */
    OperandSet varying;    /* These differ between the cells of a tile. */
    OperandSet needs[MOST_STEPS];
    /* The results hold for so many cells, with the operands at these places. */
    i64 last_cells;
    Cursor last_cursor;
    Lanes results[]; /* one for each step */
};

/* NULL for items that no formula can be computed in. */
TileFunction *tile_function(const Request *request);

/* The bytes of the lanes that a request's tile function computes in. */
i64 lane_bytes(const Request *request);

#endif
