/* Planning the sweep of one filter over one block of results. */
#ifndef ANYPAD_SPOTS_H
#define ANYPAD_SPOTS_H

#include "sweep.h"

/* Arrays by axis are in the result's order in memory, outermost first. */
typedef struct {
    i64 taps[MAX_RANK], dilation[MAX_RANK], tap_count;
    int channel_axis; /* along which each cell has weights of its own, or -1 */
    i64 channels;
    /* The weights and then the bias, in a table whose inner axis is the taps', unless the channels
     * are innermost in the result. The steps are in items. */
    char *table;
    i64 tap_step, channel_step;
} Filter;

typedef struct {
    Sweep sweep;
    void *tables; /* that the sweep points into */
} Pass;

static void *allocate_bytes(i64 n) { return (uint64_t)n > SIZE_MAX / 2 ? NULL : malloc(n); }
static i64 table_items(const Filter *filter) { return (filter->tap_count + 1) * filter->channels; }
static i64 rounded_up(i64 n, i64 unit) { return (n + unit - 1) / unit * unit; }

/* The offsets of all cells in a block, in C order. */
static void list_offsets(i64 *offsets, const i64 *counts, const i64 *steps, int rank)
{
    i64 done = 1;
    offsets[0] = 0;
    for (int k = rank - 1; k >= 0; done *= counts[k--])
        for (i64 i = done; i < done * counts[k]; i++)
            offsets[i] = offsets[i - done] + steps[k];
}

/* A block of results, with the strides of the cells that it reads and of the place it goes to. */
typedef struct {
    i64 shape[MAX_RANK], from[MAX_RANK], to[MAX_RANK];
    int row_axis, pair_axis; /* The axes from `row_axis` on are one contiguous row. */
    i64 row, first, step;    /* bytes in a row, before its first spot, and between two spots */
    i64 vector;
    /* Storing part of a vector is slow, so a cell may be written twice: a row's last spot moves
     * back, or a row that is shorter than a vector spills over the next within `dense` bytes. */
    int overlaps;
    i64 dense;
} Block;

static Spot *list_spots(Spot *spot, const Block *block, int k, Spot at)
{
    if (k == block->row_axis) {
        const i64 last = block->overlaps ? larger(block->row - block->vector, 0) : block->row;
        const i64 reach = (block->pair_axis < 0 ? 0 : block->to[block->pair_axis]) + block->vector;
        for (i64 done = block->first; done < block->row; done += block->step, spot++) {
            const i64 start = smaller(done, last);
            const Mask whole = first_bytes(block->vector);
            const Mask own = first_bytes(smaller(block->row - start, block->vector));
            spot->from = at.from + start, spot->to = at.to + start;
            spot->kept[0] = at.kept[0] & (at.to + block->vector <= block->dense ? whole : own);
            spot->kept[1] = at.kept[1] & (at.to + reach <= block->dense ? whole : own);
        }
        return spot;
    }
    const int pairs = k == block->pair_axis;
    for (i64 i = 0; i < block->shape[k]; i += 1 + pairs) {
        const int odd = pairs && i + 1 == block->shape[k]; /* It is the second of a pair. */
        const Spot next = {at.from + (i - odd) * block->from[k], at.to + (i - odd) * block->to[k],
                           {odd ? 0 : at.kept[0], at.kept[1]}};
        spot = list_spots(spot, block, k + 1, next);
    }
    return spot;
}

/* Join the inner axes into rows, and choose the axis along which two rows share their cells. */
static void choose_rows(Block *block, const Filter *filter, int rank, i64 item)
{
    const int by_lane = filter->channel_axis == rank - 1;
    int first = 0, k = rank - 1;
    while (first < k && filter->taps[first] == 1)
        first++;
    i64 row = block->shape[k] * item;
    while (k > 0 && !by_lane && block->from[k - 1] == row && block->to[k - 1] == row &&
           (k - 1 != first || row < SPOTS * block->vector))
        row *= block->shape[--k];
    const int pairs = first < k && filter->dilation[first] == 1 && block->shape[first] > 1;
    block->row = row, block->row_axis = k, block->step = by_lane ? row : block->vector;
    block->pair_axis = pairs ? first : -1;
    block->overlaps &= !by_lane;
    /* Rows may spill only if they are written in the order in which they lie. */
    int spills = block->overlaps && row < block->vector && (!pairs || first == k - 1);
    for (; k > 0; row *= block->shape[--k])
        spills &= block->to[k - 1] == row || block->shape[k - 1] == 1;
    block->dense = spills ? row : -LIMIT;
}

/* Plan to make a block, or to take the `sums` of its gradient. It comes with its shape, its strides
 * and its vector. Returns 0 if memory is short. */
static int plan_sweep(Pass *pass, const Filter *filter, Block *block, int rank, i64 item, int sums)
{
    const int channel = filter->channel_axis, by_lane = channel == rank - 1;
    Sweep *s = &pass->sweep;
    i64 steps[MAX_RANK];
    *s = (Sweep){.taps = filter->tap_count, .unshared = filter->tap_count, .planes = 1};
    if (channel >= 0 && !by_lane) {
        s->planes = block->shape[channel], block->shape[channel] = 1;
        s->from_plane = block->from[channel], s->to_plane = block->to[channel];
    }
    block->overlaps = !sums;
    choose_rows(block, filter, rank, item);
    const int pair = block->pair_axis;
    if (pair >= 0) {
        s->unshared /= filter->taps[pair];
        s->from_row = block->from[pair], s->to_row = block->to[pair];
    }
    s->depth = by_lane * block->row, s->tap_pitch = by_lane * filter->tap_step * item;
    const i64 together = block->vector * (sums ? 1 : pair < 0 ? 2 * SPOTS : SPOTS);
    s->run = block->first = by_lane ? 0 : block->row / together * together;
    i64 rows = 1;
    for (int k = 0; k < block->row_axis; k++)
        rows *= k == pair ? (block->shape[k] + 1) / 2 : block->shape[k];
    s->row_count = s->run ? rows : 0;
    s->spot_count = (block->row - s->run + block->step - 1) / block->step * rows;

    free(pass->tables);
    const i64 entries = s->spot_count + SPOTS + s->row_count;
    i64 *offsets = pass->tables = allocate_bytes(s->taps * sizeof(i64) + entries * sizeof(Spot));
    if (!offsets)
        return 0;
    Spot *spots = (Spot *)(offsets + s->taps), *starts = spots + s->spot_count + SPOTS;
    s->offsets = offsets, s->spots = spots, s->rows = starts;
    for (int k = 0; k < rank; k++)
        steps[k] = block->from[k] * filter->dilation[k];
    list_offsets(offsets, filter->taps, steps, rank);
    const Spot corner = {0, 0, {~0u, pair < 0 ? 0 : ~0u}};
    list_spots(spots, block, 0, corner);
    memset(spots + s->spot_count, 0, SPOTS * sizeof(Spot));
    block->first = 0, block->step = block->row;
    if (s->row_count)
        list_spots(starts, block, 0, corner);
    return 1;
}

#endif
