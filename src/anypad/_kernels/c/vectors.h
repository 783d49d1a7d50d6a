/* The loops of sweep.h, which includes this once for each width of VECTOR.
 *
 * The file then includes itself for each REAL type. Without GNU C, a vector is a single float.
 */
#ifndef REAL

#define REAL float
#include "vectors.h"
#define REAL double
#include "vectors.h"
#undef VECTOR
#undef TARGETED

#else

#define Vector NAME(Vector)
#define Lanes NAME(Lanes)
#if defined(__GNUC__)
typedef REAL Vector __attribute__((vector_size(VECTOR)));
typedef int32_t Lanes __attribute__((vector_size(VECTOR)));
#else
typedef REAL Vector;
#endif

TARGETED INLINE Vector NAME(load)(const char *from)
{
    Vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

#if VECTOR < 64 && defined(__GNUC__)
TARGETED INLINE Lanes NAME(lanes)(Mask kept)
{
    return ((Lanes)NAME(load)((const char *)MASK_BITS) & (int32_t)kept) != 0;
}
#endif

/* A part of a vector, and zeros. Nothing else is read. */
TARGETED INLINE Vector NAME(load_part)(const char *from, Mask kept)
{
#if VECTOR == 64
    return (Vector)_mm512_maskz_loadu_epi32(kept, from);
#elif VECTOR == 32
    return (Vector)_mm256_maskload_ps((const float *)from, (__m256i)NAME(lanes)(kept));
#else
    if (kept == first_bytes(sizeof(Vector)))
        return NAME(load)(from);
    char part[sizeof(Vector)] = {0};
    for (size_t i = 0; i < sizeof part && kept >> i / 4; i += sizeof(REAL))
        memcpy(part + i, from + i, sizeof(REAL));
    return NAME(load)(part);
#endif
}

/* The same, from where a whole vector may be read. */
TARGETED INLINE Vector NAME(load_masked)(const char *from, Mask kept)
{
#if VECTOR < 64 && defined(__GNUC__)
    return (Vector)((Lanes)NAME(load)(from) & NAME(lanes)(kept));
#else
    return NAME(load_part)(from, kept);
#endif
}

TARGETED INLINE void NAME(store_part)(char *to, Vector v, Mask kept)
{
#if VECTOR == 64
    _mm512_mask_storeu_epi32(to, kept, (__m512i)v);
#else
    if (kept == first_bytes(sizeof v)) {
        memcpy(to, &v, sizeof v);
        return;
    }
    const Vector part = v;
    size_t done = 0;
    for (size_t piece = sizeof v / 2; piece >= sizeof(REAL); piece /= 2)
        if (kept >> ((done + piece) / 4 - 1))
            memcpy(to + done, (const char *)&part + done, piece), done += piece;
#endif
}

/* Else a compiler would load the same cells twice, or put off a sum until its store. */
TARGETED INLINE Vector NAME(in_register)(Vector v)
{
#if CHOOSES_VECTORS
    __asm__ volatile("" : "+v"(v));
#endif
    return v;
}

TARGETED INLINE Vector NAME(weight)(const char *weights, i64 tap, i64 tap_pitch)
{
    return tap_pitch ? NAME(load)(weights + tap * tap_pitch)
                     : ((const REAL *)weights)[tap] - (Vector){0};
}

/* Compute `count` spots. Both rows add their taps in the same order, so that a result does not
 * depend on where it lies. */
TARGETED INLINE void NAME(correlate_spots)(const Sweep s, const Spot *spot, int count, Pairing rows,
                                           const char *tile, const char *weights, char *result,
                                           Mask most)
{
#define EACH_SPOT UNROLLED for (int k = 0; k < count; k++)
#define WEIGHT(tap) NAME(weight)(weights, tap, s.tap_pitch)
#define CELLS(offset) NAME(load)(from[k] + (offset))
    Vector first[SPOTS], second[SPOTS];
    const char *from[SPOTS];
    EACH_SPOT first[k] = second[k] = WEIGHT(s.taps), from[k] = tile + spot[k].from;
    UNROLLED for (int k = 0; k < count; k += WIDEST_VECTOR / sizeof(Vector))
        for (int row = 0; row < 2; row++)
            PREFETCH((uintptr_t)result + s.ahead + row * s.to_row + spot[k].to);
    for (i64 t = 0; t < (rows == SHARING ? s.unshared : s.taps); t++)
        EACH_SPOT {
            first[k] += WEIGHT(t) * CELLS(s.offsets[t]);
            if (rows == APART)
                second[k] += WEIGHT(t) * CELLS(s.offsets[t] + s.from_row);
        }
    for (i64 t = s.unshared; rows == SHARING && t < s.taps; t++) {
        const Vector own = WEIGHT(t), earlier = WEIGHT(t - s.unshared);
        EACH_SPOT {
            const Vector cells = NAME(in_register)(CELLS(s.offsets[t]));
            first[k] += own * cells, second[k] += earlier * cells;
        }
    }
    for (i64 t = s.taps - s.unshared; rows == SHARING && t < s.taps; t++)
        EACH_SPOT second[k] += WEIGHT(t) * CELLS(s.offsets[t] + s.from_row);
    EACH_SPOT first[k] = NAME(in_register)(first[k]), second[k] = NAME(in_register)(second[k]);
    EACH_SPOT {
        NAME(store_part)(result + spot[k].to, first[k], spot[k].kept[0] & most);
        if (rows != ONE)
            NAME(store_part)(result + spot[k].to + s.to_row, second[k], spot[k].kept[1] & most);
    }
#undef CELLS
#undef WEIGHT
#undef EACH_SPOT
}

TARGETED INLINE void NAME(correlate_runs)(Sweep s, int count, Pairing rows, const char *tile,
                                          const char *weights, char *result)
{
    const i64 vector = sizeof(Vector);
    Spot next[SPOTS];
    UNROLLED for (int k = 0; k < count; k++)
        next[k] = (Spot){k * vector, k * vector, {~0u, ~0u}};
    if (rows == ONE) /* The next few vectors stand in for a second row. */
        rows = APART, s.from_row = s.to_row = count * vector;
    for (const Spot *row = s.rows; row < s.rows + s.row_count; row++)
        for (i64 at = 0; at < s.run; at += count * vector * (rows == APART ? 2 : 1))
            NAME(correlate_spots)(s, next, count, rows, tile + row->from + at, weights,
                                  result + row->to + at, first_bytes(vector));
}

TARGETED INLINE void NAME(correlate_all)(Sweep s, int count, Pairing rows,
                                         const char *restrict tile, const char *restrict weights,
                                         char *restrict result)
{
    const i64 vector = sizeof(Vector);
    const Spot *const end = s.spots + s.spot_count;
    for (const Spot *spot = s.spots; spot < end && s.tap_pitch; spot += count)
        for (i64 at = 0; at < s.depth; at += vector)
            NAME(correlate_spots)(s, spot, count, rows, tile + at, weights + at, result + at,
                                  first_bytes(smaller(s.depth - at, vector)));
    for (i64 i = 0; i < s.planes && !s.tap_pitch; i++) {
        const char *from = tile + i * s.from_plane;
        const char *own = weights + i * (s.taps + 1) * sizeof(REAL);
        char *to = result + i * s.to_plane;
        NAME(correlate_runs)(s, count, rows, from, own, to);
        for (const Spot *spot = s.spots; spot < end; spot += count)
            NAME(correlate_spots)(s, spot, count, rows, from, own, to, first_bytes(vector));
    }
}

TARGETED static void NAME(correlate)(const Sweep *sweep, const char *tile, const char *weights,
                                     char *result)
{
    Sweep s = *sweep;
    if (s.taps == 9 && s.unshared == 3) {
        /* The loops of a 3x3 kernel are so short that unrolling pays. Its weights then take nine
         * registers, of which narrow vectors have only sixteen. */
        s.taps = 9, s.unshared = 3;
        NAME(correlate_all)(s, VECTOR < 64 ? SPOTS / 2 : SPOTS, SHARING, tile, weights, result);
    } else if (s.unshared < s.taps)
        NAME(correlate_all)(s, SPOTS, SHARING, tile, weights, result);
    else
        NAME(correlate_all)(s, SPOTS, ONE, tile, weights, result);
}

/* The sum of the lanes, by halves. */
TARGETED INLINE REAL NAME(total)(Vector v)
{
#if VECTOR == 64
    return sizeof(REAL) == 4 ? _mm512_reduce_add_ps((__m512)v) : _mm512_reduce_add_pd((__m512d)v);
#elif VECTOR == 32
    typedef REAL Half __attribute__((vector_size(16)));
    const Half low = (Half)_mm256_castps256_ps128((__m256)v);
    return NAME_FOR(total, REAL, 16)(low + (Half)_mm256_extractf128_ps((__m256)v, 1));
#else
    REAL lanes[sizeof v / sizeof(REAL)];
    memcpy(lanes, &v, sizeof v);
    for (size_t half = sizeof v / sizeof(REAL) / 2; half; half /= 2)
        for (size_t i = 0; i < half; i++)
            lanes[i] += lanes[half + i];
    return lanes[0];
#endif
}

/* Add up the products of TAPS taps in one plane, and keep the first `count` of the sums. */
TARGETED INLINE void NAME(sum_plane)(const Sweep s, const i64 *offsets, const char *tile,
                                     const char *grad, double *sums, i64 count)
{
#define EACH_TAP UNROLLED for (int k = 0; k < TAPS; k++)
    Vector own[TAPS];
    EACH_TAP own[k] = (Vector){0};
    for (const Spot *row = s.rows; row < s.rows + s.row_count; row++)
        for (int i = 0; i < 2; i++)
            for (i64 at = 0; row->kept[i] && at < s.run; at += sizeof(Vector)) {
                const char *from = tile + row->from + i * s.from_row + at;
                const Vector factor = NAME(load)(grad + row->to + i * s.to_row + at);
                EACH_TAP own[k] += factor * NAME(load)(from + offsets[k]);
            }
    for (const Spot *spot = s.spots; spot < s.spots + s.spot_count; spot++)
        for (int i = 0; i < 2; i++)
            if (spot->kept[i]) {
                const Mask kept = spot->kept[i];
                const char *from = tile + spot->from + i * s.from_row;
                const Vector factor = NAME(load_part)(grad + spot->to + i * s.to_row, kept);
                EACH_TAP own[k] += factor * NAME(load_masked)(from + offsets[k], kept);
            }
    REAL totals[TAPS];
    EACH_TAP totals[k] = NAME(total)(NAME(in_register)(own[k]));
    for (i64 k = 0; k < count; k++)
        sums[k] += totals[k];
#undef EACH_TAP
}

TARGETED static void NAME(sum_products)(const Sweep *s, const char *tile, const char *grad,
                                        double *sums)
{
    for (i64 first = 0; first < s->taps; first += TAPS) {
        const i64 count = smaller(s->taps - first, TAPS);
        i64 offsets[TAPS];
        for (int k = 0; k < TAPS; k++)
            offsets[k] = s->offsets[first + smaller(k, count - 1)];
        for (i64 i = 0; i < s->planes; i++)
            NAME(sum_plane)(*s, offsets, tile + i * s->from_plane, grad + i * s->to_plane,
                            sums + i * (s->taps + 1) + first, count);
    }
}

static const Arithmetic NAME(arithmetic) = {sizeof(Vector), NAME(correlate), NAME(sum_products)};

#undef Lanes
#undef Vector
#undef REAL

#endif
