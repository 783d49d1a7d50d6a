/* Padding and filtering one tile after another. */
#include "filter.h"

#include "tile.h"

#define BUFFERS 2 /* Filters that follow each other read one and write the other. */

/* What one thread needs. The passes are kept for as long as its tiles are alike. */
typedef struct {
    char *buffers[BUFFERS];
    char *flags[BUFFERS]; /* the same for the cells that count, if NaN cells are skipped */
    i64 shape[MAX_RANK];  /* of its last tile */
    bool was_inside;      /* That tile was read where it lies in the input. */
    Plan plan;            /* of a tile's padding */
    Pass passes[MAX_RANK];
} Worker;

/* Whether the last filter's sums are the result as they are. */
static bool sweeps_into_result(const Request *request)
{
    return request->result_storage == AS_ITEMS && !request->skips_nan;
}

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
    const bool is_last = index == filtering->filter_count - 1;
    const bool writes_result = is_last && sweeps_into_result(filtering->request);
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
    if (filtering->request->input_storage != AS_ITEMS || filtering->request->skips_nan)
        return NULL;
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

static void flag_cells_that_count(const Filtering *filtering, Worker *worker, const Tile *tile)
{
    i64 cells = 1;
    for (int k = 0; k < filtering->rank; k++)
        cells *= tile->padded[k];
    filtering->arithmetic->take_out_nan(worker->buffers[0], worker->flags[0], cells);
    memset(worker->flags[0] + cells * filtering->request->itemsize, 0, WIDEST_VECTOR);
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
    const Request *request = filtering->request;
    const Arithmetic *arithmetic = filtering->arithmetic;
    Tile tile;
    find_tile(filtering, number, &tile);
    char *from = inside_input(filtering, &tile);
    const bool is_inside = from != NULL;
    const bool is_new = note_tile(worker, &tile, filtering->rank, is_inside);
    if (!is_inside) {
        from = worker->buffers[0];
        if (!load_tile(filtering, &tile, &worker->plan, from, worker->buffers[1]))
            filtering->troubled = true;
    }
    if (request->skips_nan)
        flag_cells_that_count(filtering, worker, &tile);
    for (int index = 0; index < filtering->filter_count; index++) {
        const Filter *filter = &filtering->filters[index];
        const bool is_last = index == filtering->filter_count - 1;
        const int next = (index + 1) % BUFFERS;
        char *to = is_last && sweeps_into_result(request) ? tile.result : worker->buffers[next];
        Pass *pass = &worker->passes[index];
        if (is_new && !plan_pass(filtering, pass, index, &tile, is_inside && index == 0))
            return false;
        if (is_last && filtering->tile_count > 1)
            pass->sweep.ahead = next_input(filtering, &tile) - (uintptr_t)to;
        i64 first_weight = 0;
        if (filter->channel_axis != NO_AXIS)
            first_weight = tile.start[filter->channel_axis] * filter->channel_step;
        if (sums) {
            arithmetic->sum_products(&pass->sweep, from, to, sums + first_weight);
        } else {
            const char *weights = filter->table + first_weight * request->itemsize;
            arithmetic->correlate(&pass->sweep, from, weights, to);
            if (request->skips_nan) {
                pass->sweep.ahead = 0;
                const char *flags = worker->flags[index % BUFFERS];
                arithmetic->correlate(&pass->sweep, flags, weights, worker->flags[next]);
            }
        }
        from = to;
    }
    if (!sweeps_into_result(request)) {
        const int last = filtering->filter_count % BUFFERS;
        const char *counted = request->skips_nan ? worker->flags[last] : NULL;
        store_tile(filtering, &tile, (Swept){from, counted, worker->buffers[(last + 1) % BUFFERS]});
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

static i64 count_buffers(const Filtering *filtering)
{
    const Request *request = filtering->request;
    if (request->skips_nan)
        return 2 * BUFFERS;
    const bool converts = request->input_storage != AS_ITEMS || request->result_storage != AS_ITEMS;
    return converts || filtering->filter_count > 1 ? BUFFERS : 1;
}

/* A worker with its buffers after it, or NULL if memory is short. */
static Worker *new_worker(const Filtering *filtering)
{
    const i64 buffer_bytes = rounded_up(filtering->tile_bytes + WIDEST_VECTOR, WIDEST_VECTOR);
    const i64 buffers = count_buffers(filtering);
    Worker *worker = allocate_bytes(sizeof *worker + WIDEST_VECTOR + buffers * buffer_bytes);
    if (!worker)
        return NULL;
    char *memory = (char *)(worker + 1);
    memory += bytes_to_align(memory, WIDEST_VECTOR);
    for (int k = 0; k < BUFFERS; k++) {
        worker->buffers[k] = k < buffers ? memory + k * buffer_bytes : NULL;
        worker->flags[k] = BUFFERS + k < buffers ? memory + (BUFFERS + k) * buffer_bytes : NULL;
    }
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
