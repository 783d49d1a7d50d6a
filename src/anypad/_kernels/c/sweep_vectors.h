/* A template of the operations on one Vector, for sweep_loops.h.
 *
 * Without GNU C, a vector is a single float.
 */

#if HAS_GNU_C
typedef REAL Vector __attribute__((vector_size(VECTOR_BYTES)));
#else
typedef REAL Vector;
#endif

TARGETED INLINE Vector NAME(load)(const char *from)
{
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

#if VECTOR_BYTES < 64 && HAS_GNU_C
typedef int32_t NAME(Lanes) __attribute__((vector_size(VECTOR_BYTES)));

/* A vector in which all the bits of the kept part are set. */
TARGETED INLINE NAME(Lanes) NAME(lanes)(Mask kept)
{
    const NAME(Lanes) bits = (NAME(Lanes))NAME(load)((const char *)MASK_BITS);
    return (bits & (int32_t)kept) != 0;
}
#endif

/* A part of a vector, and zeros. Nothing else is read. */
TARGETED INLINE Vector NAME(load_part)(const char *from, Mask kept)
{
#if VECTOR_BYTES == 64
    return (Vector)_mm512_maskz_loadu_epi32(kept, from);
#elif VECTOR_BYTES == 32
    return (Vector)_mm256_maskload_ps((const float *)from, (__m256i)NAME(lanes)(kept));
#else
    if (kept == first_bytes(sizeof(Vector)))
        return NAME(load)(from);
    char part[sizeof(Vector)] = {0};
    for (size_t at = 0; at < sizeof part; at += sizeof(REAL)) {
        if (kept >> (at / BYTES_PER_MASK_BIT) == 0)
            break;
        memcpy(part + at, from + at, sizeof(REAL));
    }
    return NAME(load)(part);
#endif
}

/* The same, from where a whole vector may be read. */
TARGETED INLINE Vector NAME(load_masked)(const char *from, Mask kept)
{
#if VECTOR_BYTES < 64 && HAS_GNU_C
    return (Vector)((NAME(Lanes))NAME(load)(from) & NAME(lanes)(kept));
#else
    return NAME(load_part)(from, kept);
#endif
}

TARGETED INLINE void NAME(store_part)(char *to, Vector vector, Mask kept)
{
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi32(to, kept, (__m512i)vector);
#else
    if (kept == first_bytes(sizeof vector)) {
        memcpy(to, &vector, sizeof vector);
        return;
    }
    const Vector part = vector;
    size_t done = 0;
    for (size_t piece = sizeof vector / 2; piece >= sizeof(REAL); piece /= 2) {
        const size_t last_bit = (done + piece) / BYTES_PER_MASK_BIT - 1;
        if (kept >> last_bit != 0) {
            memcpy(to + done, (const char *)&part + done, piece);
            done += piece;
        }
    }
#endif
}

/* Without this, a compiler would load the same cells twice, or put off a sum until its store. */
TARGETED INLINE Vector NAME(in_register)(Vector vector)
{
#if CHOOSES_VECTORS
    __asm__ volatile("" : "+v"(vector));
#endif
    return vector;
}

/* The sum of the lanes, by halves. */
TARGETED INLINE REAL NAME(total)(Vector vector)
{
#if VECTOR_BYTES == 64
    if (sizeof(REAL) == sizeof(float))
        return _mm512_reduce_add_ps((__m512)vector);
    return _mm512_reduce_add_pd((__m512d)vector);
#elif VECTOR_BYTES == 32
    typedef REAL Half __attribute__((vector_size(16)));
    const Half low = (Half)_mm256_castps256_ps128((__m256)vector);
    const Half high = (Half)_mm256_extractf128_ps((__m256)vector, 1);
    return NAME_FOR(total, REAL, 16)(low + high);
#else
    REAL lanes[sizeof vector / sizeof(REAL)];
    memcpy(lanes, &vector, sizeof vector);
    for (size_t half = sizeof vector / sizeof(REAL) / 2; half > 0; half /= 2)
        for (size_t i = 0; i < half; i++)
            lanes[i] += lanes[half + i];
    return lanes[0];
#endif
}
