/* Applying one filter's taps to a padded tile, with the machine's widest vectors. */
#ifndef ANYPAD_SWEEP_H
#define ANYPAD_SWEEP_H

#include "basics.h"

#define WIDEST_VECTOR 64 /* bytes. A tile or the weights may be read this far past their end. */
#define SPOTS 6          /* are computed together, to keep the multipliers busy */

/* A part of a vector. It has a bit for each four bytes, of which the first few are set. */
typedef unsigned Mask;
#define BYTES_PER_MASK_BIT 4
#define WHOLE_MASK (~0u)

INLINE Mask first_bytes(i64 count) { return (1u << ((uint64_t)count / BYTES_PER_MASK_BIT)) - 1; }

enum { FIRST_ROW, SECOND_ROW, PAIRED_ROWS };

/* One vector of results. Where a sweep pairs rows, it also stands for the vector one row on. */
typedef struct {
    i64 from;               /* an offset in the tile */
    i64 to;                 /* an offset in the result */
    Mask kept[PAIRED_ROWS]; /* the part of each of the two vectors that is a result */
} Spot;

typedef struct {
    /* Each row starts with `run_bytes` of whole vectors, SPOTS at a time. The rest are spots. */
    const Spot *rows;
    i64 row_count;
    i64 run_bytes;
    const Spot *spots; /* SPOTS more follow the last, which keep nothing. */
    i64 spot_count;

    const i64 *offsets; /* of the cell that each tap reads */
    i64 taps;

    /* Two rows of results share all their cells but those of `unshared` taps, the filter's first
     * row for one and its last for the other. Sharing halves the loads, which set the speed. */
    i64 unshared;
    i64 from_row; /* bytes between the two in the tile */
    i64 to_row;   /* and in the result */

    /* If each cell of a row has weights of its own, a spot is a whole row of `depth` bytes, and
     * the weights of two taps lie `tap_pitch` apart. Else both are 0. */
    i64 depth;
    i64 tap_pitch;

    /* Else the sweep is repeated for some planes, which each have the next weights and bias. */
    i64 planes;
    i64 from_plane;
    i64 to_plane;

    /* The next tile's input lies about this far from this tile's result. Fetching it meanwhile
     * lets reading, writing and arithmetic overlap. */
    uintptr_t ahead;
} Sweep;

/* A result's share is the sum of the taps that counted for it, over that of all taps. */
typedef struct {
    double all_taps;
    double least; /* A smaller share counts as 0. */
} Shares;

/* The loops for one float type and one vector width. */
typedef struct {
    i64 vector_bytes;
    /* The bias follows the last tap's weight. */
    void (*correlate)(const Sweep *sweep, const char *tile, const char *weights, char *result);
    /* Add each weight's gradient to `sums`, which are laid out as the weights are. */
    void (*sum_products)(const Sweep *sweep, const char *tile, const char *grad, double *sums);

    /* These take `count` cells that follow each other. Their floats must be aligned. */
    void (*widen)(char *floats, const char *from, i64 count, i64 storage);
    /* Round to the nearest integer that the storage holds. A NaN becomes 0. */
    void (*narrow)(char *to, const char *floats, i64 count, i64 storage);
    /* Put 0 in the place of each NaN. Its flag is 0, and that of any other cell is 1. */
    void (*take_out_nan)(char *floats, char *flags, i64 count);
    /* Divide each sum by its share. It is NaN if that counts as 0. */
    void (*rescale)(char *to, const char *floats, const char *tap_sums, i64 count, Shares shares);
} Arithmetic;

/* The loops for floats or doubles, with the machine's widest vectors of at most so many bytes. */
const Arithmetic *arithmetic_for(i64 itemsize, i64 most_vector_bytes);

#endif
