/* Computing a block of border cells by a formula.
 *
 * Each step is made for a tile of cells at a time, so that it is one plain loop over vectors. The
 * steps are those that Python would make on arrays, in the same order, so they round alike.
 *
 * A tile lies at one distance from the edge where it can. Much of a formula is then the same for
 * all its cells, or the same as at the last distance, and is not made again.
 */
#include "formula.h"

#include <limits.h>

#include "words.h"

#define TILE_BYTES 2048 /* of one step's results */
#define TILE_DEPTH 3    /* Tiles are cut from this many innermost loops. */
#define CHUNK_BYTES 64  /* of results are made together. A uniform step has only one chunk. */
#define FEWEST_IN_LAYER 32 /* cells; tiles of a smaller layer would be too short */

typedef unsigned OperandSet; /* a bit for each operand */
#define NEW_TILE (1u << OPERANDS) /* Every step depends on this, so that a first tile makes all. */
#define EVERYTHING (~(OperandSet)0)

typedef union {
    float floats[TILE_BYTES / sizeof(float)];
    double doubles[TILE_BYTES / sizeof(double)];
    uint32_t narrow[TILE_BYTES / sizeof(uint32_t)];
    uint64_t wide[TILE_BYTES / sizeof(uint64_t)];
} Lanes;

typedef struct Evaluator Evaluator;
typedef void TileFunction(Evaluator *evaluator, Cursor cursor, int cells, OperandSet changed);

struct Evaluator {
    TileFunction *compute_tile;
    const Step *steps;
    i64 step_count;
    i64 width; /* of the border */
    i64 itemsize;
    i64 most_cells;        /* in one tile */
    Loop tile[TILE_DEPTH]; /* with the counts of the tile at hand */
    Loop layers;           /* Each tile is made at each of these distances. */
    OperandSet varying;    /* These differ between the cells of a tile. */
    OperandSet needs[MOST_STEPS];
    /* The results hold for so many cells, with the operands at these places. */
    i64 last_cells;
    Cursor last_cursor;
    Lanes results[]; /* one for each step */
};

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

/* NULL for items that no formula can be computed in. */
static TileFunction *tile_function(const Request *request)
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

bool can_compute(const Request *request) { return tile_function(request) != NULL; }

/* The bytes of the lanes that a request's tile function computes in. */
static i64 lane_bytes(const Request *request)
{
    if (request->format == FLOATING)
        return request->itemsize;
    return request->bits < 32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

static void compute_layers(Evaluator *evaluator, Cursor first, int cells)
{
    for (i64 layer = 0; layer < evaluator->layers.count; layer++) {
        const Cursor cursor = moved(first, &evaluator->layers, layer);
        OperandSet changed = cells != evaluator->last_cells ? EVERYTHING : 0;
        for (int operand = 0; operand < TARGET; operand++)
            if (cursor.at[operand] != evaluator->last_cursor.at[operand])
                changed |= 1u << operand;
        evaluator->last_cells = cells;
        evaluator->last_cursor = cursor;
        evaluator->compute_tile(evaluator, cursor, cells, changed);
    }
}

/* Cut the last loops into tiles. Inside the one that is cut they stay whole, so a tile is dense. */
static void compute_loops(Evaluator *evaluator, const Loop *loops, int depth, Cursor cursor)
{
    i64 cells_per_turn = 1;
    for (int k = 1; k < depth; k++)
        cells_per_turn *= loops[k].count;
    if (depth > TILE_DEPTH || cells_per_turn > evaluator->most_cells) {
        for (i64 turn = 0; turn < loops->count; turn++)
            compute_loops(evaluator, loops + 1, depth - 1, moved(cursor, loops, turn));
        return;
    }
    const int cut = TILE_DEPTH - depth; /* the tile's loop that stands for the first of these */
    evaluator->varying = 0;
    for (int k = 0; k < TILE_DEPTH; k++) {
        evaluator->tile[k] = k < cut ? (Loop){.count = 1} : loops[k - cut];
        for (int operand = 0; operand < TARGET; operand++)
            if (evaluator->tile[k].step[operand] != 0)
                evaluator->varying |= 1u << operand;
    }
    const i64 most_turns = evaluator->most_cells / cells_per_turn;
    for (i64 turn = 0; turn < loops->count; turn += most_turns) {
        const i64 turns = smaller(most_turns, loops->count - turn);
        evaluator->tile[cut].count = turns;
        compute_layers(evaluator, moved(cursor, loops, turn), (int)(cells_per_turn * turns));
    }
}

/* Take the loop over the distances out of a nest, unless tiles are better cut along it. */
static Loop take_layers(Nest *nest)
{
    int found = NO_AXIS;
    i64 layer_cells = 1;
    for (int k = IDLE_LOOPS; k < nest->depth; k++) {
        if (nest->loop[k].step[DISTANCE] != 0)
            found = k;
        else
            layer_cells *= nest->loop[k].count;
    }
    if (found == NO_AXIS || layer_cells < FEWEST_IN_LAYER)
        return (Loop){.count = 1};
    const Loop layers = nest->loop[found];
    if (found == nest->depth - 1 && layers.count > FEW)
        return (Loop){.count = 1};
    nest->depth--;
    for (int k = found; k < nest->depth; k++)
        nest->loop[k] = nest->loop[k + 1];
    return layers;
}

static void find_needs(Evaluator *evaluator)
{
    for (i64 k = 0; k < evaluator->step_count; k++) {
        const Step *step = &evaluator->steps[k];
        OperandSet needs = NEW_TILE;
        if (step->operation <= DISTANCE)
            needs |= 1u << step->operation;
        else if (step->operation >= NEGATE)
            needs |= evaluator->needs[step->left] | evaluator->needs[step->right];
        evaluator->needs[k] = needs;
    }
}

bool compute_nest(Nest *nest, Cursor cursor, const Request *request, const Side *side, i64 width)
{
    const Formula *formula = width > 1 ? &side->many_layers : &side->one_layer;
    Evaluator *evaluator = malloc(sizeof *evaluator + formula->step_count * sizeof(Lanes));
    if (!evaluator)
        return false;
    evaluator->compute_tile = tile_function(request);
    evaluator->steps = steps_of(request, formula);
    evaluator->step_count = formula->step_count;
    evaluator->width = width;
    evaluator->itemsize = request->itemsize;
    evaluator->most_cells = TILE_BYTES / lane_bytes(request);
    evaluator->layers = take_layers(nest);
    evaluator->last_cells = 0;
    evaluator->last_cursor = cursor;
    find_needs(evaluator);
    const int skipped = (int)smaller(nest->depth - 1, IDLE_LOOPS);
    compute_loops(evaluator, nest->loop + skipped, nest->depth - skipped, cursor);
    free(evaluator);
    return true;
}
