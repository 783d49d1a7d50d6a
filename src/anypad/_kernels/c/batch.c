/* Placing the items of a batch. Every item is checked before the first is written. */
#include "batch.h"

#include "bytes.h"
#include "item_rows.h"

static bool may_change(const Request *request, i64 axis)
{
    return request->axis[axis].row != NO_ROW;
}

bool find_places(Batch *batch, const Array *whole)
{
    const Request *request = batch->job->request;
    if (whole->rank != request->rank + 1 || whole->shape[0] != batch->count)
        return false;
    if (!has_distinct_cells(whole, request->itemsize))
        return false;
    Array *place = &batch->place;
    place->first = whole->first;
    place->rank = whole->rank - 1;
    batch->pitch = whole->strides[0];
    batch->mask_bytes = 1;
    for (int axis = 0; axis < place->rank; axis++) {
        place->shape[axis] = whole->shape[axis + 1];
        place->strides[axis] = whole->strides[axis + 1];
        if (may_change(request, axis))
            batch->mask_bytes *= place->shape[axis];
    }
    return true;
}

/* Find the part of an item that is kept, and its extent. Returns whether it has any cell. */
static bool place_item(const Batch *batch, i64 index, Array *item, Extent *extent)
{
    const ItemRecord *record = record_of(batch, index);
    const int rank = batch->place.rank;
    bool has_cells = true;
    item->first = record->first;
    item->rank = rank;
    item->low = 0;
    item->high = batch->job->request->itemsize;
    for (int axis = 0; axis < rank; axis++) {
        const i64 length = batch->place.shape[axis];
        const i64 stride = record->axis[axis].stride;
        const i64 kept = smaller(record->axis[axis].size, length);
        const Axis *rule = &batch->job->request->axis[axis];
        const i64 before = cells_before(batch->fit, rule, length - record->axis[axis].size);
        item->first -= smaller(before, 0) * stride;
        item->shape[axis] = kept;
        item->strides[axis] = stride;
        reach_along(item, kept, stride);
        extent->size[axis] = kept;
        extent->start[axis] = -larger(before, 0);
        extent->stop[axis] = extent->start[axis] + length;
        if (kept <= 0)
            has_cells = false;
    }
    return has_cells;
}

/* Whether no value varies along an axis that may change, where it could be cropped. */
static bool values_fit_every_item(const Job *job)
{
    for (const Profile *profile = job->values.profiles; profile; profile = profile->next) {
        const Array *value = profile->array;
        const i64 missing_axes = job->request->rank - value->rank;
        if (missing_axes < 0)
            return false;
        for (int axis = 0; axis < value->rank; axis++)
            if (may_change(job->request, missing_axes + axis) && value->shape[axis] != 1)
                return false;
    }
    return true;
}

/* Whether the items can be written with no plan. If so, give even an axis of one cell its pitch. */
static bool needs_no_plan(Batch *batch)
{
    const Request *request = batch->job->request;
    const Values *values = &batch->job->values;
    Array *place = &batch->place;
    i64 pitch = request->itemsize;
    for (int axis = place->rank - 1; axis >= 0; axis--) {
        const Side *side = request->axis[axis].side;
        const bool is_filled = side[BEFORE].kind == FILLED && side[AFTER].kind == FILLED;
        if (may_change(request, axis) && !is_filled)
            return false;
        if (place->shape[axis] > 1 && place->strides[axis] != pitch)
            return false;
        place->strides[axis] = pitch;
        pitch *= place->shape[axis];
    }
    return values->fills.count == 1 && !values->profiles && !request->bare_pair;
}

/* Whether an item has its place's size along each axis that may not change. */
static bool has_fixed_sizes(const Batch *batch, i64 index)
{
    const ItemRecord *record = record_of(batch, index);
    for (int axis = 0; axis < batch->place.rank; axis++)
        if (!may_change(batch->job->request, axis) &&
            record->axis[axis].size != batch->place.shape[axis])
            return false;
    return true;
}

bool check_items(Batch *batch, const Array *whole)
{
    Job *job = batch->job;
    sort_axes(&batch->place, job->frame.order);
    bool in_place = !is_dense(&batch->place, job->request->itemsize, job->frame.order);
    bool has_empty_item = false;
    batch->has_one_fill = needs_no_plan(batch);
    for (i64 index = 0; index < batch->count; index++) {
        if (!has_fixed_sizes(batch, index))
            return false;
        Array item;
        if (!place_item(batch, index, &item, &job->extent))
            has_empty_item = true;
        else if (!are_apart(&item, whole))
            return false;
        if (batch->has_one_fill)
            continue;
        if (!check_extent(job->request, &job->extent) || !fit_values(job))
            return false;
        if (job->in_place)
            in_place = true;
    }
    job->in_place = in_place;
    if (in_place && has_empty_item)
        return false;
    return values_fit_every_item(job) && prepare_frame(job, whole, NULL);
}

/* Write one item's mask, from an axis inwards. It has only the axes that may change. */
static void mark_cells(const Request *request, const Extent *extent, int axis, char *to, i64 bytes)
{
    while (axis < request->rank && !may_change(request, axis))
        axis++;
    if (axis == request->rank) {
        *to = 1;
        return;
    }
    const i64 pitch = bytes / padded_size(extent, axis);
    const i64 before = width_of(extent, axis, BEFORE) * pitch;
    const i64 own = extent->size[axis] * pitch;
    memset(to, 0, before);
    mark_cells(request, extent, axis + 1, to + before, pitch);
    repeat_bytes(to + before, pitch, own);
    memset(to + before + own, 0, width_of(extent, axis, AFTER) * pitch);
}

/* Returns false if Python must do the work again. */
static bool write_item(const Batch *batch, Job *job, const Array *place, const Array *item,
                       bool has_cells)
{
    const bool by_rows = batch->has_one_fill && batch->item_team.count == 1 && has_cells;
    if (by_rows && write_item_rows(place, item, &job->extent, &job->values.fills))
        return true;
    if (!job->in_place && !prepare_one_pass(job, item))
        return false;
    job->frame.extent = &job->extent;
    job->frame.padded = place;
    job->frame.input = item;
    return run_job(job, place, item, batch->item_team);
}

static void write_items(Batch *batch, Job *job, i64 start, i64 stop)
{
    Array place = batch->place;
    Array item;
    for (i64 index = start; index < stop; index++) {
        const bool has_cells = place_item(batch, index, &item, &job->extent);
        place.first = batch->place.first + index * batch->pitch;
        if (!write_item(batch, job, &place, &item, has_cells))
            batch->troubled = true;
        if (!batch->mask)
            continue;
        char *mask = batch->mask + index * batch->mask_bytes;
        if (has_cells)
            mark_cells(job->request, &job->extent, 0, mask, batch->mask_bytes);
        else
            memset(mask, 0, batch->mask_bytes);
    }
}

/* Each thread plans in a job of its own. */
static void write_range(void *context, i64 start, i64 stop)
{
    Batch *batch = context;
    Job *job = malloc(sizeof *job);
    if (!job) {
        batch->troubled = true;
        return;
    }
    *job = *batch->job;
    write_items(batch, job, start, stop);
    free(job);
}

bool write_batch(Batch *batch, Team team)
{
    batch->troubled = false;
    if (team.count > 1 && batch->count >= team.count) {
        batch->item_team = ONE_THREAD;
        share(write_range, batch, batch->count, team);
    } else {
        batch->item_team = team;
        write_items(batch, batch->job, 0, batch->count);
    }
    return !batch->troubled;
}
