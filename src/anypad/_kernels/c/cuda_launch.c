/* Writing the Plan of cuda/sources.cu, whose structs the functions here are named for. */
#include "cuda_launch.h"

#define BIG_FROM ((i64)1 << 30) /* From here on, indices take 64 bits. */
#define LONG_ROW 256            /* bytes; in shorter rows nearly every warp also meets a border */
#define NO_FILL 0
#define COUNT_BITS 32
#define HEAD_COUNTS 9   /* in a Plan, before its levels */
#define LEVEL_COUNTS 25 /* in a Level */
#define CYCLE_COUNTS 6  /* at the end of a Border, which only a wide level reads */

/* The number that the kernel knows each slot's fill by, or NO_FILL if no border has that slot. */
typedef struct {
    uint8_t of[SIDES * MAX_RANK];
    int count;
} FillNumbers;

/* A negative number wraps around, as the kernel expects. */
static void put_count(CudaLaunch *launch, i64 number)
{
    const uint32_t count = (uint32_t)number;
    memcpy(launch->argument + launch->bytes, &count, sizeof count);
    launch->bytes += sizeof count;
}

/* With these, n / value is (mulhi(n, magic) + n) >> shift. */
static void put_divisor(CudaLaunch *launch, i64 value)
{
    int shift = 0;
    while (((i64)1 << shift) < value)
        shift++;
    const i64 excess = ((i64)1 << shift) - value;
    put_count(launch, value);
    put_count(launch, (excess << COUNT_BITS) / value + 1);
    put_count(launch, shift);
}

static Run first_run(const Stretch *stretch)
{
    i64 phase = stretch->phase;
    return next_run(stretch, &phase, stretch->length);
}

/* Whether one of its borders is more than one run. */
static bool is_wide(const Level *level)
{
    const Stretch *before = &level->part[LEADING];
    const Stretch *after = &level->part[TRAILING];
    return first_run(before).length < before->length || first_run(after).length < after->length;
}

/* `step` is the words from one input cell to the next. */
static void put_border(CudaLaunch *launch, const Stretch *stretch, i64 step, bool wide,
                       const FillNumbers *fills)
{
    const i64 fill = is_fill(stretch) ? fills->of[stretch->slot] : NO_FILL;
    if (!wide) {
        const Run run = first_run(stretch);
        put_count(launch, run.start * step);
        put_count(launch, run.step * step);
        put_count(launch, fill);
        for (int k = 0; k < CYCLE_COUNTS; k++)
            put_count(launch, 0);
        return;
    }
    put_count(launch, stretch->first * step);
    put_count(launch, step);
    put_count(launch, fill);
    put_count(launch, stretch->phase);
    put_count(launch, stretch->forward);
    put_count(launch, (stretch->top + stretch->forward) * step);
    put_divisor(launch, period_of(stretch));
}

static void put_level(CudaLaunch *launch, const Plan *plan, int index, const FillNumbers *fills)
{
    const Level *level = &plan->level[index];
    const i64 step = level->stride / launch->macros[WORD_MACRO];
    const i64 start = level->part[LEADING].length;
    const Stretch *interior = &level->part[INTERIOR];
    const bool wide = is_wide(level);
    put_divisor(launch, plan->length[index]);
    put_count(launch, start);
    put_count(launch, start + interior->length);
    put_count(launch, (interior->first - start) * step);
    put_count(launch, step);
    put_border(launch, &level->part[LEADING], step, wide, fills);
    put_border(launch, &level->part[TRAILING], step, wide, fills);
    launch->macros[WIDE_MACRO] |= (i64)wide << index;
    launch->macros[PADDED_MACRO] |= (i64)(interior->length != plan->length[index]) << index;
}

static void put_fills(CudaLaunch *launch, const Fills *fills, const FillNumbers *numbers)
{
    memset(launch->argument + launch->bytes, 0, STORE_BYTES); /* for NO_FILL */
    launch->bytes += STORE_BYTES;
    for (i64 slot = 0; slot < fills->count; slot++) {
        if (numbers->of[slot] != NO_FILL) {
            memcpy(launch->argument + launch->bytes, pattern_of(fills, slot), STORE_BYTES);
            launch->bytes += STORE_BYTES;
        }
    }
}

/* The numbers rise with the slots, because where fills meet, the higher number wins. */
static void number_fills(const Plan *plan, FillNumbers *numbers)
{
    bool is_used[SIDES * MAX_RANK] = {false};
    for (int index = 0; index < plan->rank; index++)
        for (int k = 0; k < PARTS; k++)
            if (is_fill(&plan->level[index].part[k]))
                is_used[plan->level[index].part[k].slot] = true;
    numbers->count = 0;
    for (i64 slot = 0; slot < plan->fills.count; slot++) {
        numbers->count += is_used[slot];
        numbers->of[slot] = is_used[slot] ? (uint8_t)numbers->count : NO_FILL;
    }
}

/* The largest power of two, up to STORE_BYTES, that divides the address and every step. */
static i64 widest_word(const Plan *plan, const Array *unpadded)
{
    uint64_t bits = STORE_BYTES | (uint64_t)plan->cell | (uintptr_t)unpadded->first;
    for (int index = 0; index < plan->rank; index++)
        bits |= (uint64_t)plan->level[index].stride;
    return (i64)(bits & (~bits + 1));
}

static bool has_short_indices(const Plan *plan, const Array *unpadded, i64 word)
{
    i64 most = larger(plan->bytes, unpadded->high - unpadded->low) / word;
    for (int index = 0; index < plan->rank; index++)
        for (int k = 0; k < PARTS; k++)
            most = larger(most, period_of(&plan->level[index].part[k]));
    return most < BIG_FROM;
}

bool plan_cuda_launch(CudaLaunch *launch, const Plan *plan, const Array *padded,
                      const Array *unpadded, i64 itemsize)
{
    if (STORE_BYTES % itemsize != 0 || bytes_to_align(padded->first, STORE_BYTES) != 0)
        return false;
    const i64 word = widest_word(plan, unpadded);
    FillNumbers fills;
    number_fills(plan, &fills);
    const i64 counts = HEAD_COUNTS + LEVEL_COUNTS * plan->rank;
    const i64 bytes = counts * (i64)sizeof(uint32_t) + (fills.count + 1) * STORE_BYTES;
    if (bytes > MOST_ARGUMENT_BYTES || !has_short_indices(plan, unpadded, word))
        return false;

    const int last = plan->rank - 1;
    const Level *row = &plan->level[last];
    const i64 interior_bytes = row->part[INTERIOR].length * plan->cell;
    const bool has_long_rows = row->stride == plan->cell && interior_bytes >= LONG_ROW;
    i64 *macros = launch->macros;
    memset(macros, 0, sizeof launch->macros);
    macros[WORD_MACRO] = word;
    macros[FILLS_MACRO] = fills.count;
    macros[GROUPED_MACRO] = plan->cell > word;
    macros[BLOCKS_MACRO] = word < STORE_BYTES && has_long_rows;
    macros[RANK_MACRO] = plan->rank;
    macros[PLAN_BYTES_MACRO] = bytes;

    const i64 words_in_cell = plan->cell / word;
    launch->bytes = 0;
    put_count(launch, plan->bytes / word);
    put_count(launch, unpadded->low / word);
    put_count(launch, unpadded->high / word);
    put_divisor(launch, plan->length[last] * words_in_cell);
    put_divisor(launch, words_in_cell);
    for (int index = 0; index < plan->rank; index++)
        put_level(launch, plan, index, &fills);
    put_fills(launch, &plan->fills, &fills);
    return true;
}
