/* Storing a Python number as one item of an array. */
#include "numbers.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#define DOUBLE_BITS 64
#define MOST_EXPONENT_BITS 8 /* of a format that is narrower than a double */
#define USUAL_NAN ((uint64_t)0x7FF8 << 48) /* the bits of Python's float("nan") */

/* A number in an IEEE 754 format, rounded once and to nearest even. Returns false if it overflows,
 * or is a NaN whose sign or payload might matter. */
static bool encode_float(double value, int bits, int digits, uint64_t *encoded)
{
    uint64_t as_double;
    memcpy(&as_double, &value, sizeof value);
    if (bits == DOUBLE_BITS || as_double == 0) {
        *encoded = as_double;
        return true;
    }
    if (!within(digits, 2, FLT_MANT_DIG) || !within(bits - digits, 2, MOST_EXPONENT_BITS))
        return false;
    const int exponent_bits = bits - digits;
    const int fraction_bits = digits - 1;
    const uint64_t sign = (as_double >> (DOUBLE_BITS - 1)) << (bits - 1);
    const uint64_t infinity = (((uint64_t)1 << exponent_bits) - 1) << fraction_bits;
    if (isnan(value)) {
        const uint64_t quiet = (uint64_t)1 << (fraction_bits - 1);
        *encoded = infinity | quiet;
        return as_double == USUAL_NAN;
    }
    if (isinf(value)) {
        *encoded = sign | infinity;
        return true;
    }
    /* The leading digit of `units` carries into the exponent, which also serves subnormals. */
    const int least_exponent = 2 - (1 << (exponent_bits - 1));
    const int exponent = value == 0 ? least_exponent : (int)larger(ilogb(value), least_exponent);
    const uint64_t units = (uint64_t)rint(ldexp(fabs(value), fraction_bits - exponent));
    const uint64_t size = ((uint64_t)(exponent - least_exponent) << fraction_bits) + units;
    *encoded = sign | size;
    return size < infinity;
}

/* Read a bool, or an integer that lies from `low` to `high`. */
static bool read_whole(PyObject *number, i64 low, i64 high, i64 *whole)
{
    if (!PyBool_Check(number))
        return read_integer(number, low, high, whole);
    *whole = number == Py_True ? 1 : 0;
    return true;
}

/* Read a float such as 0.0, which is one of those integers. */
static bool read_whole_float(PyObject *number, i64 low, i64 high, i64 *whole)
{
    double real;
    if (!read_float(number, &real) || !(fabs(real) <= (double)LARGEST_EXACT) || real != rint(real))
        return false;
    *whole = (i64)real;
    return within(*whole, low, high);
}

static bool read_as_float(PyObject *number, const Request *request, uint64_t *encoded)
{
    i64 whole;
    double real;
    if (read_whole(number, -LARGEST_EXACT, LARGEST_EXACT, &whole))
        real = (double)whole;
    else if (!read_float(number, &real))
        return false;
    return encode_float(real, (int)request->bits, (int)request->digits, encoded);
}

void find_range(const Request *request, i64 *low, i64 *high)
{
    const i64 largest_signed = (i64)(((uint64_t)1 << (request->bits - 1)) - 1);
    *low = request->format == SIGNED ? -largest_signed - 1 : 0;
    if (request->format == BOOLEAN)
        *high = 1;
    else if (request->format == SIGNED || request->bits == 64)
        *high = largest_signed;
    else
        *high = 2 * largest_signed + 1;
}

static bool read_as_integer(PyObject *number, const Request *request, uint64_t *encoded)
{
    if (request->format != BOOLEAN && request->format != SIGNED && request->format != UNSIGNED)
        return false;
    i64 low, high;
    find_range(request, &low, &high);
    i64 whole;
    if (!read_whole(number, low, high, &whole) && !read_whole_float(number, low, high, &whole))
        return false;
    *encoded = (uint64_t)whole;
    return true;
}

/* Store the low bits of a number in the machine's byte order. */
static void store_bits(char *item, uint64_t encoded, i64 bits)
{
    if (bits == 8) {
        const uint8_t narrow = (uint8_t)encoded;
        memcpy(item, &narrow, sizeof narrow);
    } else if (bits == 16) {
        const uint16_t narrow = (uint16_t)encoded;
        memcpy(item, &narrow, sizeof narrow);
    } else if (bits == 32) {
        const uint32_t narrow = (uint32_t)encoded;
        memcpy(item, &narrow, sizeof narrow);
    } else {
        memcpy(item, &encoded, sizeof encoded);
    }
}

bool read_item(PyObject *number, const Request *request, char *item)
{
    if (request->checked) {
        if (!PyBytes_CheckExact(number) || PyBytes_Size(number) != request->itemsize)
            return false;
        memcpy(item, PyBytes_AsString(number), request->itemsize);
        return true;
    }
    const i64 bits = request->bits;
    const i64 item_bits = CHAR_BIT * request->itemsize;
    if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) || bits > item_bits)
        return false;
    uint64_t encoded;
    const bool is_read = request->format == FLOATING ? read_as_float(number, request, &encoded)
                                                     : read_as_integer(number, request, &encoded);
    if (!is_read)
        return false;
    if (bits < item_bits)
        memset(item, 0, request->itemsize); /* for a complex item's imaginary part */
    store_bits(item, encoded, bits);
    return true;
}

bool underflows(PyObject *number, const Request *request)
{
    double real;
    if (request->format != FLOATING || request->digits != FLT_MANT_DIG)
        return false;
    return read_float(number, &real) && real != 0 && fabs(real) < FLT_MIN;
}
