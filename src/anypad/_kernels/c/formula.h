/* Computing a block of border cells by a formula.
 *
 * Each step is made for a tile of cells at a time, so that it is one plain loop over vectors. The
 * steps are those that Python would make on arrays, in the same order, so they round alike.
 */
#ifndef ANYPAD_FORMULA_H
#define ANYPAD_FORMULA_H

#include "loops.h"

#define TILE 2048 /* bytes of lanes */
#define DEPTH 3   /* the innermost loops, which tiles are cut from */

typedef struct Evaluator Evaluator;
typedef void TileFunction(Evaluator *e, Cursor cursor, int cells, int is_new);

struct Evaluator {
    TileFunction *function;
    const Step *steps;
    i64 step_count, width, item, most_cells;
    Loop tile[DEPTH];              /* with the counts of the tile at hand */
    i64 last_cells, last_distance; /* of the tile that the steps that do not vary were made for */
    union {
        float floats[TILE / 4];
        double doubles[TILE / 8];
        uint32_t narrow[TILE / 4];
        uint64_t wide[TILE / 8];
    } results[]; /* one for each step */
};

/* Copy an operand's cells to dense items, or for TARGET, the other way. */
static void move_tile(const Evaluator *e, Cursor cursor, int operand, void *items)
{
    static const int order[DEPTH] = {0, 1, 2};
    const int strided = operand == TARGET ? TARGET : VALUE, dense = TARGET + VALUE - strided;
    Loop loops[DEPTH];
    for (i64 k = DEPTH - 1, step = e->item; k >= 0; step *= e->tile[k--].count) {
        loops[k] = (Loop){e->tile[k].count, {0}};
        loops[k].step[strided] = e->tile[k].step[operand], loops[k].step[dense] = step;
    }
    cursor.at[strided] = cursor.at[operand], cursor.at[dense] = (uintptr_t)items;
    Nest nest;
    make_nest(&nest, loops, order, DEPTH);
    copy_nest(&nest, cursor, VALUE, e->item);
}

static void list_distances(const Evaluator *e, Cursor cursor, int32_t *to)
{
    const Loop *t = e->tile;
    for (i64 i = 0; i < t[0].count; i++)
        for (i64 j = 0; j < t[1].count; j++)
            for (i64 k = 0; k < t[2].count; k++)
                *to++ = (int32_t)((i64)cursor.at[DISTANCE] + i * t[0].step[DISTANCE] +
                                  j * t[1].step[DISTANCE] + k * t[2].step[DISTANCE]);
}

/* Integers wrap, and their quotients are floored. A divisor is a width, and so is positive. */
INLINE float quotient_floats(float a, float b) { return a / b; }
INLINE double quotient_doubles(double a, double b) { return a / b; }

INLINE uint32_t quotient_narrow(uint32_t dividend, uint32_t divisor)
{
    const int32_t a = (int32_t)dividend, b = (int32_t)divisor < 1 ? 1 : (int32_t)divisor;
    const int32_t toward_zero = (int32_t)((double)a / b); /* Only floats divide in vectors. */
    return (uint32_t)(toward_zero - (toward_zero * b > a));
}

INLINE uint64_t quotient_wide(uint64_t dividend, uint64_t divisor)
{
    const i64 a = (i64)dividend, b = larger((i64)divisor, 1);
    return (uint64_t)(a / b - (a % b < 0));
}

#define EACH_RESULT(expression) for (int i = 0; i < cells; i++) to[i] = (expression)

/* Items of one type, computed in `lanes`. A step that does not vary keeps its result from the last
 * tile, unless this one `is_new`. */
#define DEFINE_TILE(name, Item, Lane, lanes, Number)                                        \
    VECTORISED void name(Evaluator *e, Cursor cursor, int cells, int is_new)                \
    {                                                                                       \
        const int widens = sizeof(Item) < sizeof(Lane);                                     \
        Item items[TILE / sizeof(Lane)];                                                    \
        int32_t distances[TILE / sizeof(Lane)];                                             \
        for (i64 k = 0; k < e->step_count; k++) {                                           \
            const Step *s = &e->steps[k];                                                   \
            if (!s->varies && !is_new)                                                      \
                continue;                                                                   \
            Lane *restrict to = e->results[k].lanes;                                        \
            const Lane *a = e->results[s->left].lanes, *b = e->results[s->right].lanes;     \
            switch (s->operation) {                                                         \
            case DISTANCE:                                                                  \
                list_distances(e, cursor, distances);                                       \
                EACH_RESULT((Lane)distances[i]);                                            \
                break;                                                                      \
            case WIDTH: EACH_RESULT((Lane)e->width); break;                                 \
            case NUMBER: EACH_RESULT((Lane)(Number)s->number); break;                       \
            case NEGATE: EACH_RESULT(-a[i]); break;                                         \
            case ADD: EACH_RESULT(a[i] + b[i]); break;                                      \
            case SUBTRACT: EACH_RESULT(a[i] - b[i]); break;                                 \
            case MULTIPLY: EACH_RESULT(a[i] * b[i]); break;                                 \
            case DIVIDE: EACH_RESULT(quotient_##lanes(a[i], b[i])); break;                  \
            default:                                                                        \
                move_tile(e, cursor, (int)s->operation, widens ? (void *)items : to);       \
                if (widens)                                                                 \
                    EACH_RESULT((Lane)items[i]);                                            \
            }                                                                               \
        }                                                                                   \
        Lane *result = e->results[e->step_count - 1].lanes;                                 \
        for (int i = 0; i < cells * widens; i++)                                            \
            items[i] = (Item)result[i];                                                     \
        move_tile(e, cursor, TARGET, widens ? (void *)items : result);                      \
    }

DEFINE_TILE(tile_of_floats, float, float, floats, double)
DEFINE_TILE(tile_of_doubles, double, double, doubles, double)
DEFINE_TILE(tile_of_int8, int8_t, uint32_t, narrow, i64)
DEFINE_TILE(tile_of_uint8, uint8_t, uint32_t, narrow, i64)
DEFINE_TILE(tile_of_int16, int16_t, uint32_t, narrow, i64)
DEFINE_TILE(tile_of_uint16, uint16_t, uint32_t, narrow, i64)
DEFINE_TILE(tile_of_int32, int32_t, uint64_t, wide, i64)
DEFINE_TILE(tile_of_uint32, uint32_t, uint64_t, wide, i64)
DEFINE_TILE(tile_of_int64, uint64_t, uint64_t, wide, i64)

/* NULL for items that no formula can be computed in. */
static TileFunction *tile_function(const Request *request)
{
    const int is_signed = request->format == SIGNED;
    if (!within(request->format, SIGNED, FLOATING) || request->bits != 8 * request->itemsize)
        return NULL;
    if (request->format == FLOATING)
        return request->bits == 32 ? tile_of_floats : request->bits == 64 ? tile_of_doubles : NULL;
    switch (request->bits) {
    case 8: return is_signed ? tile_of_int8 : tile_of_uint8;
    case 16: return is_signed ? tile_of_int16 : tile_of_uint16;
    case 32: return is_signed ? tile_of_int32 : tile_of_uint32;
    default: return request->bits == 64 ? tile_of_int64 : NULL;
    }
}

/* Cut the last loops into tiles. Inside the one that is cut they stay whole, so a tile is dense. */
static void compute_loops(Evaluator *e, const Loop *loops, int depth, Cursor cursor)
{
    i64 inside = 1;
    for (int k = 1; k < depth; k++)
        inside *= loops[k].count;
    if (depth > DEPTH || inside > e->most_cells) {
        for (i64 i = 0; i < loops->count; i++)
            compute_loops(e, loops + 1, depth - 1, moved(cursor, loops, i));
        return;
    }
    for (int k = 0; k < DEPTH; k++)
        e->tile[k] = k < DEPTH - depth ? (Loop){1, {0}} : loops[k - (DEPTH - depth)];
    for (i64 at = 0, turns = e->most_cells / inside; at < loops->count; at += turns) {
        const Cursor first = moved(cursor, loops, at);
        const i64 count = smaller(turns, loops->count - at), cells = inside * count;
        e->tile[DEPTH - depth].count = count;
        const int is_new = cells > e->last_cells || (i64)first.at[DISTANCE] != e->last_distance;
        if (is_new)
            e->last_cells = cells, e->last_distance = (i64)first.at[DISTANCE];
        e->function(e, first, (int)cells, is_new);
    }
}

/* Write a computed side's cells to the target. Returns 0 if memory is short. */
static int compute_nest(const Nest *nest, Cursor cursor, const Request *request, const Side *side,
                        i64 width)
{
    const i64 step_count = side->formula[width > 1].count;
    Evaluator *e = malloc(sizeof *e + step_count * sizeof e->results[0]);
    if (!e)
        return 0;
    e->function = tile_function(request), e->width = width, e->item = request->itemsize;
    e->steps = steps_of(request) + side->formula[width > 1].first;
    e->step_count = step_count;
    e->most_cells = TILE / (request->bits < 32 || e->function == tile_of_floats ? 4 : 8);
    e->last_cells = e->last_distance = 0;
    const int idle = (int)smaller(nest->depth - 1, 2);
    compute_loops(e, nest->loop + idle, nest->depth - idle, cursor);
    free(e);
    return 1;
}

#endif
