/* Filtering with the borders built in.
 *
 * The result is cut into tiles. The cells that a tile reads are a window of the padded array, which
 * pad.h writes into a buffer that stays in cache. Each filter is then swept over that buffer, and
 * the last one writes the result. So no border is a special case here. A tile that has no border
 * at all is read where it lies.
 */
#ifndef ANYPAD_FILTER_H
#define ANYPAD_FILTER_H

#include <stdlib.h>

#include "pad.h"
#include "request.h"
#include "sweep.h"
#include "threads.h"

#define TILE_HALOS 2 /* A tile is this many halos long, so that few cells are padded twice. */
#define MOST_SUMS 32 /* copies of the weights' gradient, which threads fill side by side */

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
    const Request *request;
    const Arithmetic *arithmetic;
    const Extent *extent;
    const int *order;
    const Array *input;
    i64 (*slots)[2];
    const Plan *whole; /* for its fills */
    int rank, filter_count;
    Filter *filters;
    char *result; /* or its gradient, which is only read */
    i64 shape[MAX_RANK], strides[MAX_RANK], halo[MAX_RANK];
    i64 tile[MAX_RANK], tile_count, tile_bytes;
    double *sums; /* `sum_count` tables of the weights' gradient, or NULL to make the result */
    i64 sum_count;
    int failed; /* to allocate */
} Filtering;

typedef struct {
    Sweep sweep;
    void *tables; /* that the sweep points into */
} Pass;

/* What one thread needs. The passes are kept for as long as its tiles are alike. */
typedef struct {
    char *buffers[2];
    i64 shape[MAX_RANK];
    int is_inside;
    Pass passes[MAX_RANK];
} Worker;

static void *allocate_bytes(i64 bytes) { return (uint64_t)bytes > SIZE_MAX / 2 ? NULL : malloc(bytes); }
static i64 table_items(const Filter *filter) { return (filter->tap_count + 1) * filter->channels; }
static i64 halo_of(const Filter *filter, int k) { return (filter->taps[k] - 1) * filter->dilation[k]; }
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

/* Shorten the outer axes until a padded tile fits the budget, but keep runs long enough to
 * prefetch. Threads have no say in this, so that their number changes no sum. */
static void choose_tiles(Filtering *f)
{
    i64 bytes = f->request->itemsize, run = bytes;
    for (int k = 0; k < f->rank; k++)
        bytes *= f->shape[k] + f->halo[k], run *= f->shape[k];
    f->tile_count = 1;
    for (int k = 0; k < f->rank; k++) {
        const i64 size = f->tile[k] = f->shape[k], halo = f->halo[k];
        if (bytes <= f->request->tile)
            continue;
        bytes /= size + halo, run /= size;
        const i64 least = larger(larger(TILE_HALOS * halo, f->request->tile_run / run), 1);
        const i64 count = larger(size / larger(f->request->tile / bytes - halo, least), 1);
        f->tile[k] = smaller(rounded_up((size + count - 1) / count, halo ? 2 : 1), size);
        f->tile_count *= (size + f->tile[k] - 1) / f->tile[k];
        bytes *= f->tile[k] + halo;
    }
    f->tile_bytes = bytes;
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

/* Prepare one filter's sweep over a tile, which is dense unless it has `strides`. `padded` is the
 * shape that it reads, and is left as the shape that it writes. Returns 0 if memory is short. */
static int plan_sweep(const Filtering *f, Pass *pass, int index, i64 *padded, const i64 *strides)
{
    const Filter *filter = &f->filters[index];
    const int channel = filter->channel_axis, by_lane = channel == f->rank - 1;
    const i64 item = f->request->itemsize;
    Sweep *s = &pass->sweep;
    Block block;
    i64 steps[MAX_RANK], from = item, to = item;
    for (int k = f->rank - 1; k >= 0; k--) {
        block.from[k] = strides ? strides[f->order[k]] : from, from *= padded[k];
        steps[k] = block.from[k] * filter->dilation[k];
        block.shape[k] = padded[k] -= halo_of(filter, k);
        block.to[k] = index == f->filter_count - 1 ? f->strides[k] : to, to *= padded[k];
    }
    *s = (Sweep){.taps = filter->tap_count, .unshared = filter->tap_count, .planes = 1};
    if (channel >= 0 && !by_lane) {
        s->planes = block.shape[channel], block.shape[channel] = 1;
        s->from_plane = block.from[channel], s->to_plane = block.to[channel];
    }
    block.vector = f->arithmetic->vector, block.overlaps = !f->sums;
    choose_rows(&block, filter, f->rank, item);
    const int pair = block.pair_axis;
    if (pair >= 0) {
        s->unshared /= filter->taps[pair];
        s->from_row = block.from[pair], s->to_row = block.to[pair];
    }
    s->depth = by_lane * block.row, s->tap_pitch = by_lane * filter->tap_step * item;
    const i64 together = block.vector * (f->sums ? 1 : pair < 0 ? 2 * SPOTS : SPOTS);
    s->run = block.first = !by_lane ? block.row / together * together : 0;
    i64 rows = 1;
    for (int k = 0; k < block.row_axis; k++)
        rows *= k == pair ? (block.shape[k] + 1) / 2 : block.shape[k];
    s->row_count = s->run ? rows : 0;
    s->spot_count = (block.row - s->run + block.step - 1) / block.step * rows;

    free(pass->tables);
    const i64 entries = s->spot_count + SPOTS + s->row_count;
    i64 *offsets = pass->tables = allocate_bytes(s->taps * sizeof(i64) + entries * sizeof(Spot));
    if (!offsets)
        return 0;
    Spot *spots = (Spot *)(offsets + s->taps), *starts = spots + s->spot_count + SPOTS;
    s->offsets = offsets, s->spots = spots, s->rows = starts;
    list_offsets(offsets, filter->taps, steps, f->rank);
    const Spot corner = {0, 0, {~0u, pair < 0 ? 0 : ~0u}};
    list_spots(spots, &block, 0, corner);
    memset(spots + s->spot_count, 0, SPOTS * sizeof(Spot));
    block.first = 0, block.step = block.row;
    if (s->row_count)
        list_spots(starts, &block, 0, corner);
    return 1;
}

/* Where a tile's cells lie in the input, if it has no border and may be read there. Else NULL. */
static char *inside_input(const Filtering *f, const i64 *start, const i64 *padded)
{
    i64 first = 0, end = f->request->itemsize + WIDEST_VECTOR;
    for (int k = 0; k < f->rank; k++) {
        const int axis = f->order[k];
        const i64 low = f->extent->start[axis] + start[k], stride = f->input->strides[axis];
        if (low < 0 || low + padded[k] > f->extent->size[axis] ||
            (k == f->rank - 1 && stride != f->request->itemsize))
            return NULL;
        first += low * stride, end += larger((padded[k] - 1) * stride, 0);
    }
    return first + end <= f->input->high ? f->input->first + first : NULL;
}

/* Write the window of the padded array that a tile reads. Returns its bytes. */
static i64 pad_tile(const Filtering *f, const i64 *start, const i64 *shape, char *buffer)
{
    Extent window;
    Plan plan;
    for (int k = 0; k < f->rank; k++) {
        const int axis = f->order[k];
        window.size[axis] = f->extent->size[axis];
        window.start[axis] = f->extent->start[axis] + start[k];
        window.stop[axis] = window.start[axis] + shape[k] + f->halo[k];
    }
    plan.fills = f->whole->fills, plan.streams = 0;
    plan.fill_count = f->whole->fill_count, plan.fill_bytes = f->whole->fill_bytes;
    lay_out(&plan, f->request, &window, f->input->strides, f->order, f->slots);
    check_plan(&plan); /* It is a part of one that has passed. */
    pad(&plan, buffer, f->input->first);
    return plan.bytes;
}

/* About where the cells begin that the tile after this one is the first to read. */
static uintptr_t next_input(const Filtering *f, const i64 *start)
{
    uintptr_t next = (uintptr_t)f->input->first;
    for (int k = f->rank - 1, carry = 1; k >= 0; k--) {
        const i64 at = start[k] + carry * f->tile[k];
        const i64 seen = f->tile[k] < f->shape[k] ? f->extent->start[f->order[k]] + f->halo[k] : 0;
        carry = at >= f->shape[k];
        next += (uintptr_t)((carry ? 0 : at) + seen) * (uintptr_t)f->input->strides[f->order[k]];
    }
    return next;
}

static int filter_tile(const Filtering *f, Worker *worker, i64 number, double *sums)
{
    const i64 item = f->request->itemsize;
    i64 start[MAX_RANK], shape[MAX_RANK], padded[MAX_RANK];
    char *result = f->result;
    int is_new = 0;
    for (int k = f->rank - 1; k >= 0; k--) {
        const i64 count = (f->shape[k] + f->tile[k] - 1) / f->tile[k];
        start[k] = number % count * f->tile[k], number /= count;
        shape[k] = smaller(f->tile[k], f->shape[k] - start[k]), padded[k] = shape[k] + f->halo[k];
        is_new |= shape[k] != worker->shape[k], worker->shape[k] = shape[k];
        result += start[k] * f->strides[k];
    }
    char *from = inside_input(f, start, padded);
    const i64 *strides = from ? f->input->strides : NULL;
    is_new |= worker->is_inside != !!from, worker->is_inside = !!from;
    if (!from) { /* Stale bytes after it could be subnormal numbers, which are slow. */
        from = worker->buffers[0];
        memset(from + pad_tile(f, start, shape, from), 0, WIDEST_VECTOR);
    }
    for (int index = 0; index < f->filter_count; index++) {
        const Filter *filter = &f->filters[index];
        const int channel = filter->channel_axis, is_last = index == f->filter_count - 1;
        const i64 at = channel < 0 ? 0 : start[channel] * filter->channel_step;
        char *to = is_last ? result : worker->buffers[1 - index % 2];
        Pass *pass = &worker->passes[index];
        if (is_new && !plan_sweep(f, pass, index, padded, index ? NULL : strides))
            return 0;
        if (is_last && f->tile_count > 1)
            pass->sweep.ahead = next_input(f, start) - (uintptr_t)result;
        if (sums)
            f->arithmetic->sum_products(&pass->sweep, from, to, sums + at);
        else
            f->arithmetic->correlate(&pass->sweep, from, filter->table + at * item, to);
        from = to;
    }
    return 1;
}

/* A thread's share: some tiles of the result, or some tables of the gradient with their tiles. */
static void filter_part(void *context, i64 start, i64 stop)
{
    Filtering *f = context;
    Worker worker;
    const i64 room = rounded_up(f->tile_bytes + WIDEST_VECTOR, WIDEST_VECTOR);
    char *memory = allocate_bytes(room * smaller(f->filter_count, 2) + WIDEST_VECTOR);
    int done = memory != NULL;
    worker.is_inside = 0;
    for (int k = 0; done && k < 2; k++)
        worker.buffers[k] = memory + (-(uintptr_t)memory % WIDEST_VECTOR) + k * room;
    for (int k = 0; k < f->rank; k++)
        worker.shape[k] = 0, worker.passes[k].tables = NULL;
    const i64 tiles = f->sums ? (f->tile_count + f->sum_count - 1) / f->sum_count : 1;
    for (i64 i = start * tiles; done && i < smaller(stop * tiles, f->tile_count); i++)
        done = filter_tile(f, &worker, i, f->sums ? f->sums + i / tiles * table_items(f->filters) : NULL);
    for (int k = 0; k < f->rank; k++)
        free(worker.passes[k].tables);
    free(memory);
    if (!done)
        f->failed = 1;
}

#endif
