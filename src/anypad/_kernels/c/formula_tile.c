/* Loading and storing a tile, and the function that computes one for each type of item. */
#include "formula_tile.h"

#include <limits.h>

#include "words.h"

#define CHUNK_BYTES 64 /* of results are made together. A uniform step has only one chunk. */

INLINE bool is_uniform(const Evaluator *evaluator, i64 step)
{
    return (evaluator->needs[step] & evaluator->varying) == 0;
}

/* Copy words that lie far apart, such as one cell of each row. No vector helps with these. */
INLINE void copy_column(char *to, i64 to_step, const char *from, i64 from_step, i64 count, int word)
{
    i64 done = 0;
    for (; done + FEW <= count; done += FEW)
        for (int i = 0; i < FEW; i++)
            memcpy(to + (done + i) * to_step, from + (done + i) * from_step, word);
    for (; done < count; done++)
        memcpy(to + done * to_step, from + done * from_step, word);
}

/* Copy a tile from VALUE to TARGET. Of these, `dense` is a plain array, and `strided` has the steps
 * of an operand. */
INLINE void copy_tile(const Evaluator *evaluator, Cursor cursor, int operand, int strided,
                      int dense)
{
    const Loop *last = &evaluator->tile[TILE_DEPTH - 1];
    const i64 item = evaluator->itemsize;
    if (evaluator->tile[0].count == 1 && evaluator->tile[1].count == 1 &&
        magnitude(last->step[operand]) >= PIECE) {
        char *to = (char *)cursor.at[TARGET];
        const char *from = (const char *)cursor.at[VALUE];
        const i64 to_step = dense == TARGET ? item : last->step[operand];
        const i64 from_step = dense == TARGET ? last->step[operand] : item;
        WITH_WORD(item, copy_column(to, to_step, from, from_step, last->count, WORD));
        return;
    }
    static const int order[TILE_DEPTH] = {0, 1, 2};
    Loop loops[TILE_DEPTH];
    i64 dense_step = item;
    for (int k = TILE_DEPTH - 1; k >= 0; k--) {
        loops[k] = (Loop){.count = evaluator->tile[k].count};
        loops[k].step[strided] = evaluator->tile[k].step[operand];
        loops[k].step[dense] = dense_step;
        dense_step *= evaluator->tile[k].count;
    }
    Nest nest;
    make_nest(&nest, loops, order, TILE_DEPTH);
    copy_nest(&nest, cursor, VALUE, item);
}

static void load_tile(const Evaluator *evaluator, Cursor cursor, int operand, void *items)
{
    cursor.at[VALUE] = cursor.at[operand];
    cursor.at[TARGET] = (uintptr_t)items;
    copy_tile(evaluator, cursor, operand, VALUE, TARGET);
}

static void store_tile(const Evaluator *evaluator, Cursor cursor, const void *items)
{
    cursor.at[VALUE] = (uintptr_t)items;
    copy_tile(evaluator, cursor, TARGET, TARGET, VALUE);
}

static void list_distances(const Evaluator *evaluator, Cursor cursor, int32_t *to)
{
    const Loop *tile = evaluator->tile;
    for (i64 plane = 0; plane < tile[0].count; plane++) {
        for (i64 row = 0; row < tile[1].count; row++) {
            const i64 first = (i64)cursor.at[DISTANCE] + plane * tile[0].step[DISTANCE] +
                              row * tile[1].step[DISTANCE];
            for (i64 i = 0; i < tile[2].count; i++)
                *to++ = (int32_t)(first + i * tile[2].step[DISTANCE]);
        }
    }
}

INLINE float quotient_floats(float dividend, float divisor) { return dividend / divisor; }
INLINE double quotient_doubles(double dividend, double divisor) { return dividend / divisor; }

/* Integers wrap, and their quotients are floored. A divisor is a width, and so is positive. */
INLINE uint32_t quotient_narrow(uint32_t left, uint32_t right)
{
    const int32_t dividend = (int32_t)left;
    const int32_t divisor = (int32_t)right < 1 ? 1 : (int32_t)right;
    /* Only floats divide in vectors. */
    const int32_t toward_zero = (int32_t)((double)dividend / divisor);
    const int32_t excess = toward_zero * divisor > dividend ? 1 : 0;
    return (uint32_t)(toward_zero - excess);
}

INLINE uint64_t quotient_wide(uint64_t left, uint64_t right)
{
    const i64 dividend = (i64)left;
    const i64 divisor = larger((i64)right, 1);
    const i64 excess = dividend % divisor < 0 ? 1 : 0;
    return (uint64_t)(dividend / divisor - excess);
}

/* The name of one of those. The second macro lets `lanes` be a macro too. */
#define QUOTIENT_NAME(lanes) quotient_##lanes
#define QUOTIENT(lanes) QUOTIENT_NAME(lanes)

#define COMPUTE_TILE compute_float
#define Item float
#define Lane float
#define LANES floats
#define Number double
#include "formula_steps.h"

#define COMPUTE_TILE compute_double
#define Item double
#define Lane double
#define LANES doubles
#define Number double
#include "formula_steps.h"

#define COMPUTE_TILE compute_int8
#define Item int8_t
#define Lane uint32_t
#define LANES narrow
#define Number i64
#include "formula_steps.h"

#define COMPUTE_TILE compute_uint8
#define Item uint8_t
#define Lane uint32_t
#define LANES narrow
#define Number i64
#include "formula_steps.h"

#define COMPUTE_TILE compute_int16
#define Item int16_t
#define Lane uint32_t
#define LANES narrow
#define Number i64
#include "formula_steps.h"

#define COMPUTE_TILE compute_uint16
#define Item uint16_t
#define Lane uint32_t
#define LANES narrow
#define Number i64
#include "formula_steps.h"

#define COMPUTE_TILE compute_int32
#define Item int32_t
#define Lane uint64_t
#define LANES wide
#define Number i64
#include "formula_steps.h"

#define COMPUTE_TILE compute_uint32
#define Item uint32_t
#define Lane uint64_t
#define LANES wide
#define Number i64
#include "formula_steps.h"

#define COMPUTE_TILE compute_int64
#define Item uint64_t
#define Lane uint64_t
#define LANES wide
#define Number i64
#include "formula_steps.h"

TileFunction *tile_function(const Request *request)
{
    const i64 format = request->format;
    if (request->bits != CHAR_BIT * request->itemsize)
        return NULL;
    if (format == FLOATING && request->bits == 32)
        return compute_float;
    if (format == FLOATING && request->bits == 64)
        return compute_double;
    if (format != SIGNED && format != UNSIGNED)
        return NULL;
    switch (request->bits) {
    case 8:
        return format == SIGNED ? compute_int8 : compute_uint8;
    case 16:
        return format == SIGNED ? compute_int16 : compute_uint16;
    case 32:
        return format == SIGNED ? compute_int32 : compute_uint32;
    case 64:
        return compute_int64;
    default:
        return NULL;
    }
}

i64 lane_bytes(const Request *request)
{
    if (request->format == FLOATING)
        return request->itemsize;
    return request->bits < 32 ? sizeof(uint32_t) : sizeof(uint64_t);
}
