/* Checking, once, that a packed request is safe to follow. */
#include "request.h"

#define LARGEST_ITEM (1 << 30)
/* With these bounds on its offset, no term overflows. */
#define LEAST_OFFSET (-1024)
#define MOST_OFFSET (1 << 30)
#define LARGEST_INTEGER_CONSTANT 1e9 /* so that every type of integer lane holds it */

static bool is_term(Term term)
{
    return within(term.scale, 0, 1) && within(term.offset, LEAST_OFFSET, MOST_OFFSET);
}

static bool is_cycle(const Cycle *cycle)
{
    return is_term(cycle->first) && is_term(cycle->forward) && is_term(cycle->top) &&
           is_term(cycle->backward);
}

static bool is_step(const Request *request, const Side *side, const Step *step, i64 index)
{
    const i64 last_operand = step->operation < NEGATE ? 0 : index - 1;
    if (!within(step->operation, 0, OPERATION_COUNT - 1))
        return false;
    if (!within(step->left, 0, last_operand) || !within(step->right, 0, last_operand))
        return false;
    if (step->operation == VALUE && side->value < 0)
        return false;
    return request->format == FLOATING ||
           (-LARGEST_INTEGER_CONSTANT < step->number && step->number < LARGEST_INTEGER_CONSTANT);
}

static bool is_formula(const Request *request, const Side *side, const Formula *formula,
                       i64 all_steps)
{
    if (!within(formula->step_count, 1, MOST_STEPS) ||
        !within(formula->first_step, 0, all_steps - formula->step_count))
        return false;
    for (i64 index = 0; index < formula->step_count; index++)
        if (!is_step(request, side, &steps_of(request, formula)[index], index))
            return false;
    return true;
}

static bool is_side(const Request *request, const Side *side, i64 all_steps)
{
    const i64 least_value = side->kind == FILLED ? 0 : NO_VALUE;
    if (!within(side->kind, 0, BORDER_KIND_COUNT - 1) || side->value < least_value)
        return false;
    if (!is_cycle(&side->cycle) || !is_cycle(&side->corner) || !is_term(side->widest))
        return false;
    if (side->kind == REDUCED)
        return within(side->reduction, 0, REDUCTION_COUNT - 1) && side->nearest >= 1;
    if (side->kind != COMPUTED)
        return true;
    return is_formula(request, side, &side->one_layer, all_steps) &&
           is_formula(request, side, &side->many_layers, all_steps);
}

static bool is_axis(const Request *request, const Axis *axis, i64 all_steps)
{
    return within(axis->row, NO_ROW, request->row_count - 1) &&
           is_side(request, &axis->side[BEFORE], all_steps) &&
           is_side(request, &axis->side[AFTER], all_steps);
}

static bool has_fields_in_range(const Request *request)
{
    return within(request->task, 0, TASK_COUNT - 1) && within(request->rank, 0, MAX_RANK) &&
           within(request->itemsize, 1, LARGEST_ITEM) &&
           within(request->row_count, 0, request->rank) && within(request->slab_bytes, 1, LIMIT) &&
           within(request->tile_bytes, 1, LIMIT) && within(request->tile_run, 1, LIMIT);
}

/* Only a filter converts. It makes no booleans, and no integers that its floats cannot hold. */
static bool has_storages(const Request *request)
{
    const i64 input = request->input_storage;
    const i64 result = request->result_storage;
    if (request->task != FILTER)
        return input == AS_ITEMS && result == AS_ITEMS && !request->skips_nan;
    return within(input, 0, STORAGE_COUNT - 1) && within(result, 0, STORAGE_COUNT - 1) &&
           result != AS_BOOL && (result != AS_INT32 || request->itemsize == sizeof(double));
}

bool is_request(const Request *request, i64 bytes)
{
    if (bytes < (i64)sizeof(Request) || !has_fields_in_range(request) || !has_storages(request))
        return false;
    const i64 step_bytes = bytes - (i64)(sizeof(Request) + request->rank * sizeof(Axis));
    if (step_bytes < 0 || step_bytes % sizeof(Step) != 0)
        return false;
    for (int axis = 0; axis < request->rank; axis++)
        if (!is_axis(request, &request->axis[axis], step_bytes / sizeof(Step)))
            return false;
    return true;
}
