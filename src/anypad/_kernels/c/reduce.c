/* The reductions for each type of item.
 *
 * A maximum or a minimum is the largest of some unsigned keys, which are ordered as the items are.
 * A mean of signed integers is that of their keys too. So few loops serve many types.
 */
#include "reduce.h"

#include <limits.h>

#define LONGEST_INTEGER_SUM (1 << 23) /* Each type's Total holds the sum of so many. */
#define MOST_TOTALS 1024              /* of lanes that lie side by side are kept at once */
#define ROWS_AT_ONCE 16               /* are read side by side, and added up as a Partial */

typedef struct {
    Lane lane;
    uint64_t flip; /* the bits that differ between an item and its key */
} Reducer;

typedef void BlockFunction(const Reducer *reducer, const Loop *loops, const char *from, char *to);

/* A float's key grows with it, or falls if it is flipped. Then the NaNs at the bottom wrap around
 * to the top, where the others are. */
#define FLOAT_KEYS(bits, fraction_bits)                                                   \
    INLINE uint##bits##_t key_of_float##bits(uint##bits##_t item, uint##bits##_t flip)    \
    {                                                                                     \
        const uint##bits##_t sign = (uint##bits##_t)1 << (bits - 1);                      \
        const uint##bits##_t nans = ((uint##bits##_t)1 << fraction_bits) - 1;             \
        return (item ^ (sign | (0 - (item >> (bits - 1)))) ^ flip) - nans;                \
    }                                                                                     \
    INLINE uint##bits##_t float##bits##_of_key(uint##bits##_t key, uint##bits##_t flip)   \
    {                                                                                     \
        const uint##bits##_t sign = (uint##bits##_t)1 << (bits - 1);                      \
        const uint##bits##_t nans = ((uint##bits##_t)1 << fraction_bits) - 1;             \
        const uint##bits##_t ordered = (key + nans) ^ flip;                               \
        return ordered & sign ? ordered ^ sign : ~ordered;                                \
    }
FLOAT_KEYS(32, 23)
FLOAT_KEYS(64, 52)

/* The quotient, rounded half to even. */
INLINE uint64_t rounded_mean(uint64_t total, uint64_t count)
{
    const bool is_narrow = total <= UINT32_MAX; /* Many cores divide 32 bits much faster. */
    const uint64_t quotient = is_narrow ? (uint32_t)total / (uint32_t)count : total / count;
    const uint64_t rest = total - quotient * count;
    return quotient + (rest + quotient % 2 > count - rest ? 1 : 0);
}

#define SUM(a, b) ((a) + (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* The extremes of integers. */
#define COMBINE LARGER
#define NOTHING 0
#define KEY(item) ((item) ^ flip)
#define RESULT(total) ((total) ^ flip)

#define NAME(what) what##_extreme8
#define Item uint8_t
#include "reduce_loops.h"

#define NAME(what) what##_extreme16
#define Item uint16_t
#include "reduce_loops.h"

#define NAME(what) what##_extreme32
#define Item uint32_t
#include "reduce_loops.h"

#define NAME(what) what##_extreme64
#define Item uint64_t
#include "reduce_loops.h"

/* The extremes of floats. */
#undef KEY
#undef RESULT
#define KEY(item) key_of_float32(item, flip)
#define RESULT(total) float32_of_key(total, flip)
#define NAME(what) what##_extreme_float
#define Item uint32_t
#include "reduce_loops.h"

#undef KEY
#undef RESULT
#define KEY(item) key_of_float64(item, flip)
#define RESULT(total) float64_of_key(total, flip)
#define NAME(what) what##_extreme_double
#define Item uint64_t
#include "reduce_loops.h"

/* The means of integers. */
#undef COMBINE
#undef KEY
#undef RESULT
#define COMBINE SUM
#define KEY(item) (Item)((item) ^ flip)
#define RESULT(total) (rounded_mean(total, count) ^ flip)

#define NAME(what) what##_mean8
#define Item uint8_t
#define Partial uint16_t
#define Total uint32_t
#include "reduce_loops.h"

#define NAME(what) what##_mean16
#define Item uint16_t
#define Partial uint32_t
#define Total uint64_t
#include "reduce_loops.h"

#define NAME(what) what##_mean32
#define Item uint32_t
#define Partial uint64_t
#define Total uint64_t
#include "reduce_loops.h"

/* The means of floats. The sum is narrowed first, so that it overflows as the libraries' do. */
#undef KEY
#undef RESULT
#define KEY(item) (item)
#define RESULT(total) ((Item)(total) / (Item)count)

#define NAME(what) what##_mean_float
#define Item float
#define Partial float
#define Total double
#include "reduce_loops.h"

#define NAME(what) what##_mean_double
#define Item double
#include "reduce_loops.h"

/* NULL for items that the reduction cannot be made in. */
static BlockFunction *block_function(const Request *request, i64 reduction)
{
    const bool is_mean = reduction == MEAN;
    const i64 bits = request->bits;
    if (bits != CHAR_BIT * request->itemsize)
        return NULL;
    if (request->format == FLOATING && bits == 32)
        return is_mean ? reduce_mean_float : reduce_extreme_float;
    if (request->format == FLOATING && bits == 64)
        return is_mean ? reduce_mean_double : reduce_extreme_double;
    if (request->format != SIGNED && request->format != UNSIGNED)
        return NULL;
    switch (bits) {
    case 8:
        return is_mean ? reduce_mean8 : reduce_extreme8;
    case 16:
        return is_mean ? reduce_mean16 : reduce_extreme16;
    case 32:
        return is_mean ? reduce_mean32 : reduce_extreme32;
    case 64:
        return is_mean ? NULL : reduce_extreme64;
    default:
        return NULL;
    }
}

bool can_reduce(const Request *request, i64 reduction, i64 count)
{
    if (reduction == MEAN && request->format != FLOATING && count > LONGEST_INTEGER_SUM)
        return false;
    return block_function(request, reduction) != NULL;
}

static void reduce_loops(BlockFunction *function, const Reducer *reducer, const Loop *loops,
                         int depth, Cursor cursor)
{
    if (depth == 2) {
        function(reducer, loops, (const char *)cursor.at[EDGE], (char *)cursor.at[TARGET]);
        return;
    }
    for (i64 turn = 0; turn < loops->count; turn++)
        reduce_loops(function, reducer, loops + 1, depth - 1, moved(cursor, loops, turn));
}

void reduce_nest(const Nest *nest, Cursor cursor, Lane lane, const Request *request, i64 reduction)
{
    Reducer reducer = {.lane = lane, .flip = 0};
    if (request->format == SIGNED)
        reducer.flip = (uint64_t)1 << (request->bits - 1);
    if (reduction == MINIMUM)
        reducer.flip = ~reducer.flip;
    const int skipped = (int)smaller(nest->depth - 2, IDLE_LOOPS);
    reduce_loops(block_function(request, reduction), &reducer, nest->loop + skipped,
                 nest->depth - skipped, cursor);
}
