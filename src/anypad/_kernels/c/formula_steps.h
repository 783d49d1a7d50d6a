/* A template of the function that makes a formula's steps for one tile.
 *
 * formula.c includes it once for each type of item, and first defines these:
 *   COMPUTE_TILE  the function's name
 *   Item          the type in the array
 *   Lane          the type that steps are computed in
 *   LANES         the member of Lanes that has that type
 *   Number        the type through which a constant becomes a lane
 */

#define EACH_RESULT(expression)     \
    for (int i = 0; i < cells; i++) \
        results[i] = (expression)

/* A step that does not vary keeps its result from the last tile, unless this one `is_new`. */
VECTORISED void COMPUTE_TILE(Evaluator *evaluator, Cursor cursor, int cells, bool is_new)
{
    const bool widens = sizeof(Item) < sizeof(Lane);
    Item items[TILE_BYTES / sizeof(Lane)];
    int32_t distances[TILE_BYTES / sizeof(Lane)];
    for (i64 k = 0; k < evaluator->step_count; k++) {
        const Step *step = &evaluator->steps[k];
        if (!step->varies && !is_new)
            continue;
        Lane *__restrict results = evaluator->results[k].LANES;
        const Lane *left = evaluator->results[step->left].LANES;
        const Lane *right = evaluator->results[step->right].LANES;
        switch (step->operation) {
        case DISTANCE:
            list_distances(evaluator, cursor, distances);
            EACH_RESULT((Lane)distances[i]);
            break;
        case WIDTH:
            EACH_RESULT((Lane)evaluator->width);
            break;
        case NUMBER:
            EACH_RESULT((Lane)(Number)step->number);
            break;
        case NEGATE:
            EACH_RESULT(-left[i]);
            break;
        case ADD:
            EACH_RESULT(left[i] + right[i]);
            break;
        case SUBTRACT:
            EACH_RESULT(left[i] - right[i]);
            break;
        case MULTIPLY:
            EACH_RESULT(left[i] * right[i]);
            break;
        case DIVIDE:
            EACH_RESULT(QUOTIENT(LANES)(left[i], right[i]));
            break;
        default:
            if (widens) {
                load_tile(evaluator, cursor, (int)step->operation, items);
                EACH_RESULT((Lane)items[i]);
            } else {
                load_tile(evaluator, cursor, (int)step->operation, results);
            }
        }
    }
    Lane *last = evaluator->results[evaluator->step_count - 1].LANES;
    if (widens) {
        for (int i = 0; i < cells; i++)
            items[i] = (Item)last[i];
        store_tile(evaluator, cursor, items);
    } else {
        store_tile(evaluator, cursor, last);
    }
}

#undef EACH_RESULT
#undef COMPUTE_TILE
#undef Item
#undef Lane
#undef LANES
#undef Number
