/* Stitching, one slab of the result at a time.
 *
 * A slab is some layers along the outermost track. Its sums and those of its weights stay in cache
 * until they are divided. The boxes are sorted by their start on that track, so those that touch a
 * slab follow each other, and no size of slab or of team changes the order of a sum.
 */
#include "stitch.h"

typedef struct {
    i64 start;
    i64 index;
} Sorted;

typedef struct {
    const Boxes *boxes;
    const char *weights;
    bool has_doubles;
    Sorted *sorted;
    int level;        /* of the outermost track */
    i64 size;         /* of that track's axis */
    i64 layer_bytes;  /* of one cell of that axis */
    i64 layers;       /* in a full slab */
    i64 slabs_across; /* that cover the axis once */
    volatile bool is_short_of_memory;
} Stitcher;

/* The weights lie as the box's cells do, and their sums as the slab's cells do. */
typedef struct {
    const char *box, *weights;
    const char *slab;
    char *weight_sums;
} Blend;

#define DEFINE_LOOPS(Float)                                                                  \
    INLINE void blend_row_##Float(Float *__restrict sums, Float *__restrict weight_sums,     \
                                  const Float *cells, const Float *weights, i64 count)       \
    {                                                                                        \
        for (i64 i = 0; i < count; i++) {                                                    \
            sums[i] += cells[i] * weights[i];                                                \
            weight_sums[i] += weights[i];                                                    \
        }                                                                                    \
    }                                                                                        \
    VECTORISED void blend_##Float(const BoxBlock *block, const Blend *blend)                 \
    {                                                                                        \
        const i64 count = block->count * block->cell_bytes / sizeof(Float);                  \
        for (i64 row = 0; row < block->rows; row++) {                                        \
            char *sums = block->in_array + row * block->pitch;                               \
            const char *cells = block->in_box + row * block->box_pitch;                      \
            char *weight_sums = blend->weight_sums + (sums - blend->slab);                   \
            const char *weights = blend->weights + (cells - blend->box);                     \
            blend_row_##Float((Float *)sums, (Float *)weight_sums, (const Float *)cells,     \
                              (const Float *)weights, count);                                \
        }                                                                                    \
    }                                                                                        \
    static void blend_block_##Float(const BoxBlock *block, const void *context)              \
    {                                                                                        \
        if (block->slot == NO_SLOT)                                                          \
            blend_##Float(block, context);                                                   \
    }                                                                                        \
    /* Two loops, as a compiler makes no vectors of a division that it might skip. */        \
    VECTORISED void divide_##Float(Float *__restrict sums, Float *__restrict weight_sums,    \
                                   i64 count)                                                \
    {                                                                                        \
        for (i64 i = 0; i < count; i++) {                                                    \
            const Float sum = sums[i];                                                       \
            const Float weight = weight_sums[i];                                             \
            sums[i] = weight == 0 ? 0 : sum;                                                 \
            weight_sums[i] = weight == 0 ? 1 : weight;                                       \
        }                                                                                    \
        for (i64 i = 0; i < count; i++)                                                      \
            sums[i] /= weight_sums[i];                                                       \
    }

DEFINE_LOOPS(float)
DEFINE_LOOPS(double)

static int compare_sorted(const void *first, const void *second)
{
    const Sorted *a = first;
    const Sorted *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

/* The place, among the sorted boxes, of the first that starts after a position. */
static i64 first_after(const Stitcher *stitcher, i64 position)
{
    i64 low = 0;
    i64 high = stitcher->boxes->count;
    while (low < high) {
        const i64 middle = low + (high - low) / 2;
        if (stitcher->sorted[middle].start > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Slabs are numbered along the track, and then along the whole level outside it if there is one. */
static void write_slab(const Stitcher *stitcher, i64 number, char *weight_sums)
{
    const Boxes *boxes = stitcher->boxes;
    const BoxLevel *level = &boxes->level[stitcher->level];
    const i64 outer = number / stitcher->slabs_across;
    const i64 top = number % stitcher->slabs_across * stitcher->layers;
    const i64 layers = smaller(stitcher->layers, stitcher->size - top);
    const i64 bytes = layers * stitcher->layer_bytes;
    char *slab = boxes->array + (outer * stitcher->size + top) * stitcher->layer_bytes;
    memset(slab, 0, bytes);
    memset(weight_sums, 0, bytes);

    BlockMover *move = stitcher->has_doubles ? blend_block_double : blend_block_float;
    const i64 in_box = outer * boxes->level[0].box_stride;
    const int first_level = (int)smaller(stitcher->level, boxes->rank - 2);
    const i64 stop = first_after(stitcher, top + layers - 1);
    for (i64 place = first_after(stitcher, top - level->length); place < stop; place++) {
        const i64 index = stitcher->sorted[place].index;
        BoxRange ranges[MAX_RANK];
        memcpy(ranges, &boxes->ranges[index * boxes->track_count],
               boxes->track_count * sizeof *ranges);
        ranges[level->track].start -= top;
        ranges[level->track].size = layers;
        char *box = boxes->first_box + index * boxes->box_pitch;
        const Blend blend = {box, stitcher->weights, slab, weight_sums};
        walk_box(boxes, ranges, first_level, box + in_box, slab, move, &blend);
    }
    if (stitcher->has_doubles)
        divide_double((double *)slab, (double *)weight_sums, bytes / sizeof(double));
    else
        divide_float((float *)slab, (float *)weight_sums, bytes / sizeof(float));
}

static void write_slabs(void *context, i64 start, i64 stop)
{
    Stitcher *stitcher = context;
    char *weight_sums = allocate_bytes(stitcher->layers * stitcher->layer_bytes);
    if (!weight_sums) {
        stitcher->is_short_of_memory = true;
        return;
    }
    for (i64 number = start; number < stop; number++)
        write_slab(stitcher, number, weight_sums);
    free(weight_sums);
}

bool stitch(Boxes *boxes, const Request *request, i64 array_bytes, const char *weights, Team team)
{
    Stitcher stitcher = {.boxes = boxes, .weights = weights};
    stitcher.has_doubles = request->itemsize == sizeof(double);
    i64 outer_count = 1;
    if (boxes->level[0].track == NO_TRACK) { /* Dense axes outside the tracks are one level. */
        stitcher.level = 1;
        outer_count = boxes->level[0].length;
        boxes->level[0].length = 1; /* A walk is for one slab. */
    }
    const int track = boxes->level[stitcher.level].track;
    stitcher.size = boxes->ranges[track].size;
    stitcher.layer_bytes = array_bytes / outer_count / stitcher.size;
    const i64 fitting = request->tile_bytes / stitcher.layer_bytes;
    stitcher.layers = smaller(larger(fitting, 1), stitcher.size);
    stitcher.slabs_across = divided_up(stitcher.size, stitcher.layers);

    stitcher.sorted = allocate_bytes(boxes->count * sizeof(Sorted));
    if (!stitcher.sorted)
        return false;
    for (i64 index = 0; index < boxes->count; index++) {
        const i64 start = boxes->ranges[index * boxes->track_count + track].start;
        stitcher.sorted[index] = (Sorted){start, index};
    }
    qsort(stitcher.sorted, boxes->count, sizeof(Sorted), compare_sorted);
    const i64 slabs = outer_count * stitcher.slabs_across;
    if (team.count > 1)
        share(write_slabs, &stitcher, slabs, team);
    else
        write_slabs(&stitcher, 0, slabs);
    free(stitcher.sorted);
    return !stitcher.is_short_of_memory;
}
