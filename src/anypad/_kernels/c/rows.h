/* Writing one item of a batch with no plan: rows of its own cells, with one fill around them. */
#ifndef ANYPAD_ROWS_H
#define ANYPAD_ROWS_H

#include "values.h"

typedef struct {
    const Values *fill;
    const Array *item; /* the part that is kept */
    const Extent *extent;
    const i64 *pitch; /* of the place, which is dense in C order */
    int last;         /* From this axis inwards, the item's cells are one run of bytes. */
} ItemRows;

/* Find the axis of an item's rows. Returns 0 if their cells do not follow each other. */
static int find_rows(ItemRows *rows, int rank)
{
    const Array *item = rows->item;
    for (rows->last = rank - 1;; rows->last--) {
        const int axis = rows->last;
        const i64 length = rows->extent->stop[axis] - rows->extent->start[axis];
        if (item->shape[axis] > 1 && item->strides[axis] != rows->pitch[axis])
            return 0;
        if (axis == 0 || item->shape[axis] < length ||
            (item->shape[axis - 1] > 1 && item->strides[axis - 1] != rows->pitch[axis - 1]))
            return 1;
    }
}

INLINE void write_fill(char *to, const Values *fill, i64 n)
{
    const char *pattern = fill->patterns;
    const i64 piece = fill->bytes;
    for (; n > piece; to += piece, n -= piece)
        copy_short(to, pattern, piece);
    if (n)
        copy_bytes(to, pattern, n);
}

INLINE void write_one_row(const ItemRows *rows, char *to, const char *from)
{
    const i64 pitch = rows->pitch[rows->last], before = width_of(rows->extent, rows->last, 0) * pitch;
    const i64 own = rows->item->shape[rows->last] * pitch;
    write_fill(to, rows->fill, before);
    copy_bytes(to + before, from, own);
    write_fill(to + before + own, rows->fill, width_of(rows->extent, rows->last, 1) * pitch);
}

/* Write `count` rows, which lie `pitch` apart in the place and `stride` apart in the item. */
VECTORISED void write_rows(const ItemRows *rows, i64 count, char *to, i64 pitch, const char *from,
                           i64 stride)
{
    for (i64 i = 0; i < count; i++)
        write_one_row(rows, to + i * pitch, from + i * stride);
}

/* Write an item that has cells, from an axis inwards. Inlined in itself, it takes a large stack. */
static NEVER_INLINE void write_with_fill(const ItemRows *rows, int axis, char *to, const char *from)
{
    if (axis == rows->last) {
        write_rows(rows, 1, to, 0, from, 0);
        return;
    }
    const i64 count = rows->item->shape[axis], stride = rows->item->strides[axis];
    const i64 pitch = rows->pitch[axis], before = width_of(rows->extent, axis, 0) * pitch;
    write_fill(to, rows->fill, before);
    to += before;
    if (axis + 1 == rows->last)
        write_rows(rows, count, to, pitch, from, stride);
    else
        for (i64 i = 0; i < count; i++)
            write_with_fill(rows, axis + 1, to + i * pitch, from + i * stride);
    write_fill(to + count * pitch, rows->fill, width_of(rows->extent, axis, 1) * pitch);
}

/* Write one item's mask, from an axis inwards. It has only the axes that may change. */
static void mark_cells(const Request *request, const Extent *e, int axis, char *to, i64 bytes)
{
    while (axis < request->rank && request->axis[axis].row < 0)
        axis++;
    if (axis == request->rank) {
        *to = 1;
        return;
    }
    const i64 pitch = bytes / (e->stop[axis] - e->start[axis]), size = e->size[axis];
    char *inside = to - e->start[axis] * pitch;
    memset(to, 0, inside - to);
    mark_cells(request, e, axis + 1, inside, pitch);
    repeat_bytes(inside, pitch, size * pitch);
    memset(inside + size * pitch, 0, width_of(e, axis, 1) * pitch);
}

#endif
