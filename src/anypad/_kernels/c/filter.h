/* Filtering with the borders built in.
 *
 * The result is cut into tiles. The cells that a tile reads are a window of the padded array, which
 * pad.c and walls.c write into a buffer that stays in cache. Each filter is then swept over that
 * buffer, and the last one writes the result. So no border is a special case here. A tile that has
 * no border at all is read where it lies.
 *
 * Integers become floats in that buffer. To skip NaN cells, the filters are also swept over a
 * buffer of flags. For either, the last filter writes a buffer too, from which tile.c makes the
 * result.
 */
#ifndef ANYPAD_FILTER_H
#define ANYPAD_FILTER_H

#include "spots.h"
#include "threads.h"
#include "values.h"

#define MOST_SUM_TABLES 32 /* copies of the weights' gradient, which threads fill side by side */

/* Its own arrays by axis are in the result's order, as a Filter's are. */
typedef struct {
    const Request *request;
    const Extent *extent;
    const Values *values;
    bool has_walls; /* Some border is computed. */
    const Array *input;
    const Arithmetic *arithmetic;
    int rank;
    const int *order; /* of the input's axes in the result's memory */
    int filter_count;
    Filter *filters;
    i64 taps;      /* of all filters together */
    Shares shares; /* if NaN cells are skipped */

    char *result; /* or its gradient, which is only read */
    i64 shape[MAX_RANK];
    i64 strides[MAX_RANK];
    i64 halo[MAX_RANK]; /* how many more cells are read than are written */

    i64 tile[MAX_RANK]; /* its shape in the result */
    i64 tile_count;
    i64 tile_cells; /* in the result */
    i64 tile_bytes; /* with its halos */

    double *sums; /* tables of the weights' gradient, or NULL to make the result */
    i64 sum_tables;
    /* The tiles that are being made, of the result or of each table. */
    i64 round_start;
    i64 round_stop;
    bool lacks_memory;
    volatile bool troubled; /* Python must do the work again. */
} Filtering;

/* Make the tiles from `round_start` to `round_stop`. */
void run_round(Filtering *filtering, Team team);

/* The tiles that add to one table of the gradient, or all those of the result. */
INLINE i64 tiles_in_turn(const Filtering *filtering)
{
    if (filtering->sums)
        return divided_up(filtering->tile_count, filtering->sum_tables);
    return filtering->tile_count;
}

#endif
