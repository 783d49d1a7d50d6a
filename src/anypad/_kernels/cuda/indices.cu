// Index arithmetic for all the kernels, in 64 bits if BIG is set. NVRTC finds no headers.

typedef unsigned int u32;
typedef unsigned long long u64;

#if BIG
typedef u64 Count;
#else
typedef u32 Count;  // offsets wrap around, and are read as signed at the end
#endif

// Division as a multiplication, exact for dividends below half of Count's range.
struct Divisor {
    Count value, magic, shift;
};

__device__ __forceinline__ Count quotient(Count n, const Divisor &d)
{
#if BIG
    return (__umul64hi(n, d.magic) + n) >> d.shift;
#else
    return (__umulhi(n, d.magic) + n) >> d.shift;
#endif
}
