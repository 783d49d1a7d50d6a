/* Applying one filter's taps to a padded tile, with the machine's widest vectors. */
#ifndef ANYPAD_SWEEP_H
#define ANYPAD_SWEEP_H

#include "bytes.h"

#define WIDEST_VECTOR 64 /* bytes. A tile or the weights may be read this far past their end. */
#define SPOTS 6          /* are computed together, to keep the multipliers busy */
#define TAPS 9           /* have their gradients summed together */

#if defined(__GNUC__)
#define PREFETCH(address) __builtin_prefetch((void *)(address), 0, 2)
#define UNROLLED _Pragma("GCC unroll 16") /* so that an array of vectors stays in registers */
#else
#define UNROLLED
#define PREFETCH(address) (void)0
#endif

/* Whether a spot is computed with one of a second row, and whether the two share cells. */
typedef enum { ONE, SHARING, APART } Pairing;

typedef unsigned Mask; /* a bit for each four bytes of a vector, of which the first few are set */

INLINE Mask first_bytes(i64 count) { return (1u << (count >> 2)) - 1; }

/* One vector of results. Where a sweep pairs rows, it also stands for the vector one row on. */
typedef struct {
    i64 from, to; /* offsets in the tile and in the result */
    Mask kept[2]; /* the part of each of the two vectors that is a result */
} Spot;

typedef struct {
    /* Each row starts with `run` bytes of whole vectors, SPOTS at a time. The rest are spots. */
    const Spot *rows, *spots;
    i64 row_count, run, spot_count; /* SPOTS more spots follow, which keep nothing. */
    const i64 *offsets; /* of the cell that each tap reads */
    i64 taps;
    /* Two rows of results share all their cells but those of `unshared` taps, the kernel's first
     * row for one and its last for the other. Sharing halves the loads, which set the speed. */
    i64 unshared, from_row, to_row;
    /* If each cell of a row has weights of its own, a spot is a whole row of `depth` bytes, and
     * the weights of two taps lie `tap_pitch` apart. Else both are 0. */
    i64 depth, tap_pitch;
    /* Else the sweep is repeated for some planes, which each have the next weights and bias. */
    i64 planes, from_plane, to_plane;
    /* The next tile's input lies about this far from this tile's result. Fetching it meanwhile
     * lets reading, writing and arithmetic overlap. */
    uintptr_t ahead;
} Sweep;

/* The loops for one float type and one vector width. */
typedef struct {
    i64 vector; /* bytes */
    /* The bias follows the last tap's weight. */
    void (*correlate)(const Sweep *sweep, const char *tile, const char *weights, char *result);
    /* Add each weight's gradient to `sums`, which are laid out as the weights are. The sweep
     * must have no depth. */
    void (*sum_products)(const Sweep *sweep, const char *tile, const char *grad, double *sums);
} Arithmetic;

static const int32_t MASK_BITS[8] = {1, 2, 4, 8, 16, 32, 64, 128};

#define JOINED(name, real, bytes) name##_##real##_##bytes
#define NAME_FOR(name, real, bytes) JOINED(name, real, bytes)
#define NAME(name) NAME_FOR(name, REAL, VECTOR)

#define VECTOR 16
#define TARGETED
#include "vectors.h"

#if CHOOSES_VECTORS
#include <immintrin.h>

#define VECTOR 64
#define TARGETED __attribute__((target("avx512f")))
#include "vectors.h"

#define VECTOR 32
#define TARGETED __attribute__((target("avx2,fma")))
#include "vectors.h"
#endif

static const Arithmetic *arithmetic_for(i64 item, i64 widest)
{
#if CHOOSES_VECTORS
    if (widest >= 64 && __builtin_cpu_supports("avx512f"))
        return item == 4 ? &arithmetic_float_64 : &arithmetic_double_64;
    if (widest >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return item == 4 ? &arithmetic_float_32 : &arithmetic_double_32;
#endif
    return item == 4 ? &arithmetic_float_16 : &arithmetic_double_16;
}

#endif
