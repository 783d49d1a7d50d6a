/* Padding and filtering one tile after another. */
#include "filter.h"

#include "pad.h"
#include "walls.h"

#define BUFFERS 2 /* Filters that follow each other read one and write the other. */

/* What one thread needs. The passes are kept for as long as its tiles are alike. */
typedef struct {
    char *buffers[BUFFERS];
    i64 shape[MAX_RANK]; /* of its last tile */
    bool was_inside;     /* That tile was read where it lies in the input. */
    Plan plan;           /* of a tile's padding */
    Pass passes[MAX_RANK];
} Worker;

typedef struct {
    i64 start[MAX_RANK];
    i64 shape[MAX_RANK];
    i64 padded[MAX_RANK]; /* the shape that the next filter reads */
    char *result;
} Tile;

static void find_tile(const Filtering *filtering, i64 number, Tile *tile)
{
    tile->result = filtering->result;
    for (int k = filtering->rank - 1; k >= 0; k--) {
        const i64 length = filtering->tile[k];
        const i64 count = divided_up(filtering->shape[k], length);
        tile->start[k] = number % count * length;
        tile->shape[k] = smaller(length, filtering->shape[k] - tile->start[k]);
        tile->padded[k] = tile->shape[k] + filtering->halo[k];
        tile->result += tile->start[k] * filtering->strides[k];
        number /= count;
    }
}

/* Remember what a tile is like. Returns whether it needs other passes than the last one. */
static bool note_tile(Worker *worker, const Tile *tile, int rank, bool is_inside)
{
    bool is_new = worker->was_inside != is_inside;
    worker->was_inside = is_inside;
    for (int k = 0; k < rank; k++) {
        if (worker->shape[k] != tile->shape[k])
            is_new = true;
        worker->shape[k] = tile->shape[k];
    }
    return is_new;
}

/* Plan one filter's pass over a tile, and take its halo off the tile's `padded` shape. It reads the
 * input, or else a dense buffer. */
static bool plan_pass(const Filtering *filtering, Pass *pass, int index, Tile *tile,
                      bool reads_input)
{
    const Filter *filter = &filtering->filters[index];
    const bool writes_result = index == filtering->filter_count - 1;
    Block block;
    block.rank = filtering->rank;
    block.itemsize = filtering->request->itemsize;
    block.vector_bytes = filtering->arithmetic->vector_bytes;
    i64 dense_from = block.itemsize;
    i64 dense_to = block.itemsize;
    for (int k = block.rank - 1; k >= 0; k--) {
        block.shape[k] = tile->padded[k] - (filter->taps[k] - 1) * filter->dilation[k];
        block.from[k] = reads_input ? filtering->input->strides[filtering->order[k]] : dense_from;
        block.to[k] = writes_result ? filtering->strides[k] : dense_to;
        dense_from *= tile->padded[k];
        dense_to *= block.shape[k];
        tile->padded[k] = block.shape[k];
    }
    return plan_sweep(pass, filter, &block, filtering->sums != NULL);
}

/* Where a tile's cells lie in the input, if it has no border and may be read there. Else NULL. */
static char *inside_input(const Filtering *filtering, const Tile *tile)
{
    const Array *input = filtering->input;
    const i64 itemsize = filtering->request->itemsize;
    i64 first = 0;
    i64 bytes_read = itemsize + WIDEST_VECTOR;
    for (int k = 0; k < filtering->rank; k++) {
        const int axis = filtering->order[k];
        const i64 low = filtering->extent->start[axis] + tile->start[k];
        const i64 stride = input->strides[axis];
        if (low < 0 || low + tile->padded[k] > filtering->extent->size[axis])
            return NULL;
        if (k == filtering->rank - 1 && stride != itemsize)
            return NULL;
        first += low * stride;
        bytes_read += larger((tile->padded[k] - 1) * stride, 0);
    }
    return first + bytes_read <= input->high ? input->first + first : NULL;
}

/* Write the window of the padded array that a tile reads.
 * Returns false as `compute_walls` does. */
static bool pad_tile(const Filtering *filtering, const Tile *tile, Plan *plan, char *buffer)
{
    Extent window;
    for (int k = 0; k < filtering->rank; k++) {
        const int axis = filtering->order[k];
        window.size[axis] = filtering->extent->size[axis];
        window.start[axis] = filtering->extent->start[axis] + tile->start[k];
        window.stop[axis] = window.start[axis] + tile->padded[k];
    }
    plan->fills = filtering->values->fills;
    plan->streams = false;
    /* This cannot fail, as it is a part of a plan that has passed. */
    make_plan(plan, filtering->request, &window, filtering->input, filtering->order,
              &filtering->values->slots);
    pad(plan, buffer, filtering->input->first);
    /* Stale bytes after the window could be subnormal numbers, which are slow. */
    memset(buffer + plan->bytes, 0, WIDEST_VECTOR);
    if (!filtering->has_walls)
        return true;
    const Window written = {buffer, &window, filtering->extent, filtering->order};
    return compute_walls(&written, filtering->request, filtering->values);
}

/* About where the cells begin that the tile after this one is the first to read. */
static uintptr_t next_input(const Filtering *filtering, const Tile *tile)
{
    uintptr_t next = (uintptr_t)filtering->input->first;
    bool advances = true; /* The start is counted on, as the digits of a number are. */
    for (int k = filtering->rank - 1; k >= 0; k--) {
        const int axis = filtering->order[k];
        i64 start = tile->start[k];
        if (advances)
            start += filtering->tile[k];
        advances = start >= filtering->shape[k];
        if (advances)
            start = 0;
        if (filtering->tile[k] < filtering->shape[k]) /* The tile before it has read the halo. */
            start += filtering->extent->start[axis] + filtering->halo[k];
        next += (uintptr_t)start * (uintptr_t)filtering->input->strides[axis];
    }
    return next;
}

/* Make one tile of the result, or add it to a table of `sums`. Returns false if memory is short. */
static bool filter_tile(Filtering *filtering, Worker *worker, i64 number, double *sums)
{
    const Arithmetic *arithmetic = filtering->arithmetic;
    Tile tile;
    find_tile(filtering, number, &tile);
    char *from = inside_input(filtering, &tile);
    const bool is_inside = from != NULL;
    const bool is_new = note_tile(worker, &tile, filtering->rank, is_inside);
    if (!is_inside) {
        from = worker->buffers[0];
        if (!pad_tile(filtering, &tile, &worker->plan, from))
            filtering->troubled = true;
    }
    for (int index = 0; index < filtering->filter_count; index++) {
        const Filter *filter = &filtering->filters[index];
        const bool is_last = index == filtering->filter_count - 1;
        char *to = is_last ? tile.result : worker->buffers[(index + 1) % BUFFERS];
        Pass *pass = &worker->passes[index];
        if (is_new && !plan_pass(filtering, pass, index, &tile, is_inside && index == 0))
            return false;
        if (is_last && filtering->tile_count > 1)
            pass->sweep.ahead = next_input(filtering, &tile) - (uintptr_t)tile.result;
        i64 first_weight = 0;
        if (filter->channel_axis != NO_AXIS)
            first_weight = tile.start[filter->channel_axis] * filter->channel_step;
        if (sums) {
            arithmetic->sum_products(&pass->sweep, from, to, sums + first_weight);
        } else {
            const char *weights = filter->table + first_weight * filtering->request->itemsize;
            arithmetic->correlate(&pass->sweep, from, weights, to);
        }
        from = to;
    }
    return true;
}

/* Add this round's tiles to one table of the gradient. Returns false if memory is short. */
static bool sum_tiles(Filtering *filtering, Worker *worker, i64 table)
{
    double *sums = filtering->sums + table * table_items(filtering->filters);
    const i64 first = table * tiles_in_turn(filtering);
    const i64 stop = smaller(first + filtering->round_stop, filtering->tile_count);
    for (i64 number = first + filtering->round_start; number < stop; number++)
        if (!filter_tile(filtering, worker, number, sums))
            return false;
    return true;
}

/* A worker with its buffers after it, or NULL if memory is short. */
static Worker *new_worker(const Filtering *filtering)
{
    const i64 buffer_bytes = rounded_up(filtering->tile_bytes + WIDEST_VECTOR, WIDEST_VECTOR);
    const i64 buffers = smaller(filtering->filter_count, BUFFERS);
    Worker *worker = allocate_bytes(sizeof *worker + WIDEST_VECTOR + buffers * buffer_bytes);
    if (!worker)
        return NULL;
    char *memory = (char *)(worker + 1);
    memory += bytes_to_align(memory, WIDEST_VECTOR);
    for (int k = 0; k < BUFFERS; k++)
        worker->buffers[k] = memory + k * buffer_bytes;
    worker->was_inside = false;
    for (int k = 0; k < filtering->rank; k++)
        worker->shape[k] = 0;
    for (int index = 0; index < filtering->filter_count; index++)
        worker->passes[index].lists = NULL;
    return worker;
}

static void free_worker(const Filtering *filtering, Worker *worker)
{
    for (int index = 0; index < filtering->filter_count; index++)
        free(worker->passes[index].lists);
    free(worker);
}

/* A thread's share of a round: some tiles of the result, or some tables of the gradient. */
static void filter_range(void *context, i64 start, i64 stop)
{
    Filtering *filtering = context;
    Worker *worker = new_worker(filtering);
    if (!worker) {
        filtering->lacks_memory = true;
        return;
    }
    for (i64 i = start; i < stop; i++) {
        const bool is_done = filtering->sums
                                 ? sum_tiles(filtering, worker, i)
                                 : filter_tile(filtering, worker, filtering->round_start + i, NULL);
        if (!is_done) {
            filtering->lacks_memory = true;
            break;
        }
    }
    free_worker(filtering, worker);
}

void run_round(Filtering *filtering, Team team)
{
    const i64 tiles = filtering->round_stop - filtering->round_start;
    const i64 parts = filtering->sums ? filtering->sum_tables : tiles;
    if (team.count > 1)
        share(filter_range, filtering, parts, team);
    else
        filter_range(filtering, 0, parts);
}
