/* Dividing the work of a filter into tiles, and the tiles into rounds. */
#include "tiling.h"

#define TILE_HALOS 2     /* A tile is this many halos long, so that few cells are padded twice. */
#define TAPS_PER_COPY 3  /* take about as long as a copy does */
#define CELLS_PER_SUM 16 /* The tables of the gradient are this much smaller than the result. */
/* A thread does about this many multiplications before Python may handle a signal, as of Ctrl-C. */
#define ROUND_WORK ((i64)1 << 31)

bool is_better_in_turn(const Request *request, const Extent *extent)
{
    double growth_of_all = 1;
    double growth_of_one = 1; /* the most, of any axis */
    double padded_cells = 1;
    double tile_cells = 1;
    double taps = 0;
    for (int axis = 0; axis < request->rank; axis++) {
        const i64 size = extent->size[axis];
        const i64 length = padded_size(extent, axis);
        const i64 halo = length - size;
        const double growth = (double)length / (double)size;
        growth_of_all *= growth;
        if (growth > growth_of_one)
            growth_of_one = growth;
        padded_cells *= (double)length;
        if (halo > 0)
            tile_cells *= (double)smaller(size, halo);
        taps += (double)halo;
    }
    if (growth_of_all > growth_of_one && tile_cells * taps > (double)request->most_halo_work)
        return true;
    return growth_of_all > (double)request->most_growth * growth_of_one &&
           padded_cells > (double)request->few_cells;
}

static i64 result_cells(const Filtering *filtering)
{
    i64 cells = 1;
    for (int k = 0; k < filtering->rank; k++)
        cells *= filtering->shape[k];
    return cells;
}

/* A length near `wanted` that cuts an axis into about equal tiles. Where the axis has a halo, it is
 * even, since rows are made in pairs. */
static i64 even_length(i64 size, i64 halo, i64 wanted)
{
    const i64 count = larger(size / wanted, 1);
    const i64 unit = halo != 0 ? PAIRED_ROWS : 1;
    return smaller(rounded_up(divided_up(size, count), unit), size);
}

/* Shorten the outer axes until a padded tile fits the cache, but keep runs long enough to prefetch.
 * With very many taps, a tile must also fit a round. */
void choose_tiles(Filtering *filtering)
{
    const Request *request = filtering->request;
    filtering->taps = 0;
    for (int index = 0; index < filtering->filter_count; index++)
        filtering->taps += filtering->filters[index].tap_count;
    const i64 most_cells = larger(ROUND_WORK / filtering->taps, 1);

    /* These describe the tile so far, which starts as the whole result. */
    i64 cells = result_cells(filtering);
    i64 run_bytes = cells * request->itemsize;
    i64 padded_bytes = request->itemsize;
    for (int k = 0; k < filtering->rank; k++)
        padded_bytes *= filtering->shape[k] + filtering->halo[k];

    filtering->tile_count = 1;
    for (int k = 0; k < filtering->rank; k++) {
        const i64 size = filtering->shape[k];
        const i64 halo = filtering->halo[k];
        const bool fits_cache = padded_bytes <= request->tile_bytes;
        if (fits_cache && cells <= most_cells) {
            filtering->tile[k] = size;
            continue;
        }
        const i64 layer_bytes = padded_bytes / (size + halo);
        const i64 layer_cells = cells / size;
        run_bytes /= size;
        const i64 least = larger(larger(TILE_HALOS * halo, request->tile_run / run_bytes), 1);
        i64 for_cache = size;
        if (!fits_cache)
            for_cache = larger(request->tile_bytes / layer_bytes - halo, least);
        /* Shorter tiles than `least` repeat little work only where there is one filter. */
        const i64 least_for_round = filtering->filter_count == 1 ? 1 : least;
        const i64 for_round = larger(most_cells / layer_cells, least_for_round);
        const i64 length = even_length(size, halo, smaller(for_cache, for_round));
        filtering->tile[k] = length;
        filtering->tile_count *= divided_up(size, length);
        padded_bytes = layer_bytes * (length + halo);
        cells = layer_cells * length;
    }
    filtering->tile_bytes = padded_bytes;
    filtering->tile_cells = cells;
}

i64 work_in_bytes(const Filtering *filtering)
{
    const i64 sweeps = filtering->request->skips_nan ? 2 : 1;
    const i64 copies = sweeps * (1 + filtering->taps / TAPS_PER_COPY);
    const i64 bytes = result_cells(filtering) * filtering->request->itemsize;
    return product_fits(bytes, copies) ? bytes * copies : LIMIT;
}

i64 count_sum_tables(const Filtering *filtering)
{
    const i64 items = table_items(filtering->filters);
    const i64 worthwhile = result_cells(filtering) / items / CELLS_PER_SUM;
    return larger(smaller(smaller(filtering->tile_count, MOST_SUM_TABLES), worthwhile), 1);
}

i64 tiles_per_round(const Filtering *filtering, Team team)
{
    const i64 for_each_thread = larger(ROUND_WORK / filtering->taps / filtering->tile_cells, 1);
    const i64 tiles = for_each_thread * larger(team.count, 1);
    return filtering->sums ? larger(tiles / filtering->sum_tables, 1) : tiles;
}
