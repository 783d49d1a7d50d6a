/* Padding or folding one array: choosing the way, preparing it and running it. */
#include "job.h"

#include "fold.h"
#include "formula.h"
#include "pad.h"

/* Whether a border may be given whole, as a value with that many layers. */
static bool is_block(const Job *job, int axis, int side, i64 layers)
{
    const Request *request = job->request;
    const bool has_widths = request->task == PAD || request->task == HALO;
    return has_widths && request->axis[axis].side[side].kind == FILLED &&
           layers == width_of(&job->extent, axis, side);
}

/* Line a profile up with a border. Returns false unless it broadcasts against one layer of that, is
 * a block, or has the padded size of an earlier axis. A single cell leaves `value` as it is. */
static bool line_up(Profile *profile, const Job *job, int padded_axis, int side, Value *value)
{
    const Extent *extent = &job->extent;
    const Array *array = profile->array;
    const i64 missing_axes = job->request->rank - array->rank;
    if (missing_axes < 0)
        return false;
    Value found = {.first = array->first, .strides = profile->strides};
    for (int axis = 0; axis < job->request->rank; axis++) {
        const i64 size = axis < missing_axes ? 1 : array->shape[axis - missing_axes];
        profile->strides[axis] = size == 1 ? 0 : array->strides[axis - missing_axes];
        if (size == 1 || (size == extent->size[axis] && axis != padded_axis))
            continue;
        if (axis == padded_axis && is_block(job, axis, side, size))
            continue;
        const bool is_cropped = extent->start[axis] > 0 || extent->stop[axis] < extent->size[axis];
        if (axis >= padded_axis || is_cropped || size != padded_size(extent, axis))
            return false;
        if (job->request->task == WINDOW) /* Its values cannot depend on a width. */
            return false;
        found.first -= extent->start[axis] * profile->strides[axis];
        found.with_corners |= only_axis(axis);
    }
    if (array->high - array->low > job->request->itemsize)
        *value = found;
    return true;
}

/* Find the value of one border. Returns false if it does not fit. */
static bool find_value(const Job *job, int axis, int side, Value *value)
{
    const Fills *fills = &job->values.fills;
    const i64 slot = job->values.slots.of[axis][side];
    *value = (Value){.first = NULL};
    if (slot != NO_SLOT && fills->patterns)
        value->first = pattern_of(fills, slot);
    for (Profile *profile = job->values.profiles; profile; profile = profile->next)
        if (profile->slot == slot && !line_up(profile, job, axis, side, value))
            return false;
    return true;
}

bool fit_values(Job *job)
{
    const Request *request = job->request;
    job->in_place = request->task == HALO;
    for (int axis = 0; axis < request->rank; axis++) {
        for (int side = 0; side < SIDES; side++) {
            if (width_of(&job->extent, axis, side) <= 0)
                continue;
            const i64 kind = request->axis[axis].side[side].kind;
            Value *value = &job->frame.values[axis][side];
            if (!find_value(job, axis, side, value))
                return false;
            if (kind == COMPUTED && !can_compute(request))
                return false;
            if (value->strides || (kind != CYCLE && kind != FILLED))
                job->in_place = true;
        }
    }
    return !job->in_place || request->task != ADJOINT;
}

/* Leave out the cells that one axis loses. Returns false if it keeps none, or if a border needs
 * them. */
static bool crop_axis(Job *job, Array *input, int axis)
{
    Extent *extent = &job->extent;
    const i64 first = larger(extent->start[axis], 0);
    const i64 kept = smaller(extent->stop[axis], extent->size[axis]) - first;
    if (kept == extent->size[axis])
        return true;
    for (int side = 0; side < SIDES; side++)
        if (width_of(extent, axis, side) > 0 && job->request->axis[axis].side[side].kind != FILLED)
            return false;
    if (kept <= 0)
        return false;
    input->first += first * input->strides[axis];
    for (int other = 0; other < job->request->rank; other++) {
        for (int side = 0; side < SIDES; side++) {
            Value *value = &job->frame.values[other][side];
            if (width_of(extent, other, side) > 0 && value->strides)
                value->first += first * value->strides[axis];
        }
    }
    extent->size[axis] = kept;
    extent->start[axis] -= first;
    extent->stop[axis] -= first;
    return true;
}

/* A frame can only add cells, so a window becomes the pad of a part of its input. */
static bool crop_input(Job *job, Array *input)
{
    for (int axis = 0; axis < job->request->rank; axis++)
        if (!crop_axis(job, input, axis))
            return false;
    return true;
}

bool prepare_one_pass(Job *job, const Array *unpadded)
{
    job->plan.fills = job->values.fills;
    return make_plan(&job->plan, job->request, &job->extent, unpadded, job->frame.order,
                     &job->values.slots);
}

bool prepare_frame(Job *job, const Array *padded, const Array *input)
{
    job->frame.request = job->request;
    job->frame.extent = &job->extent;
    job->frame.padded = padded;
    job->frame.input = input;
    if (job->request->checked)
        return true;
    for (const Profile *profile = job->values.profiles; profile; profile = profile->next)
        if (!are_apart(profile->array, padded))
            return false;
    return true;
}

/* The adjoint writes whole rows, so its result must be dense in the gradient's order. Even an axis
 * of one cell is then given the stride that this implies. */
static bool prepare_fold(Job *job, const Array *padded, Array *result)
{
    const Request *request = job->request;
    i64 stride = request->itemsize;
    for (i64 k = request->rank - 1; k >= 0; k--) {
        const int axis = job->frame.order[k];
        if (result->shape[axis] != 1 && result->strides[axis] != stride)
            return false;
        result->strides[axis] = stride;
        stride *= result->shape[axis];
    }
    return prepare_one_pass(job, result) && job->plan.bytes <= padded->high &&
           can_fold(&job->plan, request->float_bytes) &&
           has_short_sums(&job->plan, request->most_terms);
}

bool prepare_job(Job *job, const Array *padded, Array *unpadded)
{
    const Request *request = job->request;
    int *order = job->frame.order;
    sort_axes(padded, order);
    if (request->task == HALO)
        return is_nested(padded, request->itemsize, order) && prepare_frame(job, padded, NULL);
    if (!is_dense(padded, request->itemsize, order))
        return false;
    if (job->in_place)
        return crop_input(job, unpadded) && prepare_frame(job, padded, unpadded);
    if (request->task == ADJOINT)
        return prepare_fold(job, padded, unpadded);
    return prepare_one_pass(job, unpadded) && job->plan.bytes <= padded->high;
}

typedef void PlanFunction(const Plan *plan, char *padded, char *unpadded);

typedef struct {
    PlanFunction *function;
    const Plan *plan;
    char *padded;
    char *unpadded;
    int level; /* that the threads share */
} SharedPlan;

static void run_range(void *context, i64 start, i64 stop)
{
    const SharedPlan *whole = context;
    Plan part = *whole->plan;
    clip_plan(&part, whole->level, start, stop);
    whole->function(&part, whole->padded + start * part.pitch[whole->level], whole->unpadded);
}

/* The level to share among threads, or NO_AXIS. In a fold, the cells of a padded level add to the
 * same places, so they stay on one thread. */
static int level_to_share(const Plan *plan, Team team, bool folds)
{
    i64 lengths[MAX_RANK];
    for (int index = 0; index < plan->rank; index++) {
        const bool is_padded = plan->level[index].part[INTERIOR].length != plan->length[index];
        lengths[index] = folds && is_padded ? 0 : plan->length[index];
    }
    return best_to_split(lengths, plan->rank, team);
}

static PlanFunction *plan_function(const Request *request)
{
    if (request->task != ADJOINT)
        return pad;
    return request->float_bytes == sizeof(float) ? fold_floats : fold_doubles;
}

bool run_job(Job *job, const Array *padded, const Array *unpadded, Team team)
{
    if (job->in_place)
        return write_frame(&job->frame, team);
    const Plan *plan = &job->plan;
    PlanFunction *function = plan_function(job->request);
    const bool folds = job->request->task == ADJOINT;
    const int level = team.count > 1 ? level_to_share(plan, team, folds) : NO_AXIS;
    if (level == NO_AXIS) {
        function(plan, padded->first, unpadded->first);
    } else {
        SharedPlan whole = {function, plan, padded->first, unpadded->first, level};
        share(run_range, &whole, plan->length[level], team);
    }
    return true;
}
