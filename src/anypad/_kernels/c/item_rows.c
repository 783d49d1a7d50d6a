/* Writing one item of a batch with no plan: rows of its own cells, with one fill around them. */
#include "item_rows.h"

#include "bytes.h"

#define ONLY_SLOT 0

typedef struct {
    const Fills *fills;
    const Array *item; /* the part that is kept */
    const Extent *extent;
    const i64 *pitch; /* the strides of the place */
    int row_axis;     /* From this axis inwards, the item's cells are one run of bytes. */
} ItemRows;

static bool lies_as_in_place(const ItemRows *rows, int axis)
{
    return rows->item->shape[axis] <= 1 || rows->item->strides[axis] == rows->pitch[axis];
}

/* The outermost axis from which the item's cells follow each other in both arrays, or NO_AXIS. */
static int find_row_axis(const ItemRows *rows)
{
    int axis = rows->item->rank - 1;
    if (!lies_as_in_place(rows, axis))
        return NO_AXIS;
    while (axis > 0 && rows->item->shape[axis] >= padded_size(rows->extent, axis) &&
           lies_as_in_place(rows, axis - 1))
        axis--;
    return axis;
}

INLINE void write_one_row(const ItemRows *rows, char *to, const char *from)
{
    const i64 pitch = rows->pitch[rows->row_axis];
    const i64 before = width_of(rows->extent, rows->row_axis, BEFORE) * pitch;
    const i64 own = rows->item->shape[rows->row_axis] * pitch;
    write_fill(to, rows->fills, ONLY_SLOT, before);
    copy_bytes(to + before, from, own);
    const i64 after = width_of(rows->extent, rows->row_axis, AFTER) * pitch;
    write_fill(to + before + own, rows->fills, ONLY_SLOT, after);
}

/* Write `count` rows, which lie `pitch` apart in the place and `stride` apart in the item. */
VECTORISED void write_rows(const ItemRows *rows, i64 count, char *to, i64 pitch, const char *from,
                           i64 stride)
{
    for (i64 i = 0; i < count; i++)
        write_one_row(rows, to + i * pitch, from + i * stride);
}

/* Write an axis outside the rows, and all inside it. Inlined in itself, it takes a large stack. */
static NEVER_INLINE void write_outer_axis(const ItemRows *rows, int axis, char *to,
                                          const char *from)
{
    const i64 count = rows->item->shape[axis];
    const i64 stride = rows->item->strides[axis];
    const i64 pitch = rows->pitch[axis];
    const i64 before = width_of(rows->extent, axis, BEFORE) * pitch;
    write_fill(to, rows->fills, ONLY_SLOT, before);
    to += before;
    if (axis + 1 == rows->row_axis) {
        write_rows(rows, count, to, pitch, from, stride);
    } else {
        for (i64 i = 0; i < count; i++)
            write_outer_axis(rows, axis + 1, to + i * pitch, from + i * stride);
    }
    const i64 after = width_of(rows->extent, axis, AFTER) * pitch;
    write_fill(to + count * pitch, rows->fills, ONLY_SLOT, after);
}

bool write_item_rows(const Array *place, const Array *item, const Extent *extent,
                     const Fills *fills)
{
    ItemRows rows = {.fills = fills, .item = item, .extent = extent, .pitch = place->strides};
    rows.row_axis = find_row_axis(&rows);
    if (rows.row_axis == NO_AXIS)
        return false;
    if (rows.row_axis == 0)
        write_rows(&rows, 1, place->first, 0, item->first, 0);
    else
        write_outer_axis(&rows, 0, place->first, item->first);
    return true;
}
