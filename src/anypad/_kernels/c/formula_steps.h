/* A template of the function that makes a formula's steps for one tile.
 *
 * formula_tile.c includes it once for each type of item, and first defines these:
 *   COMPUTE_TILE  the function's name
 *   Item          the type in the array
 *   Lane          the type that steps are computed in
 *   LANES         the member of Lanes that has that type
 *   Number        the type through which a constant becomes a lane
 */

#define CHUNK ((int)(CHUNK_BYTES / sizeof(Lane)))

#define EACH_RESULT(expression)     \
    for (int i = 0; i < count; i++) \
        results[i] = (expression)

/* A uniform operand has one chunk, which is read again and again. */
#define EACH_CHUNK(expression)                    \
    for (int at = 0; at < count; at += CHUNK) {   \
        Lane chunk[CHUNK];                        \
        for (int i = 0; i < CHUNK; i++)           \
            chunk[i] = (expression);              \
        for (int i = 0; i < CHUNK; i++)           \
            results[at + i] = chunk[i];           \
        left += left_advance;                     \
        right += right_advance;                   \
    }

/* A step keeps its results from the last tile, unless an operand that it needs has `changed`. */
VECTORISED void COMPUTE_TILE(Evaluator *evaluator, Cursor cursor, int cells, OperandSet changed)
{
    const bool widens = sizeof(Item) < sizeof(Lane);
    const int whole_chunks = (int)rounded_up(cells, CHUNK);
    Item items[TILE_BYTES / sizeof(Lane)];
    int32_t distances[TILE_BYTES / sizeof(Lane)];
    for (i64 k = 0; k < evaluator->step_count; k++) {
        const Step *step = &evaluator->steps[k];
        if ((evaluator->needs[k] & changed) == 0)
            continue;
        const bool uniform = is_uniform(evaluator, k);
        const int count = uniform ? CHUNK : whole_chunks;
        Lane *__restrict results = evaluator->results[k].LANES;
        const Lane *left = evaluator->results[step->left].LANES;
        const Lane *right = evaluator->results[step->right].LANES;
        const int left_advance = is_uniform(evaluator, step->left) ? 0 : CHUNK;
        const int right_advance = is_uniform(evaluator, step->right) ? 0 : CHUNK;
        switch (step->operation) {
        case WIDTH:
            EACH_RESULT((Lane)evaluator->width);
            continue;
        case NUMBER:
            EACH_RESULT((Lane)(Number)step->number);
            continue;
        case NEGATE:
            EACH_CHUNK(-left[i]);
            continue;
        case ADD:
            EACH_CHUNK(left[i] + right[i]);
            continue;
        case SUBTRACT:
            EACH_CHUNK(left[i] - right[i]);
            continue;
        case MULTIPLY:
            EACH_CHUNK(left[i] * right[i]);
            continue;
        case DIVIDE:
            EACH_CHUNK(QUOTIENT(LANES)(left[i], right[i]));
            continue;
        }

        /* The step loads an operand. */
        if (uniform && step->operation == DISTANCE) {
            EACH_RESULT((Lane)(i64)cursor.at[DISTANCE]);
            continue;
        }
        if (uniform) {
            Item item;
            memcpy(&item, (const char *)cursor.at[step->operation], sizeof item);
            EACH_RESULT((Lane)item);
            continue;
        }
        if (step->operation == DISTANCE) {
            list_distances(evaluator, cursor, distances);
            for (int i = 0; i < cells; i++)
                results[i] = (Lane)distances[i];
        } else if (widens) {
            load_tile(evaluator, cursor, (int)step->operation, items);
            for (int i = 0; i < cells; i++)
                results[i] = (Lane)items[i];
        } else {
            load_tile(evaluator, cursor, (int)step->operation, results);
        }
        /* Spare lanes repeat the first cell, so that they raise no flag of their own. */
        const Lane first = results[0];
        for (int i = cells; i < count; i++)
            results[i] = first;
    }

    const i64 last_step = evaluator->step_count - 1;
    const Lane *last = evaluator->results[last_step].LANES;
    if (is_uniform(evaluator, last_step)) {
        for (int i = 0; i < cells; i++)
            items[i] = (Item)last[0];
        store_tile(evaluator, cursor, items);
    } else if (widens) {
        for (int i = 0; i < cells; i++)
            items[i] = (Item)last[i];
        store_tile(evaluator, cursor, items);
    } else {
        store_tile(evaluator, cursor, last);
    }
}

#undef CHUNK
#undef EACH_RESULT
#undef EACH_CHUNK
#undef COMPUTE_TILE
#undef Item
#undef Lane
#undef LANES
#undef Number
