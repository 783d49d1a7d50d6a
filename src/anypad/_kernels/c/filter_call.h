/* One call that filters, or that sums the gradient of each tap: read it, check it and run it.
 *
 * Its extent is `(widths, filters, operand)`. Widths of "before" or "after" keep the input's shape,
 * with an odd cell on that side. The operand is a bias or None. For the sums it is the result's
 * gradient, and they are written in place of the one filter's weights.
 */
#ifndef ANYPAD_FILTER_CALL_H
#define ANYPAD_FILTER_CALL_H

#include "call.h"
#include "weights.h"

#define TAPS_PER_COPY 3 /* take about as long as a copy does, which is how threads are counted */
/* These say when Python takes the axes in turn. settings.py has them too, and explains them. */
#define MOST_GROWTH 4
#define FEW_CELLS (1 << 18)
#define MOST_HALO_WORK (1 << 26)

typedef struct {
    Filtering job;
    Weights *weights; /* of each filter, and then the bias */
    i64 halo[MAX_RANK], shape[MAX_RANK]; /* by the input's axes */
} FilterCall;

static int is_word_of(PyObject *object, const char *word)
{
    return PyUnicode_CheckExact(object) && PyUnicode_CompareWithASCIIString(object, word) == 0;
}

/* Hold each filter's weights. No two filters may run along the same axis. */
static int read_filters(Call *call, FilterCall *own, PyObject *x, PyObject *filters)
{
    const i64 rank = call->request->rank;
    memset(own->halo, 0, rank * sizeof *own->halo);
    for (int index = 0; index < own->job.filter_count; index++) {
        PyObject *filter = PyTuple_GetItem(filters, index);
        Weights *weights = &own->weights[index];
        if (!PyTuple_Check(filter) || length_of(filter) != 3)
            return DECLINED;
        const int status =
            hold_weights(call->library, call->request, x, entry_of(filter, 0), weights);
        if (status != DONE)
            return status;
        if (!line_up_weights(weights, entry_of(filter, 1), entry_of(filter, 2), rank))
            return DECLINED;
        for (int axis = 0; axis < rank; axis++) {
            if (weights->counts[axis] > 1 && own->halo[axis])
                return DECLINED;
            own->halo[axis] += (weights->counts[axis] - 1) * weights->dilation[axis];
        }
    }
    return DONE;
}

static int read_filter_extent(Call *call, FilterCall *own, PyObject *widths)
{
    Extent *e = &call->extent;
    const int before = is_word_of(widths, "before"), same = before || is_word_of(widths, "after");
    if (!same && !read_extent(widths, call->request, &call->given.array, e))
        return 0;
    for (int axis = 0; axis < call->request->rank; axis++) {
        if (same) {
            e->size[axis] = call->given.array.shape[axis];
            e->start[axis] = -((own->halo[axis] + before) / 2);
            e->stop[axis] = e->start[axis] + e->size[axis] + own->halo[axis];
        }
        if ((own->shape[axis] = e->stop[axis] - e->start[axis] - own->halo[axis]) < 1)
            return 0;
    }
    return check_extent(call->request, e);
}

/* Hold the result or its gradient, whose order in memory is the order of all the work. */
static int hold_filtered(Call *call, FilterCall *own, PyObject *x, PyObject **result)
{
    Filtering *f = &own->job;
    const Array *made = &call->made.array;
    const i64 item = call->request->itemsize;
    const int status = hold_result(call, x, own->shape, result);
    if (status != DONE)
        return status;
    sort_axes(made, f->rank, call->frame.order);
    f->result = made->first;
    for (int k = 0; k < f->rank; k++) {
        const int axis = f->order[k];
        f->shape[k] = made->shape[axis], f->strides[k] = made->strides[axis];
        f->halo[k] = own->halo[axis];
    }
    return is_nested(made, f->rank, item, f->order) &&
           (f->shape[f->rank - 1] == 1 || f->strides[f->rank - 1] == item);
}

static int outermost_axis(const Filter *filter, int rank)
{
    int k = 0;
    while (k < rank && filter->taps[k] == 1)
        k++;
    return k;
}

/* Make the tables, and sort the filters from the outermost axis, which most shrinks a tile. */
static int make_tables(FilterCall *own, const Held *bias)
{
    Filtering *f = &own->job;
    for (int index = 0; index < f->filter_count; index++) {
        Filter *filter = &f->filters[index];
        if (!describe_filter(filter, &own->weights[index], f) ||
            (bias && (bias->rank != 1 || bias->array.shape[0] != filter->channels)))
            return DECLINED;
        if (!make_table(filter, &own->weights[index], bias ? &bias->array : NULL, f))
            return PyErr_NoMemory(), FAILED;
        const int outermost = outermost_axis(filter, f->rank);
        for (; filter > f->filters && outermost < outermost_axis(filter - 1, f->rank); filter--) {
            const Filter earlier = filter[-1];
            filter[-1] = *filter, *filter = earlier;
        }
    }
    return DONE;
}

/* Whether padding every axis at once makes far more cells than padding any one of them, or needs
 * tiles so large that a signal would have to wait. */
static int is_better_in_turn(const Call *call)
{
    double all = 1, most = 1, cells = 1, tile = 1, taps = 0;
    for (int axis = 0; axis < call->request->rank; axis++) {
        const double padded = (double)(call->extent.stop[axis] - call->extent.start[axis]);
        const double growth = padded / (double)call->extent.size[axis];
        all *= growth, cells *= padded;
        most = growth > most ? growth : most;
        const i64 size = call->extent.size[axis];
        const i64 halo = call->extent.stop[axis] - call->extent.start[axis] - size;
        tile *= halo > 0 ? (double)smaller(size, halo) : 1, taps += (double)halo;
    }
    const int is_long = all > most && tile * taps > MOST_HALO_WORK;
    return is_long || (all > MOST_GROWTH * most && cells > FEW_CELLS);
}

/* Make all tiles, in rounds between which Python handles signals. Returns 0 if a handler raised. */
static int run_rounds(Filtering *f, Threads team, int keeps_gil)
{
    const i64 total = tiles_in_turn(f), threads = larger(team.count, 1);
    const i64 for_each_thread = larger(ROUND_WORK / f->taps / f->tile_cells, 1);
    const i64 count = larger(for_each_thread * threads / (f->sums ? f->sum_count : 1), 1);
    for (f->round_start = 0; f->round_start < total && !f->failed; f->round_start += count) {
        if (f->round_start > 0 && PyErr_CheckSignals() < 0)
            return 0;
        f->round_stop = smaller(f->round_start + count, total);
        const i64 parts = f->sums ? f->sum_count : f->round_stop - f->round_start;
        PyThreadState *state = keeps_gil ? NULL : PyEval_SaveThread();
        if (team.count > 1)
            share(filter_part, f, parts, team);
        else
            filter_part(f, 0, parts);
        if (state)
            PyEval_RestoreThread(state);
    }
    return 1;
}

static int launch_filters(Call *call, FilterCall *own)
{
    Filtering *f = &own->job;
    i64 cells = 1;
    f->taps = 0;
    for (int k = 0; k < f->rank; k++)
        f->taps += k < f->filter_count ? f->filters[k].tap_count : 0, cells *= f->shape[k];
    choose_tiles(f);
    const i64 copies = 1 + f->taps / TAPS_PER_COPY, bytes = cells * call->request->itemsize;
    const i64 work = fits(bytes, copies) ? bytes * copies : LIMIT;
    Threads team = {1, NULL};
    int streams;
    if (f->tile_count > 1 && !find_team(call, work, 0, &team, &streams))
        return FAILED;
    if (call->request->task == TAP_SUMS) {
        const i64 items = table_items(f->filters);
        f->sum_count = larger(smaller(smaller(f->tile_count, MOST_SUMS), cells / items / 16), 1);
        if (!(f->sums = allocate_bytes(f->sum_count * items * sizeof(double))))
            return PyErr_NoMemory(), FAILED;
        memset(f->sums, 0, f->sum_count * items * sizeof(double));
    }
    if (!run_rounds(f, team, work <= KEEPS_GIL))
        return FAILED;
    if (f->failed || (f->sums && !store_sums(f, own->weights)))
        return PyErr_NoMemory(), FAILED;
    return DONE;
}

static int plan_filters(Call *call, FilterCall *own, PyObject *x, PyObject *extent, PyObject *given,
                        PyObject **result)
{
    const Request *request = call->request;
    PyObject *operand = entry_of(extent, 2);
    const int sums = request->task == TAP_SUMS, has_bias = !sums && operand != Py_None;
    Weights *bias = &own->weights[own->job.filter_count];
    if ((sums || has_bias) && own->job.filter_count > 1)
        return DECLINED;
    int status = hold(call->library, x, &call->given, request->itemsize, 0);
    if (status == DONE)
        status = call->given.rank == request->rank;
    if (status == DONE)
        status = read_filters(call, own, x, entry_of(extent, 1));
    if (status == DONE && has_bias)
        status = hold_weights(call->library, request, x, operand, bias);
    if (status == DONE)
        status = read_filter_extent(call, own, entry_of(extent, 0));
    if (status == DONE && own->job.filter_count > 1)
        status = !is_better_in_turn(call);
    if (status == DONE)
        status = read_values(request, call->library, x, given, &call->values);
    if (status == DONE)
        status = fit_values(call);
    if (status == DONE)
        status = hold_filtered(call, own, x, sums ? &operand : result);
    if (status == DONE)
        status = plan_one_pass(call, &call->given.array);
    if (status == DONE)
        status = make_tables(own, has_bias ? &bias->held : NULL);
    if (status == DONE)
        status = launch_filters(call, own);
    if (status == DONE && sums && !*result)
        *result = Py_NewRef(entry_of(entry_of(entry_of(extent, 1), 0), 0));
    return status;
}

static int run_filters(Call *call, PyObject *x, PyObject *extent, PyObject *given,
                       PyObject **result)
{
    const Request *request = call->request;
    const i64 item = request->itemsize;
    if (!PyTuple_Check(extent) || length_of(extent) != 3 || (item != 4 && item != 8) ||
        !PyTuple_CheckExact(entry_of(extent, 1)) ||
        !within(length_of(entry_of(extent, 1)), 1, request->rank))
        return DECLINED;
    const int count = (int)length_of(entry_of(extent, 1));
    FilterCall own;
    Filtering *f = &own.job;
    f->request = request, f->arithmetic = arithmetic_for(item, request->vector);
    f->extent = &call->extent, f->order = call->frame.order, f->input = &call->given.array;
    f->slots = call->values.slots, f->whole = &call->plan;
    f->rank = (int)request->rank, f->filter_count = count, f->sums = NULL, f->failed = 0;
    if (!(own.weights = PyMem_Malloc((count + 1) * (sizeof(Weights) + sizeof(Filter)))))
        return PyErr_NoMemory(), FAILED;
    f->filters = (Filter *)(own.weights + count + 1);
    for (int k = 0; k <= count; k++)
        own.weights[k].held.view.obj = NULL, own.weights[k].cells = f->filters[k].table = NULL;
    const int status = plan_filters(call, &own, x, extent, given, result);
    for (int k = 0; k <= count; k++) {
        PyBuffer_Release(&own.weights[k].held.view);
        free(own.weights[k].cells), free(f->filters[k].table);
    }
    free(f->sums), PyMem_Free(own.weights);
    return status;
}

#endif
