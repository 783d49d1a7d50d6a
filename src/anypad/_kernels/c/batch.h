/* Making a batch: each item is padded or cropped straight into its own place. */
#ifndef ANYPAD_BATCH_H
#define ANYPAD_BATCH_H

#include "fit.h"
#include "job.h"

/* Where one item lies. */
typedef struct {
    char *first;
    struct {
        i64 size;
        i64 stride;
    } axis[];
} ItemRecord;

typedef struct {
    Job *job; /* that is run for each item */
    i64 count;
    const Fit *fit;
    char *records;          /* an ItemRecord for each item */
    Array place;            /* of the first item */
    i64 pitch;              /* from one place to the next */
    char *mask;             /* or NULL */
    i64 mask_bytes;         /* of one item */
    bool has_one_fill;      /* Every border is one number, and a place is dense in C order. */
    Team item_team;         /* that shares one item */
    volatile bool troubled; /* Python must do the work again. */
} Batch;

/* Find the items' places in the whole batch, which may have any strides that nest. Returns false if
 * it has no such places. */
bool find_places(Batch *batch, const Array *whole);

/* Check each item, and choose between one pass and borders that are written in place. */
bool check_items(Batch *batch, const Array *whole);

/* Write every item and its mask. Returns false if Python must do the work again. */
bool write_batch(Batch *batch, Team team);

INLINE size_t record_bytes(i64 rank)
{
    return sizeof(ItemRecord) + rank * sizeof(((ItemRecord *)NULL)->axis[0]);
}

INLINE ItemRecord *record_of(const Batch *batch, i64 index)
{
    return (ItemRecord *)(batch->records + index * record_bytes(batch->job->request->rank));
}

#endif
