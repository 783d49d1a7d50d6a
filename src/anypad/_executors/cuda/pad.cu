// Padding in one launch. Each thread writes 16 aligned bytes of a dense output.
//
// launch.py puts indices.cu before the text, and defines, all as numbers:
//   RANK     levels, outermost first       WORD    bytes that always move together: 1 to 16
//   BIG      64-bit indices                PADDED  a bit for each level that has a border
//   WIDE     a bit for each level whose borders are more than one run
//   GROUPED  a cell is several words       FILLS   how many fill values there are
//   BLOCKS   rows are long and contiguous, so most threads can copy their 16 bytes as a block
//
// Words are unsigned: float moves would flush denormals.

#if WORD == 1
typedef unsigned char Word;
#elif WORD == 2
typedef unsigned short Word;
#elif WORD == 4
typedef u32 Word;
#elif WORD == 8
typedef u64 Word;
#else
typedef uint4 Word;
#endif

#define WORDS (16 / WORD)
#define LAST (RANK - 1)

// Cell i of a border reads word `base + i * step`. If the level is WIDE, i is first replaced by
// (i + phase) % period, and from `turn` on it reads `back - i * step`.
struct Border {
    Count base, step, slot, phase, turn, back;
    Divisor period;
};

struct Level {
    Divisor length;
    Count start, stop;  // of the interior, whose cell i reads word `base + i * step`
    Count base, step;
    Border before, after;
};

struct Plan {
    Count words;      // in the output
    Count low, high;  // the words that belong to the input
    Divisor row, cell;
    Level level[RANK];
    Count fills[(FILLS + 1) * 16 / sizeof(Count)];  // 16 bytes for each slot; slot 0 is no fill
};

static_assert(sizeof(Plan) == PLAN_BYTES, "the launcher packs another layout");

union Chunk {
    uint4 whole;
    Word word[WORDS];
};

// Where a cell comes from: a word of the input, unless it has a slot. The highest slot wins.
struct Source {
    Count offset, slot;
};

__device__ __forceinline__ long long as_signed(Count offset)
{
    return BIG ? (long long)offset : (long long)(int)offset;
}

__device__ __forceinline__ Source in_border(const Border &b, Count i, bool wide)
{
    if (wide) {
        i += b.phase;
        i -= quotient(i, b.period) * b.period.value;
        if (i >= b.turn)
            return Source{b.back - i * b.step, b.slot};
    }
    return Source{b.base + i * b.step, b.slot};
}

__device__ __forceinline__ Source locate(const Plan &plan, int k, Count i, Source outer)
{
    const Level &level = plan.level[k];
    Source own = {level.base + i * level.step, 0};
    if (((u64)PADDED >> k) & 1) {
        if (i < level.start)
            own = in_border(level.before, i, ((u64)WIDE >> k) & 1);
        if (i >= level.stop)
            own = in_border(level.after, i - level.stop, ((u64)WIDE >> k) & 1);
    }
    return Source{outer.offset + own.offset, !FILLS ? 0 : own.slot > outer.slot ? own.slot : outer.slot};
}

__device__ __forceinline__ Source locate_row(const Plan &plan, Count row)
{
    Source source = {0, 0};
#pragma unroll
    for (int k = LAST - 1; k >= 0; k--) {
        Count rest = k ? quotient(row, plan.level[k].length) : 0;
        source = locate(plan, k, row - rest * plan.level[k].length.value, source);
        row = rest;
    }
    return source;
}

// 16 bytes from any address, as one or two aligned loads. False if those would leave the input.
__device__ __forceinline__ bool load_block(const Plan &plan, const Word *input, Count offset,
                                           uint4 &result)
{
    const Word *at = input + as_signed(offset);
    u32 skew = (u32)(u64)at & 15;
    if (skew == 0) {
        result = *(const uint4 *)at;
        return true;
    }
    if (offset - plan.low < WORDS || plan.high - offset < 2 * WORDS)
        return false;
    const uint4 *aligned = (const uint4 *)((const char *)at - skew);
    uint4 a = aligned[0], b = aligned[1];
    if (skew & 8) {
        a.x = a.z, a.y = a.w, a.z = b.x, a.w = b.y;
        b.x = b.z, b.y = b.w;
    }
    if (WORD < 8 && (skew & 4)) {
        a.x = a.y, a.y = a.z, a.z = a.w, a.w = b.x;
        b.x = b.y;
    }
    if (WORD < 4) {
        u32 bits = (skew & 3) * 8;
        a.x = __funnelshift_r(a.x, a.y, bits), a.y = __funnelshift_r(a.y, a.z, bits);
        a.z = __funnelshift_r(a.z, a.w, bits), a.w = __funnelshift_r(a.w, b.x, bits);
    }
    result = a;
    return true;
}

__device__ __forceinline__ uint4 fill(const Plan &plan, Count slot)
{
    const Count *parts = plan.fills + (FILLS == 1 ? 1 : slot) * (16 / sizeof(Count));
    uint4 result;
#if BIG
    result.x = (u32)parts[0], result.y = parts[0] >> 32;
    result.z = (u32)parts[1], result.w = parts[1] >> 32;
#else
    result.x = parts[0], result.y = parts[1], result.z = parts[2], result.w = parts[3];
#endif
    return result;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    anypad(Word *__restrict__ output, const Word *__restrict__ input, const Plan plan)
{
    const Count first = ((Count)blockIdx.x * THREADS + threadIdx.x) * WORDS;
    if (first >= plan.words)
        return;
    const Level &last = plan.level[LAST];
    Count row = RANK > 1 ? quotient(first, plan.row) : 0;
    Count column = first - row * plan.row.value;
    Source outer = locate_row(plan, row);
    Chunk chunk;

    if (BLOCKS && column >= last.start * plan.cell.value &&
        column + WORDS <= last.stop * plan.cell.value) {
        if (FILLS && outer.slot) {
            *(uint4 *)(output + first) = fill(plan, outer.slot);
            return;
        }
        if (load_block(plan, input, outer.offset + last.base + column, chunk.whole)) {
            *(uint4 *)(output + first) = chunk.whole;
            return;
        }
    }

    // Word by word. Words past the end repeat the last row, and are not stored.
    Count slots[WORDS];
#pragma unroll
    for (int w = 0; w < WORDS; w++, column++) {
        if (w && column == plan.row.value) {
            column = 0;
            if (first + w < plan.words)
                outer = locate_row(plan, ++row);
        }
        Count cell = GROUPED ? quotient(column, plan.cell) : column;
        Source source = locate(plan, LAST, cell, outer);
        if (GROUPED)
            source.offset += column - cell * plan.cell.value;
        // A filled cell has a valid offset too. Loading it anyway keeps all loads in flight together.
        chunk.word[w] = input[as_signed(source.offset)];
        slots[w] = source.slot;
    }
#pragma unroll
    for (int w = 0; w < WORDS; w++) {
        if (FILLS && slots[w]) {
            Chunk filled;
            filled.whole = fill(plan, slots[w]);
            chunk.word[w] = filled.word[w];
        }
    }
    if (plan.words - first >= WORDS) {
        *(uint4 *)(output + first) = chunk.whole;
        return;
    }
#pragma unroll
    for (int w = 0; w < WORDS; w++)
        if (first + w < plan.words)
            output[first + w] = chunk.word[w];
}
