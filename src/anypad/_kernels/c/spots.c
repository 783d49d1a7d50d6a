/* Cutting a block of results into rows, and the rows into spots of one vector each. */
#include "spots.h"

/* How a block is cut. */
typedef struct {
    const Block *block;
    int row_axis;  /* The axes from this one on are one contiguous row. */
    int pair_axis; /* along which two rows share their cells, or NO_AXIS */
    i64 row_bytes;
    i64 first_spot; /* its offset in a row */
    i64 spot_step;  /* bytes between two spots */
    /* Storing part of a vector is slow, so a cell may be written twice: a row's last spot moves
     * back, or a row that is shorter than a vector spills over the next within `dense_bytes`. */
    bool overlaps;
    i64 dense_bytes;
} Rows;

void list_offsets(i64 *offsets, const i64 *shape, const i64 *strides, int rank)
{
    i64 done = 1;
    offsets[0] = 0;
    for (int k = rank - 1; k >= 0; k--) {
        for (i64 i = done; i < done * shape[k]; i++)
            offsets[i] = offsets[i - done] + strides[k];
        done *= shape[k];
    }
}

/* List the spots of the row that starts at `row`. Returns the end of the list. */
INLINE Spot *list_row(Spot *spot, const Rows *rows, Spot row)
{
    const i64 vector = rows->block->vector_bytes;
    const i64 last_start = rows->overlaps ? larger(rows->row_bytes - vector, 0) : rows->row_bytes;
    const i64 to_second = rows->pair_axis == NO_AXIS ? 0 : rows->block->to[rows->pair_axis];
    const bool first_spills = row.to + vector <= rows->dense_bytes;
    const bool second_spills = row.to + to_second + vector <= rows->dense_bytes;
    const Mask whole = first_bytes(vector);
    /* As far as the compiler knows, a write to a spot could change these two in `rows`. */
    const i64 row_bytes = rows->row_bytes;
    const i64 spot_step = rows->spot_step;
    for (i64 done = rows->first_spot; done < row_bytes; done += spot_step) {
        const i64 start = smaller(done, last_start);
        const bool is_whole = row_bytes - start >= vector;
        const Mask own = is_whole ? whole : first_bytes(row_bytes - start);
        spot->from = row.from + start;
        spot->to = row.to + start;
        spot->kept[FIRST_ROW] = row.kept[FIRST_ROW] & (first_spills ? whole : own);
        spot->kept[SECOND_ROW] = row.kept[SECOND_ROW] & (second_spills ? whole : own);
        spot++;
    }
    return spot;
}

/* List the spots of an axis and all inside it, from a corner on. Returns the end of the list. */
static Spot *list_spots(Spot *spot, const Rows *rows, int axis, Spot corner)
{
    if (axis == rows->row_axis)
        return list_row(spot, rows, corner);
    const Block *block = rows->block;
    const bool pairs = axis == rows->pair_axis;
    const i64 step = pairs ? PAIRED_ROWS : 1;
    for (i64 i = 0; i < block->shape[axis]; i += step) {
        /* A row that is left over is the second of a pair, whose first keeps nothing. */
        const bool is_left_over = pairs && i + 1 == block->shape[axis];
        const i64 first = is_left_over ? i - 1 : i;
        Spot inner = corner;
        inner.from += first * block->from[axis];
        inner.to += first * block->to[axis];
        if (is_left_over)
            inner.kept[FIRST_ROW] = 0;
        const bool is_row = axis + 1 == rows->row_axis; /* A call for each row would be slow. */
        spot = is_row ? list_row(spot, rows, inner) : list_spots(spot, rows, axis + 1, inner);
    }
    return spot;
}

/* Join the inner axes into rows, and choose the axis along which two rows share their cells. */
static void choose_rows(Rows *rows, const Filter *filter, bool by_lane)
{
    const Block *block = rows->block;
    int axis = block->rank - 1;
    int first_filtered = 0;
    while (first_filtered < axis && filter->taps[first_filtered] == 1)
        first_filtered++;
    i64 bytes = block->shape[axis] * block->itemsize;
    while (axis > 0 && !by_lane) {
        const int outer = axis - 1;
        const bool continues = block->from[outer] == bytes && block->to[outer] == bytes;
        const bool is_better_paired =
            outer == first_filtered && bytes >= SPOTS * block->vector_bytes;
        if (!continues || is_better_paired)
            break;
        bytes *= block->shape[outer];
        axis = outer;
    }
    const bool pairs = first_filtered < axis && filter->dilation[first_filtered] == 1 &&
                       block->shape[first_filtered] > 1;
    rows->row_axis = axis;
    rows->pair_axis = pairs ? first_filtered : NO_AXIS;
    rows->row_bytes = bytes;
    rows->spot_step = by_lane ? bytes : block->vector_bytes;
}

/* The bytes of the block, if its rows may spill, and else a number below every offset. Rows may
 * spill only if they are written in the order in which they lie. */
static i64 bytes_to_spill_in(const Rows *rows)
{
    const Block *block = rows->block;
    const bool is_in_order = rows->pair_axis == NO_AXIS || rows->pair_axis == rows->row_axis - 1;
    if (!rows->overlaps || rows->row_bytes >= block->vector_bytes || !is_in_order)
        return -LIMIT;
    i64 bytes = rows->row_bytes;
    for (int axis = rows->row_axis - 1; axis >= 0; axis--) {
        if (block->to[axis] != bytes && block->shape[axis] != 1)
            return -LIMIT;
        bytes *= block->shape[axis];
    }
    return bytes;
}

/* How many bytes of whole vectors each row starts with. They are a multiple of those that the
 * sweep's loop takes at once. */
static i64 run_bytes(const Rows *rows, bool for_sums)
{
    i64 vectors = SPOTS;
    if (for_sums)
        vectors = 1;
    else if (rows->pair_axis == NO_AXIS)
        vectors = PAIRED_ROWS * SPOTS;
    const i64 at_once = vectors * rows->block->vector_bytes;
    return rows->row_bytes / at_once * at_once;
}

/* How many rows there are, where a pair counts as one. */
static i64 count_rows(const Rows *rows)
{
    i64 count = 1;
    for (int axis = 0; axis < rows->row_axis; axis++) {
        const i64 size = rows->block->shape[axis];
        count *= axis == rows->pair_axis ? divided_up(size, PAIRED_ROWS) : size;
    }
    return count;
}

/* List the taps' offsets, the spots and the rows. Returns false if memory is short. */
static bool make_lists(Pass *pass, const Filter *filter, Rows *rows)
{
    const Block *block = rows->block;
    Sweep *sweep = &pass->sweep;
    const i64 all_spots = sweep->spot_count + SPOTS + sweep->row_count;
    free(pass->lists);
    pass->lists = allocate_bytes(sweep->taps * sizeof(i64) + all_spots * sizeof(Spot));
    if (!pass->lists)
        return false;
    i64 *offsets = pass->lists;
    Spot *spots = (Spot *)(offsets + sweep->taps);
    Spot *row_starts = spots + sweep->spot_count + SPOTS;
    sweep->offsets = offsets;
    sweep->spots = spots;
    sweep->rows = row_starts;

    i64 tap_strides[MAX_RANK];
    for (int axis = 0; axis < block->rank; axis++)
        tap_strides[axis] = block->from[axis] * filter->dilation[axis];
    list_offsets(offsets, filter->taps, tap_strides, block->rank);

    const Spot corner = {.kept = {WHOLE_MASK, rows->pair_axis == NO_AXIS ? 0 : WHOLE_MASK}};
    rows->first_spot = sweep->run_bytes;
    list_spots(spots, rows, 0, corner);
    memset(spots + sweep->spot_count, 0, SPOTS * sizeof(Spot));

    if (sweep->row_count > 0) { /* The rows are listed as the first spot of each. */
        rows->first_spot = 0;
        rows->spot_step = rows->row_bytes;
        list_spots(row_starts, rows, 0, corner);
    }
    return true;
}

bool plan_sweep(Pass *pass, const Filter *filter, Block *block, bool for_sums)
{
    const int channel_axis = filter->channel_axis;
    const bool by_lane = is_by_lane(filter, block->rank);
    Sweep *sweep = &pass->sweep;
    *sweep = (Sweep){.taps = filter->tap_count, .unshared = filter->tap_count, .planes = 1};
    if (channel_axis != NO_AXIS && !by_lane) {
        sweep->planes = block->shape[channel_axis];
        sweep->from_plane = block->from[channel_axis];
        sweep->to_plane = block->to[channel_axis];
        block->shape[channel_axis] = 1;
    }

    Rows rows;
    rows.block = block;
    rows.overlaps = !for_sums && !by_lane;
    choose_rows(&rows, filter, by_lane);
    rows.dense_bytes = bytes_to_spill_in(&rows);
    if (rows.pair_axis != NO_AXIS) {
        sweep->unshared /= filter->taps[rows.pair_axis];
        sweep->from_row = block->from[rows.pair_axis];
        sweep->to_row = block->to[rows.pair_axis];
    }
    if (by_lane) {
        sweep->depth = rows.row_bytes;
        sweep->tap_pitch = filter->tap_step * block->itemsize;
    } else {
        sweep->run_bytes = run_bytes(&rows, for_sums);
    }
    const i64 row_count = count_rows(&rows);
    sweep->row_count = sweep->run_bytes > 0 ? row_count : 0;
    sweep->spot_count = divided_up(rows.row_bytes - sweep->run_bytes, rows.spot_step) * row_count;
    return make_lists(pass, filter, &rows);
}
