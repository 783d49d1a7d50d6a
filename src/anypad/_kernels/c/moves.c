/* Compiling a plan's last level to a few moves, and making each for a whole list of rows. */
#include "moves.h"

#include "bytes.h"
#include "stream.h"

#define EDGE_CELLS 32 /* of a border that repeats one cell are gathered, and the rest repeat them */
/* Cells of this many bytes, which is several cache lines, are written in the order of their
 * addresses, which the prefetcher can follow. */
#define WIDE_CELL 256

/* The moves of a framed row, in order. */
enum { BLOCK, FIRST_WORD, LAST_WORD, FRAMED_MOVES };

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

static bool is_one_word(const Move *move, i64 cell)
{
    return (move->kind == COPY || move->kind == FILL) && move->bytes == cell && is_word(cell);
}

static bool is_framed(const Moves *moves)
{
    const Move *move = moves->move;
    const i64 cell = moves->plan->cell;
    return moves->count == FRAMED_MOVES && move[BLOCK].kind == COPY &&
           move[BLOCK].to == cell && is_one_word(&move[FIRST_WORD], cell) &&
           move[FIRST_WORD].to == 0 && is_one_word(&move[LAST_WORD], cell) &&
           move[FIRST_WORD].kind == move[LAST_WORD].kind;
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
    moves->is_framed = is_framed(moves);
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

/* A loop for COPY_IN, which writes the two words around each row's block. */
#define EACH_FRAMED_ROW(copy_block)                         \
    for (int row = 0; row < row_count; row++) {             \
        char *to = rows->to[row];                           \
        const char *from = rows->from[row];                 \
        const char *words = are_fills ? patterns : from;    \
        memcpy(to, words + first_word, word);               \
        copy_block;                                         \
        memcpy(to + word + bytes, words + last_word, word); \
    }

INLINE void write_framed_rows(const Moves *moves, const RowList *rows, int word, bool are_fills)
{
    const i64 first_word = moves->move[FIRST_WORD].from;
    const i64 last_word = moves->move[LAST_WORD].from;
    const i64 block = moves->move[BLOCK].from;
    const i64 bytes = moves->move[BLOCK].bytes;
    const char *const patterns = moves->plan->fills.patterns;
    const int row_count = rows->count;
    COPY_IN(EACH_FRAMED_ROW, to + word, from + block, bytes);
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
    if (!moves->is_framed) {
        for (int k = 0; k < moves->count; k++)
            move_rows(moves->plan, rows, moves->move[k]);
    } else if (moves->move[FIRST_WORD].kind == FILL) {
        WITH_WORD(moves->plan->cell, write_framed_rows(moves, rows, WORD, true));
    } else {
        WITH_WORD(moves->plan->cell, write_framed_rows(moves, rows, WORD, false));
    }
}

void make_moves(const Moves *moves, const RowList *rows) { write_listed_rows(moves, rows); }
