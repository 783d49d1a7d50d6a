/* Filtering with the borders built in.
 *
 * The result is cut into tiles. The cells that a tile reads are a window of the padded array, which
 * pad.h writes into a buffer that stays in cache. Each filter is then swept over that buffer, and
 * the last one writes the result. So no border is a special case here.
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

/* What one thread needs. The sweeps are kept for as long as its tiles have the same shape. */
typedef struct {
    char *buffers[2];
    i64 shape[MAX_RANK];
    struct {
        Sweep sweep;
        void *tables;
        i64 from_channel, to_channel;
    } passes[MAX_RANK];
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

/* A block of results, and the strides of the tile that it reads and of the place that it goes to. */
typedef struct {
    i64 shape[MAX_RANK], from[MAX_RANK], to[MAX_RANK];
    int row_axis, pair_axis; /* The axes from `row_axis` on are one contiguous row. */
    i64 row, step;           /* bytes in a row, and between two of its spots */
    int vector;
} Block;

static Spot *list_spots(Spot *spot, const Block *block, int k, Spot at)
{
    if (k == block->row_axis) {
        for (i64 done = 0; done < block->row; done += block->step) {
            const Mask kept = first_bytes(smaller(block->row - done, block->vector));
            *spot++ = (Spot){at.from + done, at.to + done, {at.kept[0] & kept, at.kept[1] & kept}};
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
    block->row = block->shape[k] * item;
    while (k > 0 && !by_lane && block->from[k - 1] == block->row && block->to[k - 1] == block->row &&
           (k - 1 != first || block->row < SPOTS * block->vector))
        block->row *= block->shape[--k];
    block->row_axis = k, block->step = by_lane ? block->row : block->vector;
    block->pair_axis = first < k && filter->dilation[first] == 1 && block->shape[first] > 1 ? first : -1;
}

/* Prepare one filter's sweep over a tile. `padded` is the shape that it reads, and is left as the
 * shape that it writes. Returns 0 if memory is short. */
static int plan_sweep(const Filtering *f, Worker *worker, int index, i64 *padded)
{
    const Filter *filter = &f->filters[index];
    const int channel = filter->channel_axis, by_lane = channel == f->rank - 1;
    const i64 item = f->request->itemsize;
    Block block;
    i64 steps[MAX_RANK], from = item, to = item;
    for (int k = f->rank - 1; k >= 0; k--) {
        block.from[k] = from, from *= padded[k];
        steps[k] = block.from[k] * filter->dilation[k];
        block.shape[k] = padded[k] -= halo_of(filter, k);
        block.to[k] = index == f->filter_count - 1 ? f->strides[k] : to, to *= padded[k];
    }
    if (channel >= 0 && !by_lane) { /* The same sweep then serves each channel in turn. */
        worker->passes[index].from_channel = block.from[channel];
        worker->passes[index].to_channel = block.to[channel];
        block.shape[channel] = 1;
    }
    block.vector = (int)f->arithmetic->vector;
    choose_rows(&block, filter, f->rank, item);
    const int pair = block.pair_axis;
    i64 count = (block.row + block.step - 1) / block.step;
    for (int k = 0; k < block.row_axis; k++)
        count *= k == pair ? (block.shape[k] + 1) / 2 : block.shape[k];
    count = rounded_up(count, SPOTS);
    free(worker->passes[index].tables);
    i64 *offsets = worker->passes[index].tables =
        allocate_bytes(filter->tap_count * sizeof(i64) + count * sizeof(Spot));
    if (!offsets)
        return 0;
    list_offsets(offsets, filter->taps, steps, f->rank);
    Spot *spots = (Spot *)(offsets + filter->tap_count);
    Spot *end = list_spots(spots, &block, 0, (Spot){0, 0, {~0u, pair < 0 ? 0 : ~0u}});
    memset(end, 0, (spots + count - end) * sizeof *end);
    worker->passes[index].sweep = (Sweep){
        spots, count, offsets, filter->tap_count,
        filter->tap_count / (pair < 0 ? 1 : filter->taps[pair]),
        pair < 0 ? 0 : block.from[pair], pair < 0 ? 0 : block.to[pair],
        by_lane * block.row, by_lane * filter->tap_step * item,
    };
    return 1;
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
    i64 bytes = pad_tile(f, start, shape, worker->buffers[0]);
    for (int index = 0; is_new && index < f->filter_count; index++)
        if (!plan_sweep(f, worker, index, padded))
            return 0;
    if (f->tile_count > 1)
        worker->passes[f->filter_count - 1].sweep.ahead = next_input(f, start) - (uintptr_t)result;
    for (int index = 0; index < f->filter_count; index++) {
        const Filter *filter = &f->filters[index];
        const int channel = filter->channel_axis, by_plane = within(channel, 0, f->rank - 2);
        char *from = worker->buffers[index % 2];
        char *to = index == f->filter_count - 1 ? result : worker->buffers[1 - index % 2];
        if (index == 0) /* Stale bytes could be subnormal numbers, which are slow. */
            memset(from + bytes, 0, WIDEST_VECTOR);
        for (i64 i = 0; i < (by_plane ? shape[channel] : 1); i++) {
            const i64 at = channel < 0 ? 0 : (start[channel] + i) * filter->channel_step;
            const char *cells = i ? from + i * worker->passes[index].from_channel : from;
            char *target = i ? to + i * worker->passes[index].to_channel : to;
            const Sweep *sweep = &worker->passes[index].sweep;
            if (sums)
                f->arithmetic->sum_products(sweep, cells, target, sums + at);
            else
                f->arithmetic->correlate(sweep, cells, filter->table + at * item, target);
        }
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
