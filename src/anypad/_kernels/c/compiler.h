/* How each compiler is told to inline, and to choose the vectors that a machine has. */
#ifndef ANYPAD_COMPILER_H
#define ANYPAD_COMPILER_H

#include <stdint.h> /* This defines __GLIBC__, if that is the C library. */

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#else
#define INLINE static __forceinline
#define NEVER_INLINE __declspec(noinline)
#endif

/* Whether there are GNU C's vector types and built-ins. MSVC has none, and with ANYPAD_PLAIN_C
 * another compiler builds the code that MSVC gets, so that this can be tested without it. */
#if defined(__GNUC__) && !defined(ANYPAD_PLAIN_C)
#define HAS_GNU_C 1
#else
#define HAS_GNU_C 0
#endif

/* GCC would unroll a short loop before it could make that one vector operation. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#define NO_UNROLLING _Pragma("GCC unroll 1")
#else
#define NO_UNROLLING
#endif

/* A VECTORISED function is compiled for each vector width, and the loader picks the machine's own.
 * It is static, because compilers differ in how they name and export its versions. */
#if HAS_GNU_C && defined(__x86_64__) && defined(__GLIBC__) && \
    (__clang_major__ >= 14 || __GNUC__ >= 6)
#define CHOOSES_VECTORS 1
#define VECTORISED static __attribute__((target_clones("avx2", "default")))
#define IS_AMD __builtin_cpu_is("amd")
/* These are the Xeons from Skylake to Cooper Lake. */
#define IS_SKYLAKE (__builtin_cpu_supports("avx512f") && !__builtin_cpu_supports("avx512vbmi"))
#else
#define CHOOSES_VECTORS 0
#define VECTORISED static
#define IS_AMD 0
#define IS_SKYLAKE 0
#endif

#endif
