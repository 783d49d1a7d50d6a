/* Copying and adding the blocks of a box. */
#include "movers.h"

#include "words.h"

#define MOST_PREFETCHED 32768 /* bytes of one block; more would push it out of the first cache */

/* One of the two places of a block. */
typedef struct {
    char *first;
    i64 pitch, step;
} Strided;

INLINE Strided in_box(const BoxBlock *block)
{
    return (Strided){block->in_box, block->box_pitch, block->box_step};
}

INLINE Strided in_array(const BoxBlock *block)
{
    return (Strided){block->in_array, block->pitch, block->step};
}

#define EACH_ROW(statement)              \
    for (i64 row = 0; row < rows; row++) \
    statement

#define EACH_CELL(statement)             \
    for (i64 row = 0; row < rows; row++) \
        for (i64 i = 0; i < count; i++)  \
    statement

#define ROW_OF(place) ((place).first + row * (place).pitch)
#define CELL_OF(place) (ROW_OF(place) + i * (place).step)

INLINE void copy_block(const BoxBlock *block, Strided to, Strided from)
{
    const i64 rows = block->rows;
    const i64 count = block->count;
    const i64 cell = block->cell_bytes;
    if (to.step == cell && from.step == cell) {
        const i64 bytes = count * cell;
        COPY_IN(EACH_ROW, ROW_OF(to), ROW_OF(from), bytes);
    } else if (to.step == cell && is_word(cell)) {
        WITH_WORD(cell, EACH_ROW(gather_words(ROW_OF(to), ROW_OF(from), count, from.step, WORD)));
    } else {
        COPY_IN(EACH_CELL, CELL_OF(to), CELL_OF(from), cell);
    }
}

INLINE void fill_block(const BoxBlock *block, const Fills *fills)
{
    const i64 rows = block->rows;
    const i64 count = block->count;
    const Strided to = in_box(block);
    if (to.step == block->cell_bytes)
        EACH_ROW(write_fill(ROW_OF(to), fills, block->slot, count * block->cell_bytes));
    else
        EACH_CELL(write_fill(CELL_OF(to), fills, block->slot, block->cell_bytes));
}

INLINE bool has_short_rows(const BoxBlock *block)
{
    const i64 cell = block->cell_bytes;
    const i64 bytes = block->count * cell;
    return block->step == cell && block->box_step == cell && bytes <= SHORT_COPY &&
           bytes * block->rows <= MOST_PREFETCHED;
}

/* A processor cannot foresee where the next box lies, and would wait for each of its short rows. */
INLINE void take_short_rows(const BoxBlock *block)
{
    const i64 rows = block->rows;
    const i64 bytes = block->count * block->cell_bytes;
    const i64 ahead = block->to_next_box;
    const Strided to = in_box(block);
    const Strided from = in_array(block);
#define EACH_ROW_WITH_THE_NEXT(statement)                \
    for (i64 row = 0; row < rows; row++) {               \
        for (i64 at = 0; at < bytes; at += CACHE_LINE)   \
            prefetch(ROW_OF(from) + at, ahead);          \
        prefetch(ROW_OF(from) + bytes - 1, ahead);       \
        statement;                                       \
    }
    COPY_IN(EACH_ROW_WITH_THE_NEXT, ROW_OF(to), ROW_OF(from), bytes);
}

VECTORISED void take_in_vectors(const BoxBlock *block, const Fills *fills)
{
    if (block->slot != NO_SLOT)
        fill_block(block, fills);
    else if (has_short_rows(block))
        take_short_rows(block);
    else
        copy_block(block, in_box(block), in_array(block));
}

VECTORISED void put_in_vectors(const BoxBlock *block)
{
    copy_block(block, in_array(block), in_box(block));
}

void take_block(const BoxBlock *block, const void *context) { take_in_vectors(block, context); }

void put_block(const BoxBlock *block, const void *context)
{
    if (block->slot == NO_SLOT)
        put_in_vectors(block);
}

/* Define `name` as the mover that adds numbers of one type. An array need not be aligned. */
#define DEFINE_ADDER(name, Number)                                                       \
    INLINE void name##_run(char *__restrict to, const char *__restrict from, i64 bytes)  \
    {                                                                                    \
        for (i64 at = 0; at < bytes; at += sizeof(Number)) {                             \
            Number sum, term;                                                            \
            memcpy(&sum, to + at, sizeof sum);                                           \
            memcpy(&term, from + at, sizeof term);                                       \
            sum += term;                                                                 \
            memcpy(to + at, &sum, sizeof sum);                                           \
        }                                                                                \
    }                                                                                    \
    VECTORISED void name##_in_vectors(const BoxBlock *block)                             \
    {                                                                                    \
        const i64 rows = block->rows;                                                    \
        const i64 count = block->count;                                                  \
        const i64 cell = block->cell_bytes;                                              \
        const Strided to = in_array(block);                                              \
        const Strided from = in_box(block);                                              \
        if (to.step == cell && from.step == cell)                                        \
            EACH_ROW(name##_run(ROW_OF(to), ROW_OF(from), count * cell));                \
        else if (cell == sizeof(Number))                                                 \
            EACH_CELL(name##_run(CELL_OF(to), CELL_OF(from), sizeof(Number)));           \
        else                                                                             \
            EACH_CELL(name##_run(CELL_OF(to), CELL_OF(from), cell));                     \
    }                                                                                    \
    static void name(const BoxBlock *block, const void *context)                         \
    {                                                                                    \
        if (block->slot == NO_SLOT)                                                      \
            name##_in_vectors(block);                                                    \
    }

DEFINE_ADDER(add_floats, float)
DEFINE_ADDER(add_doubles, double)
/* Unsigned sums have the bits of signed ones that wrap. */
DEFINE_ADDER(add_8_bits, uint8_t)
DEFINE_ADDER(add_16_bits, uint16_t)
DEFINE_ADDER(add_32_bits, uint32_t)
DEFINE_ADDER(add_64_bits, uint64_t)

BlockMover *block_adder(const Request *request)
{
    const i64 itemsize = request->itemsize;
    if (request->float_bytes == sizeof(float) && itemsize % sizeof(float) == 0)
        return add_floats;
    if (request->float_bytes == sizeof(double) && itemsize % sizeof(double) == 0)
        return add_doubles;
    if (request->format != SIGNED && request->format != UNSIGNED)
        return NULL;
    switch (itemsize) {
    case 1:
        return add_8_bits;
    case 2:
        return add_16_bits;
    case 4:
        return add_32_bits;
    case 8:
        return add_64_bits;
    default:
        return NULL;
    }
}
