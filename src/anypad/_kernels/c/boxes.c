/* Checking boxes, and cutting them into blocks. */
#include "boxes.h"

static bool can_continue(const Side *side, i64 size)
{
    return side->kind == FILLED || (side->kind == CYCLE && stays_inside(&side->cycle, size));
}

INLINE bool is_range(const BoxRange *range, const Side *side, i64 length, i64 axis_size)
{
    if (!within(range->origin, 0, axis_size) || !within(range->size, 0, axis_size - range->origin))
        return false;
    if (!within(range->start, -FARTHEST, FARTHEST))
        return false;
    if (range->start < 0 && !can_continue(&side[BEFORE], range->size))
        return false;
    return range->start + length <= range->size || can_continue(&side[AFTER], range->size);
}

bool check_boxes(const Boxes *boxes, const Request *request, const Array *array)
{
    if (boxes->sample_axis != NO_AXIS && array->shape[boxes->sample_axis] != boxes->count)
        return false;
    for (int axis = 0; axis < array->rank; axis++) {
        const int track = boxes->track_of[axis];
        if (track == NO_TRACK)
            continue;
        for (i64 index = 0; index < boxes->count; index++) {
            const BoxRange *range = &boxes->ranges[index * boxes->track_count + track];
            if (!is_range(range, request->axis[axis].side, boxes->length[axis], array->shape[axis]))
                return false;
        }
    }
    return true;
}

int shape_of_boxes(const Boxes *boxes, int rank, i64 *shape)
{
    int stacked_rank = 1;
    shape[0] = boxes->count;
    for (int axis = 0; axis < rank; axis++) {
        if (axis != boxes->sample_axis) {
            shape[stacked_rank] = boxes->length[axis];
            stacked_rank++;
        }
    }
    return stacked_rank;
}

/* Whether two whole levels are one run of cells in both arrays. */
static bool continues(const BoxLevel *outer, const BoxLevel *inner)
{
    return outer->track == NO_TRACK && inner->track == NO_TRACK &&
           outer->stride == inner->length * inner->stride &&
           outer->box_stride == inner->length * inner->box_stride;
}

static void add_level(Boxes *boxes, BoxLevel level)
{
    if (level.track == NO_TRACK && level.length == 1)
        return;
    if (boxes->rank > 0 && continues(&boxes->level[boxes->rank - 1], &level)) {
        boxes->rank--;
        level.length *= boxes->level[boxes->rank].length;
    }
    boxes->level[boxes->rank] = level;
    boxes->rank++;
}

void lay_out_boxes(Boxes *boxes, const Request *request, const Slots *slots, const Array *array,
                   const Array *stacked)
{
    const bool has_samples = boxes->sample_axis != NO_AXIS;
    boxes->array = array->first;
    boxes->first_box = stacked->first;
    boxes->sample_stride = has_samples ? array->strides[boxes->sample_axis] : 0;
    boxes->box_pitch = stacked->strides[0];
    boxes->cell_bytes = request->itemsize;
    boxes->rank = 0;
    int stacked_axis = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (axis == boxes->sample_axis)
            continue;
        const BoxLevel level = {
            .length = boxes->length[axis],
            .box_stride = stacked->strides[stacked_axis],
            .stride = array->strides[axis],
            .track = boxes->track_of[axis],
            .side = request->axis[axis].side,
            .slot = slots->of[axis],
        };
        add_level(boxes, level);
        stacked_axis++;
    }

    /* There is a track, and so a level. */
    const BoxLevel *last = &boxes->level[boxes->rank - 1];
    const bool is_run = last->stride == request->itemsize && last->box_stride == request->itemsize;
    if (last->track == NO_TRACK && is_run) {
        boxes->cell_bytes *= last->length;
        boxes->rank--;
    }
    if (boxes->rank == 1) {
        boxes->level[1] = boxes->level[0];
        boxes->level[0] = (BoxLevel){.length = 1, .track = NO_TRACK};
        boxes->rank = 2;
    }
}

/* Cells of one level that are a run of the array's, or that lie in a fill. */
typedef struct {
    Run run;
    i64 slot;
} Piece;

/* The longest piece that begins `at` cells into a box. */
INLINE Piece piece_at(const BoxLevel *level, const BoxRange *ranges, i64 at)
{
    i64 left = level->length - at;
    if (level->track == NO_TRACK)
        return (Piece){{at, left, 1}, NO_SLOT};
    const BoxRange *range = &ranges[level->track];
    const i64 position = range->start + at;
    if (within(position, 0, range->size - 1)) {
        left = smaller(left, range->size - position);
        return (Piece){{range->origin + position, left, 1}, NO_SLOT};
    }
    const int side = position < 0 ? BEFORE : AFTER;
    if (side == BEFORE)
        left = smaller(left, -position);
    if (level->side[side].kind == FILLED)
        return (Piece){{0, left, 0}, level->slot[side]};
    const Cycle *cycle = &level->side[side].cycle;
    const Stretch stretch = cycled(cycle, range->size, position, position + left);
    i64 phase = stretch.phase;
    Run run = next_run(&stretch, &phase, left);
    run.start += range->origin;
    return (Piece){run, NO_SLOT};
}

typedef struct {
    const Boxes *boxes;
    const BoxRange *ranges;
    BlockMover *move;
    const void *context;
    i64 to_next_box;
} Walk;

/* The last two levels. Where fills meet, the higher slot wins, as it belongs to the later axis. */
INLINE void walk_plane(const Walk *walk, char *in_box, char *in_array, i64 slot)
{
    const BoxLevel *down = &walk->boxes->level[walk->boxes->rank - 2];
    const BoxLevel *across = down + 1;
    BoxBlock block = {
        .cell_bytes = walk->boxes->cell_bytes,
        .box_pitch = down->box_stride,
        .box_step = across->box_stride,
        .to_next_box = walk->to_next_box,
    };
    for (i64 row = 0; row < down->length; row += block.rows) {
        const Piece rows = piece_at(down, walk->ranges, row);
        block.rows = rows.run.length;
        block.pitch = rows.run.step * down->stride;
        for (i64 at = 0; at < across->length; at += block.count) {
            const Piece cells = piece_at(across, walk->ranges, at);
            block.count = cells.run.length;
            block.step = cells.run.step * across->stride;
            block.in_box = in_box + row * down->box_stride + at * across->box_stride;
            block.in_array =
                in_array + rows.run.start * down->stride + cells.run.start * across->stride;
            block.slot = larger(slot, larger(rows.slot, cells.slot));
            walk->move(&block, walk->context);
        }
    }
}

/* Inlined in itself, it would take a large stack. */
static NEVER_INLINE void walk_level(const Walk *walk, int index, char *in_box, char *in_array,
                                    i64 slot)
{
    if (index == walk->boxes->rank - 2) {
        walk_plane(walk, in_box, in_array, slot);
        return;
    }
    const BoxLevel *level = &walk->boxes->level[index];
    i64 at = 0;
    while (at < level->length) {
        const Piece piece = piece_at(level, walk->ranges, at);
        for (i64 i = 0; i < piece.run.length; i++) {
            const i64 cell = piece.run.start + i * piece.run.step;
            walk_level(walk, index + 1, in_box + (at + i) * level->box_stride,
                       in_array + cell * level->stride, larger(slot, piece.slot));
        }
        at += piece.run.length;
    }
}

/* The offset at which a box would begin, if the array reached that far. It may wrap around. */
INLINE uint64_t place_of(const Boxes *boxes, i64 index)
{
    const BoxRange *ranges = &boxes->ranges[index * boxes->track_count];
    uint64_t offset = index * boxes->sample_stride;
    for (int k = 0; k < boxes->rank; k++) {
        const BoxLevel *level = &boxes->level[k];
        if (level->track != NO_TRACK)
            offset += (uint64_t)(ranges[level->track].origin + ranges[level->track].start) *
                      level->stride;
    }
    return offset;
}

static void walk_range(void *context, i64 start, i64 stop)
{
    Walk walk = *(const Walk *)context;
    const Boxes *boxes = walk.boxes;
    uint64_t place = place_of(boxes, start);
    for (i64 index = start; index < stop; index++) {
        walk.ranges = &boxes->ranges[index * boxes->track_count];
        const uint64_t next_place = index + 1 < stop ? place_of(boxes, index + 1) : place;
        walk.to_next_box = (i64)(next_place - place);
        place = next_place;
        walk_level(&walk, 0, boxes->first_box + index * boxes->box_pitch,
                   boxes->array + index * boxes->sample_stride, NO_SLOT);
    }
}

void walk_boxes(const Boxes *boxes, BlockMover *move, const void *context, Team team)
{
    Walk walk = {boxes, NULL, move, context, 0};
    if (team.count > 1 && boxes->count > 1)
        share(walk_range, &walk, boxes->count, team);
    else
        walk_range(&walk, 0, boxes->count);
}
