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
#define EACH_SPOT for (int k = 0; k < SPOTS; k++)

TARGETED INLINE Vector NAME(load)(const char *from)
{
    Vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* A part of a vector, and zeros. Nothing else is read. */
TARGETED INLINE Vector NAME(load_part)(const char *from, Mask kept)
{
#if VECTOR == 64
    return (Vector)_mm512_maskz_loadu_epi32(kept, from);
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
    const Lanes bits = (Lanes)NAME(load)((const char *)MASK_BITS);
    return (Vector)((Lanes)NAME(load)(from) & ((bits & (int32_t)kept) != 0));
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

TARGETED INLINE Vector NAME(weight)(const char *weights, i64 tap, i64 tap_pitch, int by_lane)
{
    return by_lane ? NAME(load)(weights + tap * tap_pitch)
                   : ((const REAL *)weights)[tap] - (Vector){0};
}

/* Both rows add their taps in the same order, so a result does not depend on where it lies. */
TARGETED INLINE void NAME(correlate_spots)(const Sweep s, const Spot *spot, const char *tile,
                                           const char *weights, char *result, Mask most, int by_lane)
{
#define WEIGHT(tap) NAME(weight)(weights, tap, s.tap_pitch, by_lane)
    Vector first[SPOTS], second[SPOTS];
    const char *from[SPOTS];
    EACH_SPOT first[k] = second[k] = WEIGHT(s.taps), from[k] = tile + spot[k].from;
#if defined(__GNUC__)
    for (int row = 0; s.ahead && row < 2; row++)
        EACH_SPOT __builtin_prefetch((void *)((uintptr_t)result + s.ahead + row * s.to_row + spot[k].to), 0, 2);
#endif
    for (i64 t = 0; t < s.unshared; t++)
        EACH_SPOT first[k] += WEIGHT(t) * NAME(load)(from[k] + s.offsets[t]);
    if (s.unshared < s.taps) {
        for (i64 t = s.unshared; t < s.taps; t++) {
            const Vector own = WEIGHT(t), earlier = WEIGHT(t - s.unshared);
            EACH_SPOT {
                Vector cells = NAME(load)(from[k] + s.offsets[t]);
#if VECTOR > 16 /* A compiler would rather load them twice than keep them in a register. */
                __asm__("" : "+v"(cells));
#endif
                first[k] += own * cells, second[k] += earlier * cells;
            }
        }
        for (i64 t = s.taps - s.unshared; t < s.taps; t++)
            EACH_SPOT second[k] += WEIGHT(t) * NAME(load)(from[k] + (s.offsets[t] + s.from_row));
    }
    EACH_SPOT NAME(store_part)(result + spot[k].to, first[k], spot[k].kept[0] & most);
    if (s.unshared < s.taps)
        EACH_SPOT NAME(store_part)(result + spot[k].to + s.to_row, second[k], spot[k].kept[1] & most);
#undef WEIGHT
}

TARGETED INLINE void NAME(correlate_all)(const Sweep s, const char *restrict tile,
                                         const char *restrict weights, char *restrict result)
{
    const Spot *const end = s.spots + s.spot_count;
    for (const Spot *spot = s.spots; spot < end && !s.depth; spot += SPOTS)
        NAME(correlate_spots)(s, spot, tile, weights, result, ~0u, 0);
    for (const Spot *spot = s.spots; spot < end && s.depth; spot += SPOTS)
        for (i64 at = 0; at < s.depth; at += sizeof(Vector))
            NAME(correlate_spots)(s, spot, tile + at, weights + at, result + at,
                                  first_bytes(smaller(s.depth - at, sizeof(Vector))), 1);
}

TARGETED static void NAME(correlate)(const Sweep *sweep, const char *tile, const char *weights,
                                     char *result)
{
    Sweep s = *sweep;
    if (s.taps != 9 || s.unshared != 3) {
        NAME(correlate_all)(s, tile, weights, result);
        return;
    }
    s.taps = 9, s.unshared = 3; /* The loops of a 3x3 kernel are so short that unrolling pays. */
    NAME(correlate_all)(s, tile, weights, result);
}

/* Some taps' products, summed over all spots and both rows but not over the lanes. */
TARGETED INLINE void NAME(sum_spots)(const Sweep *s, const i64 *offsets, const char *tile,
                                     const char *grad, Mask most, Vector *sums)
{
    for (const Spot *spot = s->spots; spot < s->spots + s->spot_count; spot++)
        for (int row = 0; row < 2; row++) {
            const Mask kept = spot->kept[row] & most;
            if (!kept)
                continue;
            const char *from = tile + spot->from + row * s->from_row;
            const Vector factor = NAME(load_part)(grad + spot->to + row * s->to_row, kept);
            for (int k = 0; k < TAPS; k++)
                sums[k] += factor * NAME(load_masked)(from + offsets[k], kept);
        }
}

/* The sum of the lanes, by halves. */
TARGETED INLINE REAL NAME(total)(Vector v)
{
#if VECTOR == 64
    return sizeof(REAL) == 4 ? _mm512_reduce_add_ps((__m512)v) : _mm512_reduce_add_pd((__m512d)v);
#else
    REAL lanes[sizeof v / sizeof(REAL)];
    memcpy(lanes, &v, sizeof v);
    for (size_t half = sizeof v / sizeof(REAL) / 2; half; half /= 2)
        for (size_t i = 0; i < half; i++)
            lanes[i] += lanes[half + i];
    return lanes[0];
#endif
}

TARGETED static void NAME(sum_products)(const Sweep *s, const char *tile, const char *grad,
                                        double *sums)
{
    const i64 item = sizeof(REAL), vector = sizeof(Vector);
    for (i64 first = 0; first < s->taps; first += TAPS) {
        i64 offsets[TAPS];
        for (int k = 0; k < TAPS; k++)
            offsets[k] = s->offsets[smaller(first + k, s->taps - 1)];
        for (i64 at = 0; at == 0 || at < s->depth; at += vector) {
            const i64 most = s->depth ? smaller(s->depth - at, vector) : vector;
            Vector own[TAPS] = {0}, kept[TAPS];
            NAME(sum_spots)(s, offsets, tile + at, grad + at, first_bytes(most), own);
            for (int k = 0; k < TAPS; k++)
                kept[k] = own[k];
            for (i64 k = 0, t = first; k < TAPS && t < s->taps; k++, t++)
                if (s->depth)
                    for (i64 i = 0; i < most / item; i++)
                        sums[(t * s->tap_pitch + at) / item + i] += ((const REAL *)&kept[k])[i];
                else
                    sums[t] += NAME(total)(kept[k]);
        }
    }
}

static const Arithmetic NAME(arithmetic) = {sizeof(Vector), NAME(correlate), NAME(sum_products)};

#undef EACH_SPOT
#undef Lanes
#undef Vector
#undef REAL

#endif
