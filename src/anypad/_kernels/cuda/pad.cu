// Padding in one launch. Each thread writes 16 aligned bytes of a dense output.
//
// sources.cu comes before this text, and pad.py also defines:
//   GROUPED  a cell is several words
//   BLOCKS   rows are long and contiguous, so most threads can copy their 16 bytes as a block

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
    // Shift the two loads down by the skew: by 8 bytes, then by 4, and then by the rest.
    uint4 a = aligned[0];
    uint4 b = aligned[1];
    if (skew & 8) {
        a.x = a.z;
        a.y = a.w;
        a.z = b.x;
        a.w = b.y;
        b.x = b.z;
        b.y = b.w;
    }
    if (WORD < 8 && (skew & 4)) {
        a.x = a.y;
        a.y = a.z;
        a.z = a.w;
        a.w = b.x;
        b.x = b.y;
    }
    if (WORD < 4) {
        u32 bits = (skew & 3) * 8;
        a.x = __funnelshift_r(a.x, a.y, bits);
        a.y = __funnelshift_r(a.y, a.z, bits);
        a.z = __funnelshift_r(a.z, a.w, bits);
        a.w = __funnelshift_r(a.w, b.x, bits);
    }
    result = a;
    return true;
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
    for (int w = 0; w < WORDS; w++) {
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
        column++;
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
