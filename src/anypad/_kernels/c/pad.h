/* Padding in one pass over the output.
 *
 * The outer levels are walked to list rows. The last level is compiled to a few moves, and each
 * move is made for a cache-sized batch of rows at a time, so that short rows pay for no decisions.
 */
#ifndef ANYPAD_PAD_H
#define ANYPAD_PAD_H

#include "bytes.h"
#include "stream.h"

#define BATCH 64
#define BATCH_BYTES 4096
#define FEW 4 /* a run of this many cells is moved cell by cell */

static const int INTERIOR_FIRST[3] = {1, 0, 2}; /* so that borders find their cells in cache */

typedef struct {
    enum { COPY, STREAM, TURN, GATHER, FILL, REPEAT } kind;
    i64 to, bytes;
    i64 from;        /* in the input row; for FILL, in the fills; for REPEAT, the bytes done */
    i64 count, step; /* TURN and GATHER */
} Move;

typedef struct {
    const Plan *plan;
    const char *input;
    Move moves[3 * (4 * FEW + 1)];
    int move_count;
    int framed; /* the row is one cell, one block and one cell, as before a 3x3 convolution */
    int rows, batch;
    char *to[BATCH];
    const char *from[BATCH];
    i64 flat[MAX_RANK]; /* from this slot up, a level and those inside it are one plain fill */
} Padder;

static void add_move(Padder *p, Move move) { p->moves[p->move_count++] = move; }

static void compile_stretch(Padder *p, const Stretch *s, i64 to, i64 stride)
{
    i64 cell = p->plan->cell, total = s->length * cell, done = 0;
    if (s->slot >= 0) {
        done = smaller(total, p->plan->fill_bytes);
        add_move(p, (Move){FILL, to, done, s->slot * p->plan->fill_bytes, 0, 0});
    } else {
        i64 period = s->forward + s->backward, phase = s->phase;
        i64 left = smaller(s->length, period == 1 ? 32 : period);
        while (left) {
            Run run = next_run(s, &phase, left);
            i64 from = run.start * stride, step = run.step * stride, bytes = run.length * cell;
            int streams = p->plan->streams && bytes >= STREAMED_ROW;
            if (step == cell)
                add_move(p, (Move){streams && s->length <= period ? STREAM : COPY, to + done, bytes, from, 0, 0});
            else if (can_turn(run.length, step, cell))
                add_move(p, (Move){TURN, to + done, bytes, from, run.length, step});
            else if (run.length > FEW)
                add_move(p, (Move){GATHER, to + done, bytes, from, run.length, step});
            else
                for (i64 i = 0; i < run.length; i++)
                    add_move(p, (Move){COPY, to + done + i * cell, cell, from + i * step, 0, 0});
            done += bytes;
            left -= run.length;
        }
    }
    if (done < total)
        add_move(p, (Move){REPEAT, to, total, done, 0, 0});
}

static int is_one_word(const Move *m, i64 cell)
{
    return (m->kind == COPY || m->kind == FILL) && m->bytes == cell && is_word(cell);
}

static void start_padder(Padder *p, const Plan *plan, const char *input)
{
    int last = (int)plan->rank - 1;
    p->plan = plan;
    p->input = input;
    p->move_count = p->rows = 0;
    const Stretch *part = plan->level[last].part;
    const i64 starts[3] = {0, part[0].length, part[0].length + part[1].length};
    for (int n = 0; n < 3; n++) {
        /* Cells of several cache lines go in address order, which the prefetcher can follow. */
        const int k = plan->cell >= 256 && !plan->streams ? n : INTERIOR_FIRST[n];
        if (part[k].length)
            compile_stretch(p, part + k, starts[k] * plan->cell, plan->level[last].stride);
    }
    const Move *m = p->moves;
    p->framed = p->move_count == 3 && m[0].kind == COPY && m[0].to == plan->cell &&
                is_one_word(m + 1, plan->cell) && m[1].to == 0 &&
                is_one_word(m + 2, plan->cell) && m[1].kind == m[2].kind;
    p->batch = (int)smaller(BATCH, BATCH_BYTES / (plan->length[last] * plan->cell) + 1);
    for (int index = last; index >= 0; index--) {
        i64 slot = 0;
        if (index < last) {
            int dense = plan->pitch[index] == plan->length[index + 1] * plan->pitch[index + 1];
            slot = dense ? p->flat[index + 1] : LIMIT;
        }
        for (int k = 0; k < 3; k++)
            slot = larger(slot, plan->level[index].part[k].slot);
        p->flat[index] = slot;
    }
}

INLINE void framed_rows(const Padder *p, int cell, int fills)
{
    const i64 first = p->moves[1].from, last = p->moves[2].from;
    const i64 start = p->moves[0].from, n = p->moves[0].bytes;
    const char *const pattern = p->plan->fills;
    const int rows = p->rows;
#define FRAMED(statement)                                               \
    for (int r = 0; r < rows; r++) {                                    \
        char *to = p->to[r];                                            \
        const char *from = p->from[r], *ends = fills ? pattern : from;  \
        memcpy(to, ends + first, cell);                                 \
        statement;                                                      \
        memcpy(to + cell + n, ends + last, cell);                       \
    }
    BY_LENGTH(FRAMED, to + cell, from + start, n);
}

INLINE void move_rows(const Padder *p, const Move m)
{
    const int rows = p->rows;
    const char *const fills = p->plan->fills;
#define EACH_ROW(statement) { for (i64 r = 0; r < rows; r++) statement; }
    const i64 cell = p->plan->cell;
    if (m.kind == COPY)
        BY_LENGTH(EACH_ROW, p->to[r] + m.to, p->from[r] + m.from, m.bytes);
    else if (m.kind == STREAM)
        EACH_ROW(stream_bytes(p->to[r] + m.to, p->from[r] + m.from, m.bytes))
    else if (m.kind == FILL)
        BY_LENGTH(EACH_ROW, p->to[r] + m.to, fills + m.from, m.bytes);
    else if (m.kind == TURN)
        BY_WORD(cell, EACH_ROW(turn_cells(p->to[r] + m.to, p->from[r] + m.from, m.bytes, word,
                                          m.step)))
    else if (m.kind == GATHER)
        EACH_ROW(copy_cells(p->to[r] + m.to, p->from[r] + m.from, m.count, m.step, cell))
    else if (p->plan->streams && m.bytes >= 16 * STREAMED_ROW)
        EACH_ROW(repeat_streamed(p->to[r] + m.to, m.from, m.bytes))
    else
        EACH_ROW(repeat_bytes(p->to[r] + m.to, m.from, m.bytes))
}

VECTORISED void flush_rows(Padder *p)
{
    if (p->rows == 0)
        return;
    if (!p->framed)
        for (int k = 0; k < p->move_count; k++)
            move_rows(p, p->moves[k]);
    else if (p->moves[1].kind == FILL)
        BY_WORD(p->plan->cell, framed_rows(p, word, 1);)
    else
        BY_WORD(p->plan->cell, framed_rows(p, word, 0);)
    p->rows = 0;
}

/* Write `count` cells of a level, and all inside them, that lie in some axis's fill. */
static void paint(const Padder *p, int index, i64 count, char *to, i64 slot)
{
    const Plan *plan = p->plan;
    i64 pitch = plan->pitch[index];
    if (index == plan->rank - 1 ||
        (slot >= p->flat[index + 1] && pitch == plan->length[index + 1] * plan->pitch[index + 1])) {
        i64 done = smaller(count * pitch, plan->fill_bytes);
        copy_bytes(to, plan->fills + slot * plan->fill_bytes, done);
        repeat_bytes(to, done, count * pitch);
        return;
    }
    for (i64 i = 0; i < count; i++) {
        char *at = to + i * pitch;
        for (int k = 0; k < 3; k++) {
            const Stretch *s = &plan->level[index + 1].part[k];
            if (s->length)
                paint(p, index + 1, s->length, at, larger(slot, s->slot));
            at += s->length * plan->pitch[index + 1];
        }
    }
}

INLINE void list_rows(Padder *p, char *to, i64 pitch, const char *from, i64 step, i64 count)
{
    for (i64 done = 0; done < count;) {
        const int rows = p->rows, n = (int)smaller(count - done, p->batch - rows);
        for (int r = 0; r < n; r++, done++) {
            p->to[rows + r] = to + done * pitch;
            p->from[rows + r] = from + done * step;
        }
        p->rows = rows + n;
        if (p->rows == p->batch)
            flush_rows(p);
    }
}

static void walk(Padder *p, int index, char *to, i64 from)
{
    const Level *level = &p->plan->level[index];
    const i64 pitch = p->plan->pitch[index], stride = level->stride;
    const int of_rows = index == p->plan->rank - 2;
    for (int k = 0; k < 3; k++) {
        const Stretch *s = &level->part[k];
        if (s->slot >= 0 && s->length) {
            flush_rows(p); /* writing in address order keeps the prefetcher on track */
            paint(p, index, s->length, to, s->slot);
            to += s->length * pitch;
            continue;
        }
        for (i64 left = s->length, phase = s->phase; left;) {
            Run run = next_run(s, &phase, left);
            i64 start = from + run.start * stride, step = run.step * stride;
            if (of_rows)
                list_rows(p, to, pitch, p->input + start, step, run.length);
            else
                for (i64 i = 0; i < run.length; i++)
                    walk(p, index + 1, to + i * pitch, start + i * step);
            to += run.length * pitch;
            left -= run.length;
        }
    }
}

static void pad(const Plan *plan, char *padded, char *input)
{
    Padder p;
    start_padder(&p, plan, input);
    if (plan->rank == 1)
        list_rows(&p, padded, 0, input, 0, 1);
    else
        walk(&p, 0, padded, 0);
    flush_rows(&p);
    if (plan->streams)
        finish_streaming();
}

#endif
