/* Dividing the work of a filter into tiles, and the tiles into rounds. */
#ifndef ANYPAD_TILING_H
#define ANYPAD_TILING_H

#include "filter.h"

/* Whether padding every axis at once makes far more cells than padding any one of them, or needs
 * tiles so large that a signal would have to wait. Python then takes the axes in turn. */
bool is_better_in_turn(const Request *request, const Extent *extent);

/* Count the taps, and choose the tiles. Threads have no say in this, so that their number changes
 * no sum. */
void choose_tiles(Filtering *filtering);

/* The bytes of a copy that takes about as long as the filtering. Threads are counted by this. */
i64 work_in_bytes(const Filtering *filtering);

/* How many tables of the gradient to fill. */
i64 count_sum_tables(const Filtering *filtering);

/* How many tiles, of the result or of each table, to make before Python may handle a signal. */
i64 tiles_per_round(const Filtering *filtering, Team team);

#endif
