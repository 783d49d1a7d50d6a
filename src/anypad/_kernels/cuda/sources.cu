// Where each cell of a padded array comes from. pad.cu and filter.cu follow this text.
//
// indices.cu comes before it, and sources.py and launch.py define, all as numbers:
//   RANK     levels, outermost first       WORD    bytes that always move together: 1 to 16
//   BIG      64-bit indices                PADDED  a bit for each level that has a border
//   FILLS    how many fills there are      WIDE    a bit for each level with a border of many runs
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
    const Count highest = own.slot > outer.slot ? own.slot : outer.slot;
    return Source{outer.offset + own.offset, FILLS ? highest : 0};
}

__device__ __forceinline__ uint4 fill(const Plan &plan, Count slot)
{
    const Count *parts = plan.fills + (FILLS == 1 ? 1 : slot) * (16 / sizeof(Count));
    uint4 result;
#if BIG
    result.x = (u32)parts[0];
    result.y = parts[0] >> 32;
    result.z = (u32)parts[1];
    result.w = parts[1] >> 32;
#else
    result.x = parts[0];
    result.y = parts[1];
    result.z = parts[2];
    result.w = parts[3];
#endif
    return result;
}
