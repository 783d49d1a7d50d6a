// The adjoint of padding in one launch. Each cell of a dense result gathers its own sum, in a
// fixed order, so there are no atomics.
//
// indices.cu comes before this text, and adjoint.py defines, all as numbers:
//   RANK   levels, outermost first         PADDED  a bit for each level that has a border
//   FLOAT  0 bfloat16, 1 half, 2 float, 3 double         CELLS   how many one thread makes

#if FLOAT >= 2
#if FLOAT == 2
typedef float Word;
#else
typedef double Word;
#endif
typedef Word Sum;
__device__ __forceinline__ Sum widened(Word word) { return word; }
__device__ __forceinline__ Word narrowed(Sum sum) { return sum; }
#else
typedef unsigned short Word;
typedef float Sum;

__device__ __forceinline__ Sum widened(Word word)
{
    Sum sum = __uint_as_float((u32)word << 16);
#if FLOAT == 1
    asm("cvt.f32.f16 %0, %1;" : "=f"(sum) : "h"(word));
#endif
    return sum;
}

__device__ __forceinline__ Word narrowed(Sum sum)
{
    u32 bits = __float_as_uint(sum);
    // bfloat16 is the upper half, rounded to nearest even. 0x7FC0 is its NaN.
    Word word = sum != sum ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#if FLOAT == 1
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(word) : "f"(sum));
#endif
    return word;
}
#endif

// Each of `cells` result cells from `low` on, called i, adds `count` from `base + i * step` on.
struct Share {
    Count low, cells, base, step, count;
};

struct Level {
    Divisor size;
    Count pitch;     // of the padded array
    Share share[3];  // the interior, and the two borders
};

struct Plan {
    Count words;  // in the result
    Level level[RANK];
};

static_assert(sizeof(Plan) == PLAN_BYTES, "the launcher packs another layout");

template <int K>
__device__ __forceinline__ Sum gather(const Plan &plan, const Word *padded, const Count *index)
{
    const Level &level = plan.level[K];
    const Count i = index[K];
    if (!(((u64)PADDED >> K) & 1))
        return gather<K + 1>(plan, padded + i * level.pitch, index);
    Sum sum = -0.0f;
#pragma unroll 1
    for (int k = 0; k < 3; k++) {
        // Each index is a constant, so that the plan is not copied to local memory.
        const Share border = k == 1 ? level.share[1] : level.share[2];
        const Share share = k == 0 ? level.share[0] : border;
#pragma unroll 1
        for (Count j = 0; i - share.low < share.cells && j < share.count; j++)
            sum += gather<K + 1>(plan, padded + (share.base + i * share.step + j) * level.pitch, index);
    }
    return sum;
}

template <>
__device__ __forceinline__ Sum gather<RANK>(const Plan &, const Word *padded, const Count *)
{
    return widened(*padded);
}

// The offset of a result cell's place in the padded array, and whether a border adds to it.
__device__ __forceinline__ Count locate(const Plan &plan, Count cell, Count *index, bool &shared)
{
    Count offset = 0;
    shared = false;
#pragma unroll
    for (int k = RANK - 1; k >= 0; k--) {
        const Level &level = plan.level[k];
        const Count rest = k ? quotient(cell, level.size) : 0;
        const Count i = cell - rest * level.size.value;
        index[k] = i;
        cell = rest;
        offset += (level.share[0].base + i) * level.pitch;
        if (((u64)PADDED >> k) & 1)
            shared |= (i - level.share[1].low < level.share[1].cells) |
                      (i - level.share[2].low < level.share[2].cells);
    }
    return offset;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    anypad(Word *__restrict__ result, const Word *__restrict__ padded, const Plan plan)
{
    const Count first = blockIdx.x * (THREADS * CELLS) + threadIdx.x;
    Count index[RANK];
    Word words[CELLS];
    bool shared[CELLS];
#pragma unroll
    for (int c = 0; c < CELLS; c++) {  // all the plain loads are in flight together
        const Count cell = first + c * THREADS;
        words[c] = padded[locate(plan, cell < plan.words ? cell : 0, index, shared[c])];
    }
#pragma unroll
    for (int c = 0; c < CELLS; c++) {
        const Count cell = first + c * THREADS;
        if (cell >= plan.words)
            return;
        if (shared[c]) {
            locate(plan, cell, index, shared[c]);
            words[c] = narrowed(gather<0>(plan, padded, index));
        }
        result[cell] = words[c];
    }
}
