// Just enough of CUDA for the kernels to compile as C++, and a launch that loops over the threads.
#include <cstring>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

static struct {
    unsigned x;
} blockIdx, threadIdx;

static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

static unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return (unsigned __int128)a * b >> 64;
}

static unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits)
{
    return ((unsigned long long)high << 32 | low) >> (bits & 31);
}

static float __uint_as_float(unsigned bits) { return *(float *)&bits; }
static unsigned __float_as_uint(float value) { return *(unsigned *)&value; }

#ifdef __FLT16_MAX__
// What the adjoint's two lines of assembly do.
static void convert(float &sum, const unsigned short &word) { sum = *(_Float16 *)&word; }
static void convert(unsigned short &word, const float &sum) { *(_Float16 *)&word = sum; }
#endif

template <class Word, class Plan>
static void launch(void (*kernel)(Word *, const Word *, Plan), void *output, const void *input,
                   const char *bytes, unsigned first, unsigned blocks, unsigned threads)
{
    Plan plan;
    memcpy(&plan, bytes, sizeof plan);
    for (blockIdx.x = first; blockIdx.x < blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
            kernel((Word *)output, (const Word *)input, plan);
}
