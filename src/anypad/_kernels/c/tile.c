/* Padding a tile and converting its cells, and rescaling and rounding its results. */
#include "tile.h"

#include "pad.h"
#include "walls.h"

/* Write the fills of a window whose other cells are in place. Later axes own the corners. */
static void write_fills(const Filtering *filtering, const Window *window, i64 cells)
{
    const Request *request = filtering->request;
    const Extent *extent = window->extent;
    const Values *values = filtering->values;
    char *const end = window->first + cells * request->itemsize;
    i64 pitches[MAX_RANK];
    i64 pitch = request->itemsize;
    for (int k = filtering->rank - 1; k >= 0; k--) {
        pitches[window->order[k]] = pitch;
        pitch *= padded_size(extent, window->order[k]);
    }
    for (int axis = 0; axis < filtering->rank; axis++) {
        const i64 length = padded_size(extent, axis);
        const i64 lane_bytes = length * pitches[axis];
        for (int side = 0; side < SIDES; side++) {
            const i64 bytes = smaller(width_of(extent, axis, side), length) * pitches[axis];
            if (request->axis[axis].side[side].kind != FILLED || bytes <= 0)
                continue;
            const i64 offset = side == AFTER ? lane_bytes - bytes : 0;
            for (char *lane = window->first; lane < end; lane += lane_bytes)
                write_fill(lane + offset, &values->fills, values->slots.of[axis][side], bytes);
        }
    }
}

bool load_tile(const Filtering *filtering, const Tile *tile, Plan *plan, char *buffer, char *spare)
{
    const Request *request = filtering->request;
    Extent extent;
    i64 cells = 1;
    for (int k = 0; k < filtering->rank; k++) {
        const int axis = filtering->order[k];
        extent.size[axis] = filtering->extent->size[axis];
        extent.start[axis] = filtering->extent->start[axis] + tile->start[k];
        extent.stop[axis] = extent.start[axis] + tile->padded[k];
        cells *= tile->padded[k];
    }
    const Window window = {buffer, &extent, filtering->extent, filtering->order};
    plan->fills = filtering->values->fills;
    plan->streams = false;
    /* This cannot fail, as it is a part of a plan that has passed. */
    make_plan(plan, request, &extent, filtering->input, filtering->order,
              &filtering->values->slots);
    if (request->input_storage == AS_ITEMS) {
        pad(plan, buffer, filtering->input->first);
    } else {
        /* The fills are floats, so this gives their cells no meaning. They are written again. */
        pad(plan, spare, filtering->input->first);
        filtering->arithmetic->widen(buffer, spare, cells, request->input_storage);
        write_fills(filtering, &window, cells);
    }
    /* Stale bytes after the window could be subnormal numbers, which are slow. */
    memset(buffer + cells * request->itemsize, 0, WIDEST_VECTOR);
    return !filtering->has_walls || compute_walls(&window, request, filtering->values);
}

static void store_run(const Filtering *filtering, char *to, Swept swept, i64 cells)
{
    const Arithmetic *arithmetic = filtering->arithmetic;
    const i64 storage = filtering->request->result_storage;
    if (!swept.counted) {
        arithmetic->narrow(to, swept.sums, cells, storage);
    } else if (storage == AS_ITEMS) {
        arithmetic->rescale(to, swept.sums, swept.counted, cells, filtering->shares);
    } else {
        arithmetic->rescale(swept.spare, swept.sums, swept.counted, cells, filtering->shares);
        arithmetic->narrow(to, swept.spare, cells, storage);
    }
}

void store_tile(const Filtering *filtering, const Tile *tile, Swept swept)
{
    const Request *request = filtering->request;
    /* The axes after this one are a single run of cells in the result. */
    int outer = filtering->rank - 1;
    i64 run = 1;
    while (outer >= 0 && (tile->shape[outer] == 1 ||
                          filtering->strides[outer] == run * result_itemsize(request))) {
        run *= tile->shape[outer];
        outer--;
    }
    i64 position[MAX_RANK];
    memset(position, 0, filtering->rank * sizeof *position);
    i64 offset = 0;
    int k;
    do {
        store_run(filtering, tile->result + offset, swept, run);
        swept.sums += run * request->itemsize;
        if (swept.counted)
            swept.counted += run * request->itemsize;
        for (k = outer; k >= 0; k--) { /* The position is counted on, as a number's digits are. */
            position[k]++;
            offset += filtering->strides[k];
            if (position[k] < tile->shape[k])
                break;
            offset -= position[k] * filtering->strides[k];
            position[k] = 0;
        }
    } while (k >= 0);
}
