/* A list of a plan's innermost rows, which are all treated alike and stay in cache together. */
#ifndef ANYPAD_ROW_LIST_H
#define ANYPAD_ROW_LIST_H

#include "plan.h"

#define MOST_ROWS 64
#define LISTED_BYTES 4096 /* of the padded array */

typedef struct {
    int count;
    char *to[MOST_ROWS];
    const char *from[MOST_ROWS];
} RowList;

/* A loop for COPY_IN, over the first `row_count` rows. */
#define EACH_ROW(statement)                   \
    for (i64 row = 0; row < row_count; row++) \
        statement

/* In this order, borders find the cells that they copy in cache. */
static const int INTERIOR_FIRST[PARTS] = {INTERIOR, LEADING, TRAILING};

/* How many of a plan's rows make a full list. */
INLINE int full_list(const Plan *plan)
{
    const i64 row_bytes = plan->length[plan->rank - 1] * plan->cell;
    return (int)smaller(MOST_ROWS, LISTED_BYTES / row_bytes + 1);
}

/* The cell of the padded array at which each stretch of a level starts. */
INLINE void find_starts(const Level *level, i64 *starts)
{
    starts[LEADING] = 0;
    starts[INTERIOR] = level->part[LEADING].length;
    starts[TRAILING] = level->part[LEADING].length + level->part[INTERIOR].length;
}

#endif
