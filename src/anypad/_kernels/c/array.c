/* The order of an array's axes in memory. */
#include "array.h"

/* An axis of one cell counts as outermost, where it costs nothing. */
static i64 spacing(const Array *array, int axis)
{
    return array->shape[axis] == 1 ? INT64_MAX : magnitude(array->strides[axis]);
}

void sort_axes(const Array *array, int *order)
{
    const int rank = array->rank;
    for (int axis = 0; axis < rank; axis++) {
        int at = axis;
        while (at > 0 && spacing(array, order[at - 1]) < spacing(array, axis)) {
            order[at] = order[at - 1];
            at--;
        }
        order[at] = axis;
    }
}

bool is_dense(const Array *array, i64 itemsize, const int *order)
{
    i64 inner_bytes = itemsize;
    for (int k = array->rank - 1; k >= 0; k--) {
        const int axis = order[k];
        if (array->shape[axis] != 1 && array->strides[axis] != inner_bytes)
            return false;
        inner_bytes *= array->shape[axis];
    }
    return true;
}

bool is_nested(const Array *array, i64 itemsize, const int *order)
{
    i64 inner_bytes = itemsize;
    for (int k = array->rank - 1; k >= 0; k--) {
        const int axis = order[k];
        if (spacing(array, axis) < inner_bytes)
            return false;
        inner_bytes += (array->shape[axis] - 1) * magnitude(array->strides[axis]);
    }
    return true;
}

bool has_distinct_cells(const Array *array, i64 itemsize)
{
    int order[MAX_RANK];
    sort_axes(array, order);
    return is_nested(array, itemsize, order);
}
