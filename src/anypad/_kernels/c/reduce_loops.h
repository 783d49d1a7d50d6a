/* A template of the loops that reduce the lanes of a block.
 *
 * reduce.c includes it once for each reduction and type of item, and first defines these:
 *   NAME(what)     the name of one of its functions
 *   Item           the type in the array
 *   Partial        the type in which a few items are combined; by default, Item
 *   Total          the type in which a whole lane is; by default, Item
 *   NOTHING        what changes no result
 *   KEY(item)      what is combined in an item's place; it may use `flip`
 *   COMBINE(a, b)
 *   RESULT(total)  the item that a lane gives; it may use `flip` and `count`
 *
 * The loops over VECTOR items have a constant length, so that a compiler makes each one operation.
 */
#ifndef Partial
#define Partial Item
#define Total Item
#endif

#define VECTOR (sizeof(Partial) == 1 ? 16 : 32 / (int)sizeof(Partial))
#define ITEM ((i64)sizeof(Item))
#define EACH_IN_VECTOR NO_UNROLLING for (int i = 0; i < VECTOR; i++)

INLINE Partial NAME(key_at)(const char *from, Item flip)
{
    Item item;
    memcpy(&item, from, sizeof item);
    return KEY(item);
}

INLINE void NAME(store)(char *to, Total total, i64 count, Item flip)
{
    const Item item = (Item)RESULT(total);
    memcpy(to, &item, sizeof item);
}

/* One lane with any stride. It is combined in the same order as by `columns`. */
INLINE Total NAME(one_by_one)(const char *from, Lane lane, Item flip)
{
    Total total = NOTHING;
    for (i64 row = 0; row < lane.count;) {
        Partial partial = NOTHING;
        for (const i64 stop = smaller(row + ROWS_AT_ONCE, lane.count); row < stop; row++) {
            const Partial key = NAME(key_at)(from + row * lane.stride, flip);
            partial = COMBINE(partial, key);
        }
        total = COMBINE(total, partial);
    }
    return total;
}

/* A compiler may reorder the steps for integers, but must be given those for floats as a tree. */
INLINE Partial NAME(folded)(Partial *partial)
{
    const bool is_integer = (Partial)0.5 == 0;
    Partial folded = NOTHING;
    if (is_integer) {
        EACH_IN_VECTOR
            folded = COMBINE(folded, partial[i]);
        return folded;
    }
    for (int half = VECTOR / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            partial[i] = COMBINE(partial[i], partial[half + i]);
    return partial[0];
}

/* From one to ROWS_AT_ONCE vectors of cells that follow each other. The last vector may overlap the
 * one before it, so `is_new` says which of its cells count. */
INLINE Partial NAME(short_run)(const char *from, i64 count, const Partial *is_new, Item flip)
{
    Partial partial[VECTOR];
    const char *last = from + (count - VECTOR) * ITEM;
    EACH_IN_VECTOR {
        const Partial key = NAME(key_at)(last + i * ITEM, flip);
        partial[i] = is_new[i] != 0 ? key : NOTHING;
    }
    for (; from < last; from += VECTOR * ITEM) {
        EACH_IN_VECTOR {
            const Partial key = NAME(key_at)(from + i * ITEM, flip);
            partial[i] = COMBINE(partial[i], key);
        }
    }
    return NAME(folded)(partial);
}

/* Lanes whose own cells follow each other. Each has a vector of them or more. */
INLINE void NAME(runs)(const Loop *lanes, const char *from, char *to, i64 count, Item flip)
{
    const i64 full_run = (ROWS_AT_ONCE - 1) * VECTOR;
    const i64 in_full_runs = (count - VECTOR) / full_run * full_run;
    const i64 overlap = -count & (VECTOR - 1);
    Partial all_new[VECTOR];
    Partial is_new[VECTOR];
    for (int i = 0; i < VECTOR; i++) {
        all_new[i] = 1;
        is_new[i] = i >= overlap ? 1 : 0;
    }
    const i64 from_step = lanes->step[EDGE];
    const i64 to_step = lanes->step[TARGET];
    for (i64 lane = 0, lane_count = lanes->count; lane < lane_count; lane++) {
        const char *run = from + lane * from_step;
        Total total = NOTHING;
        for (i64 done = 0; done < in_full_runs; done += full_run) {
            const Partial partial = NAME(short_run)(run + done * ITEM, full_run, all_new, flip);
            total = COMBINE(total, partial);
        }
        const Partial rest =
            NAME(short_run)(run + in_full_runs * ITEM, count - in_full_runs, is_new, flip);
        NAME(store)(to + lane * to_step, COMBINE(total, rest), count, flip);
    }
}

/* The totals of `width` lanes that lie side by side, which are a vector or more. Where the last
 * vector overlaps the one before it, both give the same totals. */
INLINE void NAME(columns)(Total *totals, const char *from, i64 width, Lane lane, Item flip)
{
    const i64 last = width - VECTOR;
    Total of_last[VECTOR];
    for (i64 at = 0; at < rounded_up(last, VECTOR); at++)
        totals[at] = NOTHING;
    EACH_IN_VECTOR
        of_last[i] = NOTHING;
    for (i64 first_row = 0; first_row < lane.count; first_row += ROWS_AT_ONCE) {
        const i64 rows = smaller(ROWS_AT_ONCE, lane.count - first_row);
        for (i64 at = 0; at < width; at += VECTOR) {
            const char *cells = from + first_row * lane.stride + smaller(at, last) * ITEM;
            Partial partial[VECTOR];
            EACH_IN_VECTOR
                partial[i] = NOTHING;
            for (i64 row = 0; row < rows; row++) {
                EACH_IN_VECTOR {
                    const Partial key = NAME(key_at)(cells + row * lane.stride + i * ITEM, flip);
                    partial[i] = COMBINE(partial[i], key);
                }
            }
            Total *own = at < last ? totals + at : of_last;
            EACH_IN_VECTOR
                own[i] = COMBINE(own[i], partial[i]);
        }
    }
    memcpy(totals + last, of_last, sizeof of_last);
}

/* Lanes that lie side by side, which are a vector or more. */
INLINE void NAME(side_by_side)(Total *totals, i64 width, const char *from, char *to, Lane lane,
                               Item flip)
{
    for (i64 done = 0; done < width; done += MOST_TOTALS) {
        const i64 first = smaller(done, width - VECTOR);
        const i64 count = smaller(MOST_TOTALS, width - first);
        NAME(columns)(totals, from + first * ITEM, count, lane, flip);
        for (i64 i = 0; i < count; i++)
            NAME(store)(to + (first + i) * ITEM, totals[i], lane.count, flip);
    }
}

/* The lanes of a run of pixels, one for each channel. A vector of pixels is taken as one row. */
INLINE void NAME(channels)(Total *totals, i64 channels, const char *from, char *to, Lane lane,
                           Item flip)
{
    const Lane rows = {.count = lane.count / VECTOR, .stride = lane.stride * VECTOR};
    const Lane rest = {.count = lane.count % VECTOR, .stride = lane.stride};
    NAME(columns)(totals, from, channels * VECTOR, rows, flip);
    for (i64 channel = 0; channel < channels; channel++) {
        const char *last_pixels = from + rows.count * rows.stride;
        Total total = NAME(one_by_one)(last_pixels + channel * ITEM, rest, flip);
        for (int pixel = 0; pixel < VECTOR; pixel++)
            total = COMBINE(total, totals[pixel * channels + channel]);
        NAME(store)(to + channel * ITEM, total, lane.count, flip);
    }
}

/* The lanes of two loops. */
VECTORISED void NAME(reduce)(const Reducer *reducer, const Loop *loops, const char *first_from,
                             char *first_to)
{
    const Item flip = (Item)reducer->flip;
    const Lane lane = reducer->lane;
    const Loop *inner = &loops[1];
    const bool are_adjacent = inner->step[EDGE] == ITEM;
    const bool are_channels = are_adjacent && lane.stride == inner->count * ITEM;
    Total totals[MOST_TOTALS];
    for (i64 turn = 0; turn < loops->count; turn++) {
        const char *from = first_from + turn * loops->step[EDGE];
        char *to = first_to + turn * loops->step[TARGET];
        if (lane.stride == ITEM && lane.count >= VECTOR) {
            NAME(runs)(inner, from, to, lane.count, flip);
        } else if (are_adjacent && inner->count >= VECTOR) {
            NAME(side_by_side)(totals, inner->count, from, to, lane, flip);
        } else if (are_channels && lane.count >= VECTOR) {
            NAME(channels)(totals, inner->count, from, to, lane, flip);
        } else {
            for (i64 i = 0; i < inner->count; i++) {
                const Total total = NAME(one_by_one)(from + i * inner->step[EDGE], lane, flip);
                NAME(store)(to + i * inner->step[TARGET], total, lane.count, flip);
            }
        }
    }
}

#undef VECTOR
#undef ITEM
#undef EACH_IN_VECTOR
#undef NAME
#undef Item
#undef Partial
#undef Total
