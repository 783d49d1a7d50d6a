/* The layout of a packed request, which says all that is known before a call's widths and values.
 *
 * This is the only statement of that layout. Each list here makes an enum or a struct, and
 * python/layout.c gives the same list to packing.py, which fills the fields by name. Every field is
 * a multiple of eight bytes long, so no compiler leaves a gap between two.
 */
#ifndef ANYPAD_REQUEST_H
#define ANYPAD_REQUEST_H

#include "basics.h"

#define DECLARE_CONSTANT(name) name,
#define DECLARE_FIELD(type, name) type name;

#define NO_VALUE (-1)
#define NO_ROW (-1)
#define MOST_STEPS 32 /* in one formula */

/* What a call does. */
#define TASKS(CONSTANT)  \
    CONSTANT(PAD)        \
    CONSTANT(WINDOW)     \
    CONSTANT(ADJOINT)    \
    CONSTANT(HALO)       \
    CONSTANT(FILTER)     \
    CONSTANT(TAP_SUMS)   \
    CONSTANT(STACK)      \
    CONSTANT(UNPAD)      \
    CONSTANT(TAKE_BOXES) \
    CONSTANT(PUT_BOXES)  \
    CONSTANT(ADD_BOXES)  \
    CONSTANT(STITCH)
enum { TASKS(DECLARE_CONSTANT) TASK_COUNT };

/* How a number is stored. */
#define FORMATS(CONSTANT) \
    CONSTANT(OTHER)       \
    CONSTANT(BOOLEAN)     \
    CONSTANT(SIGNED)      \
    CONSTANT(UNSIGNED)    \
    CONSTANT(FLOATING)
enum { FORMATS(DECLARE_CONSTANT) };

/* How a filter's input or result is stored. A request's items are then the floats that it computes
 * in. */
#define STORAGES(CONSTANT) \
    CONSTANT(AS_ITEMS)     \
    CONSTANT(AS_BOOL)      \
    CONSTANT(AS_UINT8)     \
    CONSTANT(AS_INT8)      \
    CONSTANT(AS_UINT16)    \
    CONSTANT(AS_INT16)     \
    CONSTANT(AS_INT32)
enum { STORAGES(DECLARE_CONSTANT) STORAGE_COUNT };

/* How a border is made. */
#define BORDER_KINDS(CONSTANT)                                         \
    CONSTANT(UNNAMED)  /* The side has no mode, and so no border. */   \
    CONSTANT(CYCLE)    /* It copies cells of the array. */             \
    CONSTANT(FILLED)   /* It copies a value. */                        \
    CONSTANT(KEPT)     /* The kernel leaves its cells as they are. */  \
    CONSTANT(COMPUTED) /* It follows a formula. */                     \
    CONSTANT(REDUCED)  /* It repeats a statistic of each lane. */
enum { BORDER_KINDS(DECLARE_CONSTANT) BORDER_KIND_COUNT };

#define REDUCTIONS(CONSTANT) \
    CONSTANT(MEAN)           \
    CONSTANT(MAXIMUM)        \
    CONSTANT(MINIMUM)
enum { REDUCTIONS(DECLARE_CONSTANT) REDUCTION_COUNT };

/* What a step of a formula does. Up to DISTANCE, it loads an operand that differs between cells.
 * From NEGATE on, it computes with the results of earlier steps. */
#define OPERATIONS(CONSTANT) \
    CONSTANT(MIRRORED)       \
    CONSTANT(EDGE)           \
    CONSTANT(VALUE)          \
    CONSTANT(DISTANCE)       \
    CONSTANT(WIDTH)          \
    CONSTANT(NUMBER)         \
    CONSTANT(NEGATE)         \
    CONSTANT(ADD)            \
    CONSTANT(SUBTRACT)       \
    CONSTANT(MULTIPLY)       \
    CONSTANT(DIVIDE)
enum { OPERATIONS(DECLARE_CONSTANT) OPERATION_COUNT };

/* A number that depends on an axis: scale * size + offset. */
#define TERM_FIELDS(FIELD) \
    FIELD(i64, scale)      \
    FIELD(i64, offset)
typedef struct {
    TERM_FIELDS(DECLARE_FIELD)
} Term;

/* An endless map: `forward` cells up from `first`, `backward` cells down from `top`, again. */
#define CYCLE_FIELDS(FIELD) \
    FIELD(Term, first)      \
    FIELD(Term, forward)    \
    FIELD(Term, top)        \
    FIELD(Term, backward)
typedef struct {
    CYCLE_FIELDS(DECLARE_FIELD)
} Cycle;

/* One step of a formula. */
#define STEP_FIELDS(FIELD)                                                        \
    FIELD(i64, operation)                                                         \
    FIELD(i64, left) /* the earlier steps of the formula that it computes with */ \
    FIELD(i64, right)                                                             \
    FIELD(double, number)
typedef struct {
    STEP_FIELDS(DECLARE_FIELD)
} Step;

/* Some of the request's steps. The last one gives the result. */
#define FORMULA_FIELDS(FIELD) \
    FIELD(i64, first_step)    \
    FIELD(i64, step_count)
typedef struct {
    FORMULA_FIELDS(DECLARE_FIELD)
} Formula;

#define SIDE_FIELDS(FIELD)                                                            \
    FIELD(i64, kind)                                                                  \
    FIELD(i64, value)         /* its position among the call's values, or NO_VALUE */ \
    FIELD(Cycle, cycle)       /* gives the cell that is copied or mirrored */         \
    FIELD(Cycle, corner)      /* continues a later axis's value over this border */   \
    FIELD(i64, reduction)                                                             \
    FIELD(i64, nearest)       /* how many cells are reduced, at most */               \
    FIELD(Term, widest)       /* border that the formulas hold for */                 \
    FIELD(Formula, one_layer) /* for a border that is one cell wide */                \
    FIELD(Formula, many_layers)
typedef struct {
    SIDE_FIELDS(DECLARE_FIELD)
} Side;

typedef Side SidePair[SIDES];

#define AXIS_FIELDS(FIELD)                                              \
    FIELD(i64, row) /* of the widths, or NO_ROW if it keeps its size */ \
    FIELD(SidePair, side)
typedef struct {
    AXIS_FIELDS(DECLARE_FIELD)
} Axis;

#define REQUEST_FIELDS(FIELD)                                                                    \
    FIELD(i64, task)                                                                             \
    FIELD(i64, rank)                                                                             \
    FIELD(i64, itemsize)                                                                         \
    FIELD(i64, format)                                                                           \
    FIELD(i64, bits)           /* of one number; a complex item has two */                       \
    FIELD(i64, digits)         /* of a float's significand */                                    \
    FIELD(i64, float_bytes)    /* of one float, if items can be added, and else 0 */             \
    FIELD(i64, input_storage)                                                                    \
    FIELD(i64, result_storage)                                                                   \
    FIELD(i64, skips_nan)      /* A filter leaves NaN cells out, and rescales its sums. */       \
    FIELD(i64, checked)        /* Python has checked the values and `out`. Numbers are bytes. */ \
    FIELD(i64, reports)        /* The result comes with the widths. No value may be an array. */ \
    FIELD(i64, row_count)      /* how many axes the rows of the widths refer to */               \
    FIELD(i64, pair_unclear)   /* A bare pair of widths could mean sides or axes. */             \
    FIELD(i64, bare_pair)      /* The modes are unclear if more than one axis is padded. */      \
    FIELD(i64, widest_formula) /* cells of any computed border */                                \
    FIELD(i64, most_terms)     /* that the adjoint may add into one cell */                      \
    FIELD(i64, large_bytes)    /* from which Python is asked about threads and streaming */      \
    /* _core/settings.py explains the rest, under the same names. */                             \
    FIELD(i64, huge_page_bytes)                                                                  \
    FIELD(i64, slab_bytes)                                                                       \
    FIELD(i64, tile_bytes)                                                                       \
    FIELD(i64, tile_run)                                                                         \
    FIELD(i64, vector_bytes)                                                                     \
    FIELD(i64, most_growth)                                                                      \
    FIELD(i64, few_cells)                                                                        \
    FIELD(i64, most_halo_work)
typedef struct {
    REQUEST_FIELDS(DECLARE_FIELD)
    Axis axis[]; /* The steps of all formulas follow the last axis. */
} Request;

/* Whether that many bytes hold a request that is safe to follow. */
bool is_request(const Request *request, i64 bytes);

INLINE i64 stored_bytes(const Request *request, i64 storage)
{
    switch (storage) {
    case AS_ITEMS:
        return request->itemsize;
    case AS_INT32:
        return sizeof(int32_t);
    case AS_UINT16:
    case AS_INT16:
        return sizeof(int16_t);
    default:
        return sizeof(int8_t);
    }
}

INLINE i64 input_itemsize(const Request *request)
{
    return stored_bytes(request, request->input_storage);
}

INLINE i64 result_itemsize(const Request *request)
{
    return stored_bytes(request, request->result_storage);
}

INLINE const Step *steps_of(const Request *request, const Formula *formula)
{
    return (const Step *)&request->axis[request->rank] + formula->first_step;
}

INLINE i64 evaluated(Term term, i64 size) { return larger(term.scale * size + term.offset, 0); }

#endif
