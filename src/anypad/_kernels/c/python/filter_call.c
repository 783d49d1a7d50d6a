/* One call that filters, or that sums the gradient of each tap: read it, check it and run it.
 *
 * Its extent is `(widths, filters, operand)`. Widths of "before" or "after" keep the input's shape,
 * with an odd cell on that side. The operand is a bias or None. For the sums it is the result's
 * gradient, and they are written in place of the one filter's weights.
 */
#include "call.h"

#include "../tiling.h"
#include "read_values.h"
#include "weights.h"
#include "widths.h"

enum { WIDTHS, FILTERS, OPERAND, EXTENT_ENTRIES };
enum { WEIGHTS, AXES, DILATION, FILTER_ENTRIES }; /* a Filter of filters.py */

typedef struct {
    Call *call;
    Filtering filtering;
    HeldWeights *weights; /* of each filter, and then the bias */
    const Array *bias;    /* or NULL */
    /* These are by the input's axes. */
    i64 halo[MAX_RANK];
    i64 result_shape[MAX_RANK];
} FilterCall;

/* Hold one filter's weights, and add its halos. No two filters may run along the same axis. */
static Status read_filter(FilterCall *own, PyObject *filter, HeldWeights *weights)
{
    const int rank = own->filtering.rank;
    if (!is_tuple(filter) || length_of(filter) != FILTER_ENTRIES)
        return DECLINED;
    const Status status = hold_weights(own->call, entry_of(filter, WEIGHTS), weights);
    if (status != DONE)
        return status;
    if (!line_up_weights(weights, entry_of(filter, AXES), entry_of(filter, DILATION), rank))
        return DECLINED;
    for (int axis = 0; axis < rank; axis++) {
        const i64 count = weights->lined_up.counts[axis];
        if (count > 1 && own->halo[axis] != 0)
            return DECLINED;
        own->halo[axis] += (count - 1) * weights->lined_up.dilation[axis];
    }
    return DONE;
}

/* Hold the weights of every filter, and the bias if there is one. */
static Status read_filters(FilterCall *own, PyObject *filters, PyObject *bias)
{
    const int count = own->filtering.filter_count;
    memset(own->halo, 0, own->filtering.rank * sizeof *own->halo);
    for (int index = 0; index < count; index++) {
        const Status status = read_filter(own, entry_of(filters, index), &own->weights[index]);
        if (status != DONE)
            return status;
    }
    if (bias == Py_None)
        return DONE;
    own->bias = &own->weights[count].held.array;
    return hold_weights(own->call, bias, &own->weights[count]);
}

/* The extent with which the result has the input's shape. */
static void keep_shape(const FilterCall *own, int odd_side, Extent *extent)
{
    for (int axis = 0; axis < own->filtering.rank; axis++) {
        const i64 halo = own->halo[axis];
        const i64 before = odd_side == BEFORE ? halo - halo / 2 : halo / 2;
        extent->size[axis] = own->call->given.array.shape[axis];
        extent->start[axis] = -before;
        extent->stop[axis] = extent->size[axis] + halo - before;
    }
}

static bool read_filter_extent(FilterCall *own, PyObject *widths)
{
    Job *job = &own->call->job;
    if (is_text(widths, "before"))
        keep_shape(own, BEFORE, &job->extent);
    else if (is_text(widths, "after"))
        keep_shape(own, AFTER, &job->extent);
    else if (!read_extent(widths, job->request, &own->call->given.array, &job->extent))
        return false;
    for (int axis = 0; axis < own->filtering.rank; axis++) {
        own->result_shape[axis] = padded_size(&job->extent, axis) - own->halo[axis];
        if (own->result_shape[axis] < 1)
            return false;
    }
    return check_extent(job->request, &job->extent);
}

/* Hold the result or its gradient, whose order in memory is the order of all the work. */
static Status hold_filtered(FilterCall *own, PyObject **result)
{
    Filtering *filtering = &own->filtering;
    const Array *made = &own->call->made.array;
    const i64 itemsize = result_itemsize(filtering->request);
    int *order = own->call->job.frame.order;
    const Status status = hold_result(own->call, own->result_shape, result);
    if (status != DONE)
        return status;
    sort_axes(made, order);
    filtering->order = order;
    filtering->result = made->first;
    for (int k = 0; k < filtering->rank; k++) {
        filtering->shape[k] = made->shape[order[k]];
        filtering->strides[k] = made->strides[order[k]];
        filtering->halo[k] = own->halo[order[k]];
    }
    const int last = filtering->rank - 1;
    const bool has_dense_rows = filtering->shape[last] == 1 || filtering->strides[last] == itemsize;
    return done_if(has_dense_rows && is_nested(made, itemsize, order));
}

static Status make_tables(FilterCall *own)
{
    Filtering *filtering = &own->filtering;
    const Array *bias = own->bias;
    for (int index = 0; index < filtering->filter_count; index++) {
        Filter *filter = &filtering->filters[index];
        const Weights *weights = &own->weights[index].lined_up;
        if (!describe_filter(filter, weights, filtering))
            return DECLINED;
        if (bias && (bias->rank != 1 || bias->shape[0] != filter->channels))
            return DECLINED;
        if (!make_table(filter, weights, bias, filtering))
            return no_memory();
    }
    sort_filters(filtering);
    return done_if(!filtering->request->skips_nan || (!bias && sum_weights(filtering)));
}

/* Returns false if memory is short. */
static bool make_sum_tables(Filtering *filtering)
{
    filtering->sum_tables = count_sum_tables(filtering);
    const i64 bytes = filtering->sum_tables * table_items(filtering->filters) * sizeof(double);
    filtering->sums = allocate_bytes(bytes);
    if (!filtering->sums)
        return false;
    memset(filtering->sums, 0, bytes);
    return true;
}

/* Make all tiles, in rounds between which Python handles signals. */
static Status run_rounds(Filtering *filtering, Team team, i64 work)
{
    const i64 total = tiles_in_turn(filtering);
    const i64 per_round = tiles_per_round(filtering, team);
    for (i64 start = 0; start < total; start += per_round) {
        if (start > 0 && PyErr_CheckSignals() < 0)
            return FAILED;
        filtering->round_start = start;
        filtering->round_stop = smaller(start + per_round, total);
        PyThreadState *state = release_gil(work);
        run_round(filtering, team);
        retake_gil(state);
        if (filtering->lacks_memory)
            return no_memory();
        if (filtering->troubled)
            return DECLINED;
    }
    return DONE;
}

static Status launch_filters(FilterCall *own)
{
    Filtering *filtering = &own->filtering;
    choose_tiles(filtering);
    const i64 work = work_in_bytes(filtering);
    Team team = ONE_THREAD;
    bool streams; /* A filter never does. */
    if (filtering->tile_count > 1 && !find_team(own->call, work, 0, &team, &streams))
        return FAILED;
    if (filtering->request->task == TAP_SUMS && !make_sum_tables(filtering))
        return no_memory();
    const Status status = run_rounds(filtering, team, work);
    if (status != DONE)
        return status;
    if (filtering->sums && !store_sums(filtering, &own->weights[0].lined_up))
        return no_memory();
    return DONE;
}

/* Returns false unless each tile can make its own borders. A tile is longer than the halo, so with
 * a wall no wider than that, it has the edge too. */
static bool find_walls(FilterCall *own)
{
    const Job *job = &own->call->job;
    own->filtering.has_walls = job->in_place;
    for (int axis = 0; job->in_place && axis < own->filtering.rank; axis++) {
        for (int side = 0; side < SIDES; side++) {
            const i64 kind = job->request->axis[axis].side[side].kind;
            const i64 width = width_of(&job->extent, axis, side);
            if (width <= 0)
                continue;
            const bool is_wall = kind == COMPUTED && width <= own->halo[axis];
            if (job->frame.values[axis][side].strides)
                return false;
            if (kind != CYCLE && kind != FILLED && !is_wall)
                return false;
        }
    }
    return true;
}

/* Read and check all but the result. */
static Status read_arguments(FilterCall *own, PyObject *filters, PyObject *bias)
{
    Call *call = own->call;
    Status status = hold_input(call, READ_ONLY);
    if (status != DONE)
        return status;
    status = read_filters(own, filters, bias);
    if (status != DONE)
        return status;
    if (!read_filter_extent(own, entry_of(call->extent, WIDTHS)))
        return DECLINED;
    if (own->filtering.filter_count > 1 && is_better_in_turn(call->job.request, &call->job.extent))
        return DECLINED;
    status = read_values(call);
    if (status != DONE)
        return status;
    const bool converts_input = call->job.request->input_storage != AS_ITEMS;
    if (converts_input && call->job.values.profiles) /* They would be of the input's dtype. */
        return DECLINED;
    return done_if(fit_values(&call->job) && find_walls(own));
}

static Status read_and_filter(FilterCall *own, PyObject *filters)
{
    Call *call = own->call;
    PyObject *operand = entry_of(call->extent, OPERAND);
    const bool sums = call->job.request->task == TAP_SUMS;
    if ((sums || operand != Py_None) && own->filtering.filter_count > 1)
        return DECLINED;
    Status status = read_arguments(own, filters, sums ? Py_None : operand);
    if (status != DONE)
        return status;
    status = hold_filtered(own, sums ? &operand : &call->result);
    if (status != DONE)
        return status;
    /* This plan is never run. Each tile's is a part of it, and so needs no check. */
    if (!prepare_one_pass(&call->job, &call->given.array))
        return DECLINED;
    status = make_tables(own);
    if (status != DONE)
        return status;
    status = launch_filters(own);
    if (status == DONE && sums && !call->result)
        call->result = Py_NewRef(entry_of(entry_of(filters, 0), WEIGHTS));
    return status;
}

/* Returns false if memory is short. Else `finish_filter_call` must follow. */
static bool start_filter_call(FilterCall *own, Call *call, int count)
{
    const Request *request = call->job.request;
    const int with_bias = count + 1;
    own->call = call;
    own->bias = NULL;
    own->weights = PyMem_Malloc(with_bias * sizeof(HeldWeights) + count * sizeof(Filter));
    if (!own->weights)
        return false;
    for (int index = 0; index < with_bias; index++) {
        hold_nothing(&own->weights[index].held);
        own->weights[index].cells = NULL;
    }
    Filtering *filtering = &own->filtering;
    filtering->request = request;
    filtering->extent = &call->job.extent;
    filtering->values = &call->job.values;
    filtering->input = &call->given.array;
    filtering->arithmetic = arithmetic_for(request->itemsize, request->vector_bytes);
    filtering->rank = (int)request->rank;
    filtering->filter_count = count;
    filtering->filters = (Filter *)(own->weights + with_bias);
    filtering->sums = NULL;
    filtering->lacks_memory = false;
    filtering->troubled = false;
    for (int index = 0; index < count; index++)
        filtering->filters[index].table = NULL;
    return true;
}

static void finish_filter_call(FilterCall *own)
{
    const int count = own->filtering.filter_count;
    for (int index = 0; index <= count; index++) {
        release_held(&own->weights[index].held);
        free(own->weights[index].cells);
    }
    for (int index = 0; index < count; index++)
        free(own->filtering.filters[index].table);
    free(own->filtering.sums);
    PyMem_Free(own->weights);
}

Status run_filters(Call *call)
{
    const Request *request = call->job.request;
    if (request->itemsize != sizeof(float) && request->itemsize != sizeof(double))
        return DECLINED;
    if (!is_tuple(call->extent) || length_of(call->extent) != EXTENT_ENTRIES)
        return DECLINED;
    PyObject *filters = entry_of(call->extent, FILTERS);
    if (!PyTuple_CheckExact(filters) || !within(length_of(filters), 1, request->rank))
        return DECLINED;
    FilterCall own;
    if (!start_filter_call(&own, call, (int)length_of(filters)))
        return no_memory();
    const Status status = read_and_filter(&own, filters);
    finish_filter_call(&own);
    return status;
}
