/* Compiling a plan's last level to a few moves, and making each for a whole list of rows. */
#include "moves.h"

#include "bytes.h"
#include "stream.h"

#define EDGE_CELLS 32 /* of a border that repeats one cell are gathered, and the rest repeat them */
/* Cells of this many bytes, which is several cache lines, are written in the order of their
 * addresses, which the prefetcher can follow. */
#define WIDE_CELL 256

static void add_move(Moves *moves, Move move)
{
    moves->move[moves->count] = move;
    moves->count++;
}

static void compile_run(Moves *moves, Run run, i64 to, i64 stride, bool may_stream)
{
    const i64 cell = moves->plan->cell;
    const i64 from = run.start * stride;
    const i64 step = run.step * stride;
    Move move = {
        .to = to, .bytes = run.length * cell, .from = from, .count = run.length, .step = step};
    if (step == cell) {
        move.kind = may_stream && move.bytes >= SHORTEST_STREAM ? STREAM : COPY;
    } else if (can_turn(run.length, step, cell)) {
        move.kind = TURN;
    } else if (run.length > FEW) {
        move.kind = GATHER;
    } else {
        for (i64 i = 0; i < run.length; i++) {
            const Move one_cell = {
                .kind = COPY, .to = to + i * cell, .bytes = cell, .from = from + i * step};
            add_move(moves, one_cell);
        }
        return;
    }
    add_move(moves, move);
}

static void compile_stretch(Moves *moves, const Stretch *stretch, i64 to, i64 stride)
{
    const Plan *plan = moves->plan;
    const i64 total = stretch->length * plan->cell;
    i64 done = 0;
    if (is_fill(stretch)) {
        done = smaller(total, plan->fills.bytes);
        const i64 pattern = stretch->slot * plan->fills.bytes;
        add_move(moves, (Move){.kind = FILL, .to = to, .bytes = done, .from = pattern});
    } else {
        const i64 period = period_of(stretch);
        /* Cells that are repeated are read again, so they must stay in cache. */
        const bool may_stream = plan->streams && stretch->length <= period;
        i64 phase = stretch->phase;
        i64 left = smaller(stretch->length, period == 1 ? EDGE_CELLS : period);
        while (left > 0) {
            const Run run = next_run(stretch, &phase, left);
            compile_run(moves, run, to + done, stride, may_stream);
            done += run.length * plan->cell;
            left -= run.length;
        }
    }
    if (done < total)
        add_move(moves, (Move){.kind = REPEAT, .to = to, .bytes = total, .from = done});
}

void compile_moves(Moves *moves, const Plan *plan)
{
    const Level *level = &plan->level[plan->rank - 1];
    const bool by_address = plan->cell >= WIDE_CELL && !plan->streams;
    i64 starts[PARTS];
    find_starts(level, starts);
    moves->plan = plan;
    moves->count = 0;
    for (int turn = 0; turn < PARTS; turn++) {
        const int k = by_address ? turn : INTERIOR_FIRST[turn];
        if (level->part[k].length > 0)
            compile_stretch(moves, &level->part[k], starts[k] * plan->cell, level->stride);
    }
}

/* A loop for COPY_IN, over the cells of one run. */
#define EACH_CELL(statement)        \
    for (i64 i = 0; i < count; i++) \
        statement

VECTORISED void gather_cells(char *__restrict to, const char *__restrict from, i64 count, i64 step,
                             i64 cell)
{
    if (is_word(cell)) {
        WITH_WORD(cell, gather_words(to, from, count, step, WORD));
    } else {
        COPY_IN(EACH_CELL, to + i * cell, from + i * step, cell);
    }
}

INLINE void move_rows(const Plan *plan, const RowList *rows, const Move move)
{
    const int row_count = rows->count;
    char *const *to = rows->to;
    const char *const *from = rows->from;
    const char *const patterns = plan->fills.patterns;
    const i64 cell = plan->cell;
    if (move.kind == COPY) {
        COPY_IN(EACH_ROW, to[row] + move.to, from[row] + move.from, move.bytes);
    } else if (move.kind == STREAM) {
        EACH_ROW(stream_bytes(to[row] + move.to, from[row] + move.from, move.bytes));
    } else if (move.kind == FILL) {
        COPY_IN(EACH_ROW, to[row] + move.to, patterns + move.from, move.bytes);
    } else if (move.kind == TURN) {
        WITH_WORD(cell, EACH_ROW(turn_words(to[row] + move.to, from[row] + move.from, move.bytes,
                                            move.step, WORD)));
    } else if (move.kind == GATHER) {
        EACH_ROW(
            gather_cells(to[row] + move.to, from[row] + move.from, move.count, move.step, cell));
    } else if (plan->streams && move.bytes >= SHORTEST_STREAMED_REPEAT) {
        EACH_ROW(repeat_streamed(to[row] + move.to, move.from, move.bytes));
    } else {
        EACH_ROW(repeat_bytes(to[row] + move.to, move.from, move.bytes));
    }
}

VECTORISED void write_listed_rows(const Moves *moves, const RowList *rows)
{
    for (int k = 0; k < moves->count; k++)
        move_rows(moves->plan, rows, moves->move[k]);
}

void make_moves(const Moves *moves, const RowList *rows) { write_listed_rows(moves, rows); }
