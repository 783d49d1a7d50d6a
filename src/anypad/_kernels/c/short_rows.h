/* Writing planes of short rows, in the order of their addresses and with no decision for a row.
 *
 * The two ends of a row are shuffles, whose tables come from the cycles. Between them is a copy.
 */
#ifndef ANYPAD_SHORT_ROWS_H
#define ANYPAD_SHORT_ROWS_H

#include "plan.h"
#include "shuffle.h"

#define MOST_END_PIECES 4 /* at one end of a row */
#define MOST_BANDS 7      /* The interior and three runs on each side. */

/* Rows that follow each other in the output, and lie a fixed step apart in the input. */
typedef struct {
    i64 to;
    i64 bytes; /* of them all, in the output */
    i64 from;
    i64 step;
    i64 slot; /* of the fill that the rows are made of, or NO_SLOT */
} Band;

typedef struct {
    const Fills *fills;
    i64 row_bytes;
    int end_pieces; /* at each end */
    Shuffle ends[SIDES][MOST_END_PIECES];
    i64 body_to; /* The body is the plain copy between the ends. */
    i64 body_from;
    i64 body_bytes;
    int band_count;
    Band bands[MOST_BANDS];
} ShortRows;

/* Compile the last two levels of a plan. Returns false if they are not a plane of short rows. */
bool compile_short_rows(ShortRows *rows, const Plan *plan);

/* Planes that lie `pitch` apart in the output, and `step` apart in the input. */
typedef struct {
    char *to;
    i64 pitch;
    const char *from;
    i64 step;
    i64 count;
} Planes;

void write_short_rows(const ShortRows *rows, const Planes *planes);

#endif
