/* Cutting a block of border cells into the tiles that a formula is computed in.
 *
 * A tile lies at one distance from the edge where it can. Much of a formula is then the same for
 * all its cells, or the same as at the last distance, and is not made again.
 */
#include "formula.h"

#include "formula_tile.h"
#include "words.h"

#define FEWEST_IN_LAYER 32 /* cells; tiles of a smaller layer would be too short */

bool can_compute(const Request *request) { return tile_function(request) != NULL; }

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
