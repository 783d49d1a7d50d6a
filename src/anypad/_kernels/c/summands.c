/* Sorting summands, and taking their weighted mean. */
#include "summands.h"

#include "bytes.h"

#define MOST_UNROLLED 4

static int compare_summands(const void *first, const void *second)
{
    const Summand *a = first;
    const Summand *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

void sort_summands(Summand *sorted, const Summand *given, i64 count, i64 lowest, i64 stop,
                   i64 *counts)
{
    const i64 keys = stop - lowest;
    if (keys > KEYS_PER_SUMMAND * count) {
        memcpy(sorted, given, count * sizeof *sorted);
        qsort(sorted, count, sizeof *sorted, compare_summands);
        return;
    }
    memset(counts, 0, keys * sizeof *counts);
    for (i64 i = 0; i < count; i++)
        counts[given[i].start - lowest]++;
    i64 place = 0;
    for (i64 key = 0; key < keys; key++) { /* Each count becomes the place of its first summand. */
        const i64 own = counts[key];
        counts[key] = place;
        place += own;
    }
    for (i64 i = 0; i < count; i++)
        sorted[counts[given[i].start - lowest]++] = given[i];
}

/* Define `name`, which writes means in steps of `unrolled` numbers or vectors. Their sums stay in
 * registers. The last step of a run may overlap the one before it. */
#define DEFINE_STEPS(name, Lanes, MEAN_OR_ZERO)                                                  \
    INLINE void name(char *to, i64 bytes, const Summands *summands, int unrolled)                \
    {                                                                                            \
        const i64 step = unrolled * sizeof(Lanes);                                               \
        for (i64 next = 0; next < bytes; next += step) {                                         \
            const i64 at = smaller(next, bytes - step);                                          \
            Lanes sums[MOST_UNROLLED] = {0};                                                     \
            Lanes totals[MOST_UNROLLED] = {0};                                                   \
            for (i64 k = 0; k < summands->count; k++) {                                          \
                const i64 offset = summands->offset + at;                                        \
                const char *cells = summands->cells + (summands->first[k].cells + offset);       \
                const char *weights = summands->weights + (summands->first[k].weights + offset); \
                for (i64 line = 0; line < step; line += CACHE_LINE)                              \
                    prefetch(cells, summands->ahead + line);                                     \
                for (int i = 0; i < unrolled; i++) {                                             \
                    const Lanes weight = ((const Lanes *)weights)[i];                            \
                    sums[i] += ((const Lanes *)cells)[i] * weight;                               \
                    totals[i] += weight;                                                         \
                }                                                                                \
            }                                                                                    \
            for (int i = 0; i < unrolled; i++)                                                   \
                ((Lanes *)(to + at))[i] = MEAN_OR_ZERO(Lanes, sums[i], totals[i]);               \
        }                                                                                        \
    }

#define OF_NUMBERS(Number, sum, total) ((total) == 0 ? 0 : (sum) / (total))

#if HAS_GNU_C
typedef float Floats __attribute__((vector_size(32), aligned(4), may_alias));
typedef double Doubles __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t Bits __attribute__((vector_size(32)));
#define OF_VECTORS(Vector, sum, total) ((Vector)((Bits)((sum) / (total)) & (Bits)((total) != 0)))
#else
typedef float Floats;
typedef double Doubles;
#define OF_VECTORS OF_NUMBERS
#endif

#define DEFINE_MEANS(name, Number, Vector)                                  \
    DEFINE_STEPS(name##_in_numbers, Number, OF_NUMBERS)                     \
    DEFINE_STEPS(name##_in_vectors, Vector, OF_VECTORS)                     \
    VECTORISED void name(char *to, i64 bytes, const Summands *given)        \
    {                                                                       \
        const Summands summands = *given; /* No store can change a copy. */ \
        if (bytes >= MOST_UNROLLED * (i64)sizeof(Vector))                   \
            name##_in_vectors(to, bytes, &summands, MOST_UNROLLED);         \
        else if (bytes >= (i64)sizeof(Vector))                              \
            name##_in_vectors(to, bytes, &summands, 1);                     \
        else                                                                \
            name##_in_numbers(to, bytes, &summands, 1);                     \
    }

DEFINE_MEANS(mean_of_floats, float, Floats)
DEFINE_MEANS(mean_of_doubles, double, Doubles)

MeanFunction *mean_function(i64 float_bytes)
{
    return float_bytes == sizeof(float) ? mean_of_floats : mean_of_doubles;
}
