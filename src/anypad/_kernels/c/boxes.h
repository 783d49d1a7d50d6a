/* Boxes of one array that share a shape, and whose places are data.
 *
 * A walk cuts a box into blocks, each of which is a strided part of the array or lies in a fill.
 * What is then done with a block is the business of a mover.
 */
#ifndef ANYPAD_BOXES_H
#define ANYPAD_BOXES_H

#include "threads.h"
#include "values.h"

#define NO_TRACK (-1)

/* One box along one axis. Its real cells are the `size` ones from `origin`, and it begins at the
 * position `start` among those. `Track` in _boxes/boxes.py has a picture. */
typedef struct {
    i64 start;
    i64 origin;
    i64 size;
} BoxRange;

/* One axis of a box, or several whole ones that continue each other. */
typedef struct {
    i64 length;
    i64 box_stride;
    i64 stride;       /* of the array */
    int track;        /* which of a box's ranges it follows, or NO_TRACK if it is whole */
    const Side *side; /* These two have an entry for each side of a track. */
    const i64 *slot;
} BoxLevel;

/* Rows of cells in a box, and where they lie in the array. A pitch leads to the next row, and a
 * step to the next cell. */
typedef struct {
    i64 rows, count, cell_bytes;
    char *in_box;
    i64 box_pitch, box_step;
    char *in_array;
    i64 pitch, step;
    i64 slot;        /* of the fill that they lie in, or NO_SLOT */
    i64 to_next_box; /* in the array, but only as a hint */
} BoxBlock;

typedef void BlockMover(const BoxBlock *block, const void *context);

typedef struct {
    i64 count;
    int track_count;
    int track_of[MAX_RANK]; /* for each axis of the array */
    i64 length[MAX_RANK];   /* of a box along each axis of the array */
    int sample_axis;        /* Box i has only cell i of this axis. It may be NO_AXIS. */
    BoxRange *ranges;       /* `track_count` for each box */

    /* `lay_out_boxes` sets the rest. */
    char *array, *first_box;
    i64 sample_stride, box_pitch, cell_bytes;
    int rank; /* how many levels there are, which is at least two */
    BoxLevel level[MAX_RANK];
} Boxes;

/* Whether each box's real cells lie in the array, and the request's modes can make the others. */
bool check_boxes(const Boxes *boxes, const Request *request, const Array *array);

/* Find the shape of the array that has a box at each index of its first axis. Returns its rank. */
int shape_of_boxes(const Boxes *boxes, int rank, i64 *shape);

/* Make the levels. `stacked` must have that shape. */
void lay_out_boxes(Boxes *boxes, const Request *request, const Slots *slots, const Array *array,
                   const Array *stacked);

/* Hand a mover each block of each box. With more than one thread, no two boxes may write to the
 * same cell. */
void walk_boxes(const Boxes *boxes, BlockMover *move, const void *context, Team team);

#endif
