/* Compiling the loops of a sweep for each float type and vector width, and choosing among them. */
#include "sweep.h"

#include <math.h>

#include "request.h"

#define SUMMED_TAPS 9 /* have their gradients summed together */

/* The taps of a 3x3 filter, and those in one of its rows. */
#define SQUARE_TAPS 9
#define SQUARE_ROW 3

#if HAS_GNU_C
#define READ_ONLY 0
#define IN_OUTER_CACHES 2
#define PREFETCH(address) __builtin_prefetch((void *)(address), READ_ONLY, IN_OUTER_CACHES)
#define UNROLLED _Pragma("GCC unroll 16") /* so that an array of vectors stays in registers */
static const int32_t MASK_BITS[] = {1, 2, 4, 8, 16, 32, 64, 128};
#else
#define PREFETCH(address) (void)0
#define UNROLLED
#endif

/* Whether a spot is computed with one of a second row, and whether the two share cells. */
typedef enum { ONE_ROW, SHARING, APART } Pairing;

/* In the templates, NAME(load) is load_float_16, and so on. */
#define JOINED(name, real, bytes) name##_##real##_##bytes
#define NAME_FOR(name, real, bytes) JOINED(name, real, bytes)
#define NAME(name) NAME_FOR(name, REAL, VECTOR_BYTES)

/* The signed integer that is as wide as a float type. */
#define BITS_OF_float int32_t
#define BITS_OF_double int64_t
#define BITS_OF_NAMED(real) BITS_OF_##real
#define BITS_OF(real) BITS_OF_NAMED(real)

#define VECTOR_BYTES 16
#define TARGETED
#define REAL float
#include "sweep_loops.h"
#define REAL double
#include "sweep_loops.h"
#undef TARGETED
#undef VECTOR_BYTES

#if CHOOSES_VECTORS

#include <immintrin.h>

#define VECTOR_BYTES 64
#define TARGETED __attribute__((target("avx512f,avx512bw")))
#define REAL float
#include "sweep_loops.h"
#define REAL double
#include "sweep_loops.h"
#undef TARGETED
#undef VECTOR_BYTES

#define VECTOR_BYTES 32
#define TARGETED __attribute__((target("avx2,fma")))
#define REAL float
#include "sweep_loops.h"
#define REAL double
#include "sweep_loops.h"
#undef TARGETED
#undef VECTOR_BYTES

#endif

const Arithmetic *arithmetic_for(i64 itemsize, i64 most_vector_bytes)
{
    const bool is_float = itemsize == sizeof(float);
#if CHOOSES_VECTORS
    if (most_vector_bytes >= 64 && __builtin_cpu_supports("avx512bw"))
        return is_float ? &arithmetic_float_64 : &arithmetic_double_64;
    if (most_vector_bytes >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return is_float ? &arithmetic_float_32 : &arithmetic_double_32;
#endif
    return is_float ? &arithmetic_float_16 : &arithmetic_double_16;
}
