/* A template of the loops that prepare a tile's cells for a sweep, and finish its results.
 *
 * sweep_loops.h includes it. The loops are plain, and the compiler makes them use vectors. They
 * choose between floats by their bits, since a compiler makes slow code of any other choice.
 */

#define Bits BITS_OF(REAL)

TARGETED INLINE Bits NAME(bits_of)(REAL number)
{
    Bits bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* All bits are set, unless the number is NaN. */
TARGETED INLINE Bits NAME(unless_nan)(REAL number) { return -(Bits)(number == number); }

#define EACH_CELL for (i64 i = 0; i < count; i++)

#define WIDEN(Stored, expression)                             \
    EACH_CELL {                                               \
        Stored cell;                                          \
        memcpy(&cell, from + i * sizeof cell, sizeof cell);   \
        to[i] = (REAL)(expression);                           \
    }                                                         \
    break

TARGETED static void NAME(widen)(char *floats, const char *__restrict from, i64 count, i64 storage)
{
    REAL *__restrict to = (REAL *)floats;
    switch (storage) {
    case AS_BOOL:
        WIDEN(uint8_t, cell != 0);
    case AS_UINT8:
        WIDEN(uint8_t, cell);
    case AS_INT8:
        WIDEN(int8_t, cell);
    case AS_UINT16:
        WIDEN(uint16_t, cell);
    case AS_INT16:
        WIDEN(int16_t, cell);
    case AS_INT32:
        WIDEN(int32_t, cell);
    }
}

/* The nearest integer from `low` to `high`, in the low bits, or 0 for a NaN. A tie goes to the even
 * one. A number is rounded so when it is added to a float whose last bit is worth 1. */
TARGETED INLINE Bits NAME(nearest)(REAL number, Bits low, Bits high)
{
    const REAL shift = sizeof(REAL) == sizeof(float) ? 0x1.8p23 : 0x1.8p52;
    const Bits least = NAME(bits_of)(shift) + low;
    const Bits most = NAME(bits_of)(shift) + high;
    Bits bits = NAME(bits_of)(number + shift); /* Those of positive floats are in their order. */
    bits = bits > least ? bits : least;
    bits = bits < most ? bits : most;
    return bits & NAME(unless_nan)(number);
}

#define NARROW(Stored, low, high)                                      \
    EACH_CELL {                                                        \
        const Stored cell = (Stored)NAME(nearest)(from[i], low, high); \
        memcpy(to + i * sizeof cell, &cell, sizeof cell);              \
    }                                                                  \
    break

TARGETED static void NAME(narrow)(char *__restrict to, const char *floats, i64 count, i64 storage)
{
    const REAL *__restrict from = (const REAL *)floats;
    switch (storage) {
    case AS_UINT8:
        NARROW(uint8_t, 0, UINT8_MAX);
    case AS_INT8:
        NARROW(uint8_t, INT8_MIN, INT8_MAX);
    case AS_UINT16:
        NARROW(uint16_t, 0, UINT16_MAX);
    case AS_INT16:
        NARROW(uint16_t, INT16_MIN, INT16_MAX);
    case AS_INT32:
        if (sizeof(REAL) == sizeof(float)) /* No request has both. */
            break;
        NARROW(uint32_t, INT32_MIN, INT32_MAX);
    }
}

TARGETED static void NAME(take_out_nan)(char *__restrict floats, char *__restrict flags, i64 count)
{
    EACH_CELL {
        const REAL cell = ((const REAL *)floats)[i];
        const Bits kept = NAME(bits_of)(cell) & NAME(unless_nan)(cell);
        const Bits flag = NAME(bits_of)(1) & NAME(unless_nan)(cell);
        memcpy(floats + i * sizeof kept, &kept, sizeof kept);
        memcpy(flags + i * sizeof flag, &flag, sizeof flag);
    }
}

TARGETED static void NAME(rescale)(char *__restrict to, const char *floats, const char *tap_sums,
                                   i64 count, Shares shares)
{
    const REAL per_tap = (REAL)(1 / shares.all_taps);
    const REAL least = (REAL)shares.least;
    const REAL *__restrict sums = (const REAL *)floats;
    const REAL *__restrict counted = (const REAL *)tap_sums;
    EACH_CELL {
        const REAL share = counted[i] * per_tap;
        const Bits is_empty = -(Bits)((share < least) & (share > -least));
        const Bits cell = NAME(bits_of)(sums[i] / share) | (NAME(bits_of)(NAN) & is_empty);
        memcpy(to + i * sizeof cell, &cell, sizeof cell);
    }
}

#undef NARROW
#undef WIDEN
#undef EACH_CELL
#undef Bits
