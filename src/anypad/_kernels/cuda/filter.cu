// Filtering with the borders built in. Each thread makes a few cells of a dense result, and reads
// through the index map only for those near a border. The cache serves the taps that overlap.
//
// sources.cu comes before this text, with a float as its word, and filter.py also defines:
//   TAPS   four bits for each level: its number of taps, or 0 if the loop is not to be unrolled
//   OWN    a bit for the level whose cells each have weights and a bias of their own
//   CELLS  how many one thread makes

#if WORD == 4
typedef float Real;
#else
typedef double Real;
#endif

struct Address {
    u32 low, high;
};

struct Taps {
    Divisor length;  // of the result
    Count count, dilation, weight_step;
};

struct Filtering {
    Address weights, bias;  // The bias may be null.
    Count cells, bias_step;
    Taps taps[RANK];
    Plan padded;
};

static_assert(sizeof(Filtering) == FILTER_BYTES + PLAN_BYTES, "the launcher packs another layout");

__device__ __forceinline__ const Real *reals_at(const Address &address)
{
    return (const Real *)((u64)address.high << 32 | address.low);
}

// One result cell, as far as the outer levels have decided it.
struct Reading {
    const Real *input, *weights;
    Source source;
};

// Add the taps of level K and of those within it. INSIDE says that none of them reads a border.
template <int K, bool INSIDE>
struct Sum {
    static __device__ __forceinline__ Real of(const Filtering &f, const Count *index, Reading at,
                                              Real sum)
    {
        const Taps &taps = f.taps[K];
        const Level &level = f.padded.level[K];
        const Count known = ((u64)TAPS >> 4 * K) & 15;
        const Count count = known ? known : taps.count;
#pragma unroll
        for (Count t = 0; t < count; t++) {
            const Count i = index[K] + t * taps.dilation;
            const Source inside = {at.source.offset + level.base + i * level.step, 0};
            const Reading next = {at.input, at.weights + as_signed(t * taps.weight_step),
                                  INSIDE ? inside : locate(f.padded, K, i, at.source)};
            sum = Sum<K + 1, INSIDE>::of(f, index, next, sum);
        }
        return sum;
    }
};

template <bool INSIDE>
struct Sum<RANK, INSIDE> {
    static __device__ __forceinline__ Real of(const Filtering &f, const Count *, Reading at,
                                              Real sum)
    {
        union {
            uint4 whole;
            Real first;
        } cell;
        cell.first = at.input[as_signed(at.source.offset)];  // A filled cell has an offset too.
        if (FILLS && at.source.slot)
            cell.whole = fill(f.padded, at.source.slot);
        return sum + *at.weights * cell.first;
    }
};

__device__ __forceinline__ Real filtered(const Filtering &f, const Real *input, Count cell)
{
    Reading at = {input, reals_at(f.weights), {0, 0}};
    const Real *bias = reals_at(f.bias);
    Count index[RANK];
    Count channel = 0;
    bool inside = true;
#pragma unroll
    for (int k = LAST; k >= 0; k--) {
        const Taps &taps = f.taps[k];
        const Count rest = k ? quotient(cell, taps.length) : 0;
        const Count i = cell - rest * taps.length.value;
        index[k] = i;
        cell = rest;
        if (((u64)OWN >> k) & 1) {
            channel = i;
            at.weights += as_signed(i * taps.weight_step);
        }
        if (((u64)PADDED >> k) & 1)
            inside &= (i >= f.padded.level[k].start) &
                      (i + (taps.count - 1) * taps.dilation < f.padded.level[k].stop);
    }
    const Real first = bias ? bias[as_signed(channel * f.bias_step)] : (Real)-0.0;
    return inside ? Sum<0, true>::of(f, index, at, first) : Sum<0, false>::of(f, index, at, first);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    anypad(Real *__restrict__ result, const Real *__restrict__ input, const Filtering f)
{
#pragma unroll
    for (int c = 0; c < CELLS; c++) {
        const Count cell = ((Count)blockIdx.x * CELLS + c) * THREADS + threadIdx.x;
        if (cell < f.cells)
            result[cell] = filtered(f, input, cell);
    }
}
