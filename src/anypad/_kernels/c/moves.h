/* The few moves that write one innermost row of a plan, and making them for a list of rows. */
#ifndef ANYPAD_MOVES_H
#define ANYPAD_MOVES_H

#include "row_list.h"
#include "words.h"

typedef enum {
    COPY,   /* bytes of the input's row */
    STREAM, /* the same, around the cache */
    TURN,   /* a short run of words that goes backwards or nowhere */
    GATHER, /* any other run of cells */
    FILL,   /* bytes of a fill's pattern */
    REPEAT, /* what earlier moves wrote, until a border is full */
} MoveKind;

typedef struct {
    MoveKind kind;
    i64 to; /* an offset in the padded row */
    i64 bytes;
    i64 from;  /* in the input's row; for FILL, in the fills; for REPEAT, the bytes done */
    i64 count; /* of cells, for TURN and GATHER */
    i64 step;  /* between those cells */
} Move;

/* One period of a cycle has at most three runs of FEW moves each, and one more move repeats it. */
#define MOST_MOVES (PARTS * (3 * FEW + 1))

typedef struct {
    const Plan *plan;
    Move move[MOST_MOVES];
    int count;
} Moves;

/* Compile a plan's last level. */
void compile_moves(Moves *moves, const Plan *plan);

/* Write the rows of a list, which must not be empty. */
void make_moves(const Moves *moves, const RowList *rows);

#endif
