/* Stitching: each cell of the result is written once, in order, from the boxes that cover it.
 *
 * The boxes have one length along a track. Sorted by their start, those that cover a position
 * therefore follow each other, and one sweep finds the stretches in which they stay the same. Those
 * of a stretch are then sorted along the next track. No number of threads changes that order.
 */
#include "stitch.h"

#include "summands.h"

#define ROWS_AHEAD 2
#define MOST_BYTES_AHEAD 8192

typedef struct {
    const Boxes *boxes;
    const char *weights;
    MeanFunction *mean;
    i64 size[MAX_RANK];  /* of the result, along each level */
    i64 pitch[MAX_RANK]; /* its strides */
    i64 ahead;           /* as in Summands */
    int first_track;     /* the level that threads share */
    Summand *summands;   /* the boxes that cover any cell, sorted along that level */
    i64 count;
    volatile bool is_short_of_memory;
} Stitcher;

/* One thread's part of the work, and its room to sort in. */
typedef struct {
    const Stitcher *stitcher;
    i64 start, stop; /* on the first track */
    Summand *unsorted;
    i64 *counts;
} Part;

/* The summands that cover some cells, sorted along the next track that they meet. */
typedef struct {
    const Summand *first;
    i64 count;
    Summand *room; /* for those of the tracks inside that one */
} Cover;

/* The first level from `index` on that is a track, or else the rank. */
static int next_track(const Boxes *boxes, int index)
{
    while (index < boxes->rank && boxes->level[index].track == NO_TRACK)
        index++;
    return index;
}

static Cover sorted_along(const Part *part, int index, Cover cover)
{
    const Boxes *boxes = part->stitcher->boxes;
    const BoxLevel *level = &boxes->level[index];
    for (i64 k = 0; k < cover.count; k++) {
        Summand summand = cover.first[k];
        summand.start = boxes->ranges[summand.index * boxes->track_count + level->track].start;
        part->unsorted[k] = summand;
    }
    sort_summands(cover.room, part->unsorted, cover.count, 1 - level->length,
                  part->stitcher->size[index], part->counts);
    return (Cover){cover.room, cover.count, cover.room + cover.count};
}

static NEVER_INLINE void write_level(const Part *part, int index, Cover cover, char *to,
                                     i64 offset);

/* Write some positions of a track, which the same boxes cover. `to` and `offset` are position 0. */
INLINE void write_stretch(const Part *part, int index, Cover cover, char *to, i64 offset,
                          i64 start, i64 stop)
{
    const Stitcher *stitcher = part->stitcher;
    const Boxes *boxes = stitcher->boxes;
    const i64 pitch = stitcher->pitch[index];
    const i64 stride = boxes->level[index].box_stride;
    if (cover.count == 0) {
        memset(to + start * pitch, 0, (stop - start) * pitch);
    } else if (index == boxes->rank - 1) {
        const Summands summands = {cover.first, cover.count, boxes->first_box, stitcher->weights,
                                   offset + start * stride, stitcher->ahead};
        stitcher->mean(to + start * pitch, (stop - start) * pitch, &summands);
    } else {
        cover = sorted_along(part, next_track(boxes, index + 1), cover);
        for (i64 position = start; position < stop; position++)
            write_level(part, index + 1, cover, to + position * pitch, offset + position * stride);
    }
}

static void write_level(const Part *part, int index, Cover cover, char *to, i64 offset)
{
    const Stitcher *stitcher = part->stitcher;
    const BoxLevel *level = &stitcher->boxes->level[index];
    if (level->track == NO_TRACK) {
        for (i64 i = 0; i < level->length; i++)
            write_level(part, index + 1, cover, to + i * stitcher->pitch[index],
                        offset + i * level->box_stride);
        return;
    }
    const bool is_shared = index == stitcher->first_track;
    const i64 end = is_shared ? part->stop : stitcher->size[index];
    i64 position = is_shared ? part->start : 0;
    i64 ended = 0; /* how many boxes have ended, and how many have begun */
    i64 begun = 0;
    while (position < end) {
        while (begun < cover.count && cover.first[begun].start <= position)
            begun++;
        while (ended < begun && cover.first[ended].start + level->length <= position)
            ended++;
        i64 stop = end;
        if (begun < cover.count)
            stop = smaller(stop, cover.first[begun].start);
        if (ended < begun)
            stop = smaller(stop, cover.first[ended].start + level->length);
        const Cover own = {cover.first + ended, begun - ended, cover.room};
        write_stretch(part, index, own, to, offset, position, stop);
        position = stop;
    }
}

/* One allocation has `unsorted`, the counts, and room for the summands along each track. */
static Summand *allocate_room(Part *part)
{
    const i64 count = part->stitcher->count;
    const i64 summands = count * (1 + part->stitcher->boxes->track_count);
    part->unsorted =
        allocate_bytes(summands * sizeof(Summand) + (1 + KEYS_PER_SUMMAND * count) * sizeof(i64));
    if (!part->unsorted)
        return NULL;
    part->counts = (i64 *)(part->unsorted + summands);
    return part->unsorted + count;
}

static void write_part(void *context, i64 start, i64 stop)
{
    Stitcher *stitcher = context;
    Part part = {.stitcher = stitcher, .start = start, .stop = stop};
    const Cover all = {stitcher->summands, stitcher->count, allocate_room(&part)};
    if (all.room)
        write_level(&part, 0, all, stitcher->boxes->array, 0);
    else
        stitcher->is_short_of_memory = true;
    free(part.unsorted);
}

/* Make a box's summand. Returns false if the box covers no cell. */
static bool make_summand(const Stitcher *stitcher, i64 index, Summand *summand)
{
    const Boxes *boxes = stitcher->boxes;
    i64 offset = 0;
    for (int k = 0; k < boxes->rank; k++) {
        const BoxLevel *level = &boxes->level[k];
        if (level->track == NO_TRACK)
            continue;
        const i64 start = boxes->ranges[index * boxes->track_count + level->track].start;
        if (!within(start, 1 - level->length, stitcher->size[k] - 1))
            return false;
        offset -= start * level->box_stride;
    }
    *summand =
        (Summand){.index = index, .cells = index * boxes->box_pitch + offset, .weights = offset};
    return true;
}

/* Returns false if an offset from a box to a cell of the result could overflow. */
static bool measure_result(Stitcher *stitcher)
{
    const Boxes *boxes = stitcher->boxes;
    i64 pitch = boxes->cell_bytes;
    for (int index = boxes->rank - 1; index >= 0; index--) {
        const BoxLevel *level = &boxes->level[index];
        const bool is_whole = level->track == NO_TRACK;
        const i64 size = is_whole ? level->length : boxes->ranges[level->track].size;
        if (size > LIMIT / MAX_RANK / larger(level->box_stride, 1))
            return false;
        stitcher->size[index] = size;
        stitcher->pitch[index] = pitch;
        pitch *= size;
    }
    return true;
}

bool stitch(const Boxes *boxes, i64 float_bytes, const char *weights, Team team)
{
    Stitcher stitcher = {.boxes = boxes, .weights = weights, .mean = mean_function(float_bytes)};
    /* A row of the result reads from too many boxes for a processor to foresee their next rows. */
    const i64 row_bytes = boxes->level[boxes->rank - 1].length * boxes->cell_bytes;
    stitcher.ahead = smaller(ROWS_AHEAD * row_bytes, MOST_BYTES_AHEAD);
    stitcher.first_track = next_track(boxes, 0);
    if (!measure_result(&stitcher))
        return false;
    stitcher.summands = allocate_bytes(boxes->count * sizeof(Summand));
    if (!stitcher.summands)
        return false;
    for (i64 index = 0; index < boxes->count; index++)
        if (make_summand(&stitcher, index, &stitcher.summands[stitcher.count]))
            stitcher.count++;

    Part whole = {.stitcher = &stitcher};
    const bool has_room = allocate_room(&whole) != NULL;
    if (has_room) {
        const Cover all = {stitcher.summands, stitcher.count, stitcher.summands};
        sorted_along(&whole, stitcher.first_track, all);
        const i64 size = stitcher.size[stitcher.first_track];
        if (team.count > 1)
            share(write_part, &stitcher, size, team);
        else
            write_part(&stitcher, 0, size);
    }
    free(whole.unsorted);
    free(stitcher.summands);
    return has_room && !stitcher.is_short_of_memory;
}
