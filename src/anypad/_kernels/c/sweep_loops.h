/* A template of the loops of a sweep.
 *
 * sweep.c includes it once for each float type and vector width, and first defines these:
 *   REAL          float or double
 *   VECTOR_BYTES  16, 32 or 64
 *   TARGETED      the attribute that lets a function use such vectors
 *
 * The inline functions take a Sweep by value, so that its fields stay in registers.
 */

#define Vector NAME(Vector)
#include "sweep_vectors.h"

/* One tap's weight for each lane. The tap after the last gives the bias. */
TARGETED INLINE Vector NAME(weight)(const char *weights, i64 tap, i64 tap_pitch)
{
    if (tap_pitch != 0)
        return NAME(load)(weights + tap * tap_pitch);
    return ((const REAL *)weights)[tap] - (Vector){0};
}

#define EACH_SPOT UNROLLED for (int k = 0; k < count; k++)
#define WEIGHT(tap) NAME(weight)(weights, tap, sweep.tap_pitch)
#define CELLS(offset) NAME(load)(from[k] + (offset))

/* Compute `count` spots, and store no more of each than `most`. Both rows add their taps in the
 * same order, so that a result does not depend on where it lies. */
TARGETED INLINE void NAME(correlate_spots)(const Sweep sweep, const Spot *spot, int count,
                                           Pairing pairing, const char *tile, const char *weights,
                                           char *result, Mask most)
{
    Vector first[SPOTS];
    Vector second[SPOTS];
    const char *from[SPOTS];
    EACH_SPOT {
        second[k] = WEIGHT(sweep.taps);
        first[k] = second[k];
        from[k] = tile + spot[k].from;
    }
    UNROLLED for (int k = 0; k < count; k += WIDEST_VECTOR / sizeof(Vector)) {
        for (int row = 0; row < PAIRED_ROWS; row++)
            PREFETCH((uintptr_t)result + sweep.ahead + row * sweep.to_row + spot[k].to);
    }

    const i64 own_taps = pairing == SHARING ? sweep.unshared : sweep.taps;
    for (i64 tap = 0; tap < own_taps; tap++) {
        EACH_SPOT {
            first[k] += WEIGHT(tap) * CELLS(sweep.offsets[tap]);
            if (pairing == APART)
                second[k] += WEIGHT(tap) * CELLS(sweep.offsets[tap] + sweep.from_row);
        }
    }
    if (pairing == SHARING) {
        for (i64 tap = sweep.unshared; tap < sweep.taps; tap++) {
            const Vector for_first = WEIGHT(tap);
            const Vector for_second = WEIGHT(tap - sweep.unshared);
            EACH_SPOT {
                const Vector cells = NAME(in_register)(CELLS(sweep.offsets[tap]));
                first[k] += for_first * cells;
                second[k] += for_second * cells;
            }
        }
        for (i64 tap = sweep.taps - sweep.unshared; tap < sweep.taps; tap++) {
            EACH_SPOT {
                second[k] += WEIGHT(tap) * CELLS(sweep.offsets[tap] + sweep.from_row);
            }
        }
    }

    EACH_SPOT {
        first[k] = NAME(in_register)(first[k]);
        second[k] = NAME(in_register)(second[k]);
    }
    EACH_SPOT {
        NAME(store_part)(result + spot[k].to, first[k], spot[k].kept[FIRST_ROW] & most);
        if (pairing != ONE_ROW) {
            char *to = result + spot[k].to + sweep.to_row;
            NAME(store_part)(to, second[k], spot[k].kept[SECOND_ROW] & most);
        }
    }
}

/* Compute the whole vectors that each row starts with. */
TARGETED INLINE void NAME(correlate_runs)(Sweep sweep, int count, Pairing pairing, const char *tile,
                                          const char *weights, char *result)
{
    const i64 vector = sizeof(Vector);
    i64 step = count * vector;
    Spot in_a_row[SPOTS];
    EACH_SPOT {
        in_a_row[k] = (Spot){k * vector, k * vector, {WHOLE_MASK, WHOLE_MASK}};
    }
    if (pairing == ONE_ROW) { /* The next few vectors stand in for a second row. */
        pairing = APART;
        sweep.from_row = step;
        sweep.to_row = step;
        step *= PAIRED_ROWS;
    }
    for (const Spot *row = sweep.rows; row < sweep.rows + sweep.row_count; row++) {
        for (i64 at = 0; at < sweep.run_bytes; at += step) {
            NAME(correlate_spots)(sweep, in_a_row, count, pairing, tile + row->from + at, weights,
                                  result + row->to + at, first_bytes(vector));
        }
    }
}

/* Compute all results, `count` spots at a time. */
TARGETED INLINE void NAME(correlate_all)(Sweep sweep, int count, Pairing pairing,
                                         const char *__restrict tile,
                                         const char *__restrict weights, char *__restrict result)
{
    const i64 vector = sizeof(Vector);
    const Spot *const end = sweep.spots + sweep.spot_count;
    if (sweep.tap_pitch != 0) {
        for (const Spot *spot = sweep.spots; spot < end; spot += count) {
            for (i64 at = 0; at < sweep.depth; at += vector) {
                NAME(correlate_spots)(sweep, spot, count, pairing, tile + at, weights + at,
                                      result + at, first_bytes(smaller(sweep.depth - at, vector)));
            }
        }
        return;
    }
    for (i64 plane = 0; plane < sweep.planes; plane++) {
        const char *from = tile + plane * sweep.from_plane;
        const char *own_weights = weights + plane * (sweep.taps + 1) * sizeof(REAL);
        char *to = result + plane * sweep.to_plane;
        NAME(correlate_runs)(sweep, count, pairing, from, own_weights, to);
        for (const Spot *spot = sweep.spots; spot < end; spot += count) {
            NAME(correlate_spots)(sweep, spot, count, pairing, from, own_weights, to,
                                  first_bytes(vector));
        }
    }
}

TARGETED static void NAME(correlate)(const Sweep *given, const char *tile, const char *weights,
                                     char *result)
{
    Sweep sweep = *given;
    if (sweep.taps == SQUARE_TAPS && sweep.unshared == SQUARE_ROW) {
        /* The loops of a 3x3 filter are so short that unrolling pays, for which the compiler must
         * see constants. Its weights then take nine registers, of which narrow vectors have only
         * sixteen. */
        sweep.taps = SQUARE_TAPS;
        sweep.unshared = SQUARE_ROW;
        const int count = VECTOR_BYTES < 64 ? SPOTS / 2 : SPOTS;
        NAME(correlate_all)(sweep, count, SHARING, tile, weights, result);
    } else if (sweep.unshared < sweep.taps) {
        NAME(correlate_all)(sweep, SPOTS, SHARING, tile, weights, result);
    } else {
        NAME(correlate_all)(sweep, SPOTS, ONE_ROW, tile, weights, result);
    }
}

#define EACH_TAP UNROLLED for (int k = 0; k < SUMMED_TAPS; k++)

/* Add up the products of SUMMED_TAPS taps in one plane, and keep the first `count` of the sums. */
TARGETED INLINE void NAME(sum_plane)(const Sweep sweep, const i64 *offsets, const char *tile,
                                     const char *grad, double *sums, i64 count)
{
    Vector products[SUMMED_TAPS];
    EACH_TAP {
        products[k] = (Vector){0};
    }
    for (const Spot *row = sweep.rows; row < sweep.rows + sweep.row_count; row++) {
        for (int i = 0; i < PAIRED_ROWS; i++) {
            if (row->kept[i] == 0)
                continue;
            for (i64 at = 0; at < sweep.run_bytes; at += sizeof(Vector)) {
                const char *from = tile + row->from + i * sweep.from_row + at;
                const Vector factor = NAME(load)(grad + row->to + i * sweep.to_row + at);
                EACH_TAP {
                    products[k] += factor * NAME(load)(from + offsets[k]);
                }
            }
        }
    }
    for (const Spot *spot = sweep.spots; spot < sweep.spots + sweep.spot_count; spot++) {
        for (int i = 0; i < PAIRED_ROWS; i++) {
            const Mask kept = spot->kept[i];
            if (kept == 0)
                continue;
            const char *from = tile + spot->from + i * sweep.from_row;
            const Vector factor = NAME(load_part)(grad + spot->to + i * sweep.to_row, kept);
            EACH_TAP {
                products[k] += factor * NAME(load_masked)(from + offsets[k], kept);
            }
        }
    }
    REAL totals[SUMMED_TAPS];
    EACH_TAP {
        totals[k] = NAME(total)(NAME(in_register)(products[k]));
    }
    for (i64 k = 0; k < count; k++)
        sums[k] += totals[k];
}

/* The same where each lane has weights of its own, for the vector of channels that starts `at`. */
TARGETED INLINE void NAME(sum_lanes)(const Sweep sweep, const i64 *offsets, const char *tile,
                                     const char *grad, double *sums, i64 count, i64 at)
{
    const i64 bytes = smaller(sweep.depth - at, sizeof(Vector));
    const Mask kept = first_bytes(bytes);
    Vector products[SUMMED_TAPS];
    EACH_TAP {
        products[k] = (Vector){0};
    }
    for (const Spot *spot = sweep.spots; spot < sweep.spots + sweep.spot_count; spot++) {
        for (int i = 0; i < PAIRED_ROWS; i++) {
            if (spot->kept[i] == 0)
                continue;
            const char *from = tile + spot->from + i * sweep.from_row + at;
            const Vector factor = NAME(load_part)(grad + spot->to + i * sweep.to_row + at, kept);
            EACH_TAP {
                products[k] += factor * NAME(load)(from + offsets[k]);
            }
        }
    }
    REAL lanes[SUMMED_TAPS][sizeof(Vector) / sizeof(REAL)];
    EACH_TAP {
        const Vector product = NAME(in_register)(products[k]);
        memcpy(lanes[k], &product, sizeof product);
    }
    for (i64 k = 0; k < count; k++) {
        double *own = sums + (k * sweep.tap_pitch + at) / (i64)sizeof(REAL);
        for (i64 lane = 0; lane < bytes / (i64)sizeof(REAL); lane++)
            own[lane] += lanes[k][lane];
    }
}

TARGETED static void NAME(sum_products)(const Sweep *sweep, const char *tile, const char *grad,
                                        double *sums)
{
    for (i64 first = 0; first < sweep->taps; first += SUMMED_TAPS) {
        const i64 count = smaller(sweep->taps - first, SUMMED_TAPS);
        i64 offsets[SUMMED_TAPS];
        for (int k = 0; k < SUMMED_TAPS; k++)
            offsets[k] = sweep->offsets[first + smaller(k, count - 1)];
        if (sweep->tap_pitch != 0) {
            double *own = sums + first * sweep->tap_pitch / (i64)sizeof(REAL);
            for (i64 at = 0; at < sweep->depth; at += sizeof(Vector))
                NAME(sum_lanes)(*sweep, offsets, tile, grad, own, count, at);
            continue;
        }
        for (i64 plane = 0; plane < sweep->planes; plane++) {
            NAME(sum_plane)(*sweep, offsets, tile + plane * sweep->from_plane,
                            grad + plane * sweep->to_plane,
                            sums + plane * (sweep->taps + 1) + first, count);
        }
    }
}

#include "cell_loops.h"

static const Arithmetic NAME(arithmetic) = {
    .vector_bytes = sizeof(Vector),
    .correlate = NAME(correlate),
    .sum_products = NAME(sum_products),
    .widen = NAME(widen),
    .narrow = NAME(narrow),
    .take_out_nan = NAME(take_out_nan),
    .rescale = NAME(rescale),
};

#undef EACH_TAP
#undef CELLS
#undef WEIGHT
#undef EACH_SPOT
#undef Vector
#undef REAL
