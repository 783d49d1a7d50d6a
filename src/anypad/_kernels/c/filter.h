/* Filtering with the borders built in.
 *
 * The result is cut into tiles. The cells that a tile reads are a window of the padded array, which
 * pad.h writes into a buffer that stays in cache. Each filter is then swept over that buffer, and
 * the last one writes the result. So no border is a special case here. A tile that has no border
 * at all is read where it lies.
 */
#ifndef ANYPAD_FILTER_H
#define ANYPAD_FILTER_H

#include "pad.h"
#include "request.h"
#include "spots.h"
#include "threads.h"

#define TILE_HALOS 2 /* A tile is this many halos long, so that few cells are padded twice. */
#define MOST_SUMS 32 /* copies of the weights' gradient, which threads fill side by side */
/* A thread does about this many multiplications before Python may handle a signal, as of Ctrl-C. */
#define ROUND_WORK ((i64)1 << 31)

/* Arrays by axis are in the result's order, as a Filter's are. */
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
    i64 taps; /* of all filters together */
    i64 tile[MAX_RANK], tile_count, tile_cells, tile_bytes;
    i64 round_start, round_stop; /* the tiles that are being made, of the result or of each table */
    double *sums; /* `sum_count` tables of the weights' gradient, or NULL to make the result */
    i64 sum_count;
    int failed; /* to allocate */
} Filtering;

/* What one thread needs. The passes are kept for as long as its tiles are alike. */
typedef struct {
    char *buffers[2];
    i64 shape[MAX_RANK];
    int is_inside;
    Plan plan; /* of the tile's padding */
    Pass passes[MAX_RANK];
} Worker;

/* Shorten the outer axes until a padded tile fits the budget, but keep runs long enough to
 * prefetch. With very many taps, a tile must also fit a round. Threads have no say in this, so that
 * their number changes no sum. */
static void choose_tiles(Filtering *f)
{
    i64 bytes = f->request->itemsize, run = bytes;
    for (int k = 0; k < f->rank; k++)
        bytes *= f->shape[k] + f->halo[k], run *= f->shape[k];
    i64 cells = run / f->request->itemsize;
    const i64 most_cells = larger(ROUND_WORK / f->taps, 1);
    f->tile_count = 1;
    for (int k = 0; k < f->rank; k++) {
        const i64 size = f->tile[k] = f->shape[k], halo = f->halo[k];
        const int fits_cache = bytes <= f->request->tile;
        if (fits_cache && cells <= most_cells)
            continue;
        bytes /= size + halo, run /= size, cells /= size;
        const i64 least = larger(larger(TILE_HALOS * halo, f->request->tile_run / run), 1);
        const i64 cached = fits_cache ? size : larger(f->request->tile / bytes - halo, least);
        /* Shorter tiles than `least` repeat little work only where there is one filter. */
        const i64 brief = larger(most_cells / cells, f->filter_count == 1 ? 1 : least);
        const i64 count = larger(size / smaller(cached, brief), 1);
        f->tile[k] = smaller(rounded_up((size + count - 1) / count, halo ? 2 : 1), size);
        f->tile_count *= (size + f->tile[k] - 1) / f->tile[k];
        bytes *= f->tile[k] + halo, cells *= f->tile[k];
    }
    f->tile_bytes = bytes, f->tile_cells = cells;
}

/* Plan one filter's pass over a tile, which is dense unless it has `strides`. `padded` is the shape
 * that it reads, and is left as the shape that it writes. */
static int plan_pass(const Filtering *f, Pass *pass, int index, i64 *padded, const i64 *strides)
{
    const Filter *filter = &f->filters[index];
    const i64 item = f->request->itemsize;
    Block block;
    for (i64 k = f->rank - 1, from = item, to = item; k >= 0; k--) {
        block.from[k] = strides ? strides[f->order[k]] : from, from *= padded[k];
        block.shape[k] = padded[k] -= (filter->taps[k] - 1) * filter->dilation[k];
        block.to[k] = index == f->filter_count - 1 ? f->strides[k] : to, to *= padded[k];
    }
    block.vector = f->arithmetic->vector;
    return plan_sweep(pass, filter, &block, f->rank, item, f->sums != NULL);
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
static i64 pad_tile(const Filtering *f, const i64 *start, const i64 *shape, Plan *plan, char *buffer)
{
    Extent window;
    for (int k = 0; k < f->rank; k++) {
        const int axis = f->order[k];
        window.size[axis] = f->extent->size[axis];
        window.start[axis] = f->extent->start[axis] + start[k];
        window.stop[axis] = window.start[axis] + shape[k] + f->halo[k];
    }
    plan->fills = f->whole->fills, plan->streams = 0;
    plan->fill_count = f->whole->fill_count, plan->fill_bytes = f->whole->fill_bytes;
    lay_out(plan, f->request, &window, f->input->strides, f->order, f->slots);
    check_plan(plan); /* It is a part of one that has passed. */
    pad(plan, buffer, f->input->first);
    return plan->bytes;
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
        memset(from + pad_tile(f, start, shape, &worker->plan, from), 0, WIDEST_VECTOR);
    }
    for (int index = 0; index < f->filter_count; index++) {
        const Filter *filter = &f->filters[index];
        const int channel = filter->channel_axis, is_last = index == f->filter_count - 1;
        const i64 at = channel < 0 ? 0 : start[channel] * filter->channel_step;
        char *to = is_last ? result : worker->buffers[1 - index % 2];
        Pass *pass = &worker->passes[index];
        if (is_new && !plan_pass(f, pass, index, padded, index ? NULL : strides))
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

/* The tiles that add to one table of the gradient, or all those of the result. */
static i64 tiles_in_turn(const Filtering *f)
{
    return f->sums ? (f->tile_count + f->sum_count - 1) / f->sum_count : f->tile_count;
}

/* Add this round's tiles to one table of the gradient. */
static int sum_tiles(const Filtering *f, Worker *worker, i64 table)
{
    double *sums = f->sums + table * table_items(f->filters);
    const i64 first = table * tiles_in_turn(f), stop = smaller(first + f->round_stop, f->tile_count);
    for (i64 number = first + f->round_start; number < stop; number++)
        if (!filter_tile(f, worker, number, sums))
            return 0;
    return 1;
}

/* A thread's share of a round: some tiles of the result, or some tables of the gradient. */
static void filter_part(void *context, i64 start, i64 stop)
{
    Filtering *f = context;
    const i64 room = rounded_up(f->tile_bytes + WIDEST_VECTOR, WIDEST_VECTOR);
    Worker *worker =
        allocate_bytes(sizeof *worker + room * smaller(f->filter_count, 2) + WIDEST_VECTOR);
    if (!worker) {
        f->failed = 1;
        return;
    }
    char *memory = (char *)(worker + 1);
    worker->is_inside = 0;
    for (int k = 0; k < 2; k++)
        worker->buffers[k] = memory + (-(uintptr_t)memory % WIDEST_VECTOR) + k * room;
    for (int k = 0; k < f->rank; k++)
        worker->shape[k] = 0, worker->passes[k].tables = NULL;
    int done = 1;
    for (i64 i = start; done && i < stop; i++)
        done = f->sums ? sum_tiles(f, worker, i) : filter_tile(f, worker, f->round_start + i, NULL);
    for (int k = 0; k < f->rank; k++)
        free(worker->passes[k].tables);
    free(worker);
    if (!done)
        f->failed = 1;
}

#endif
