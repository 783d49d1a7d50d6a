/* A call's values: single items, and profiles that vary along a border. */
#ifndef ANYPAD_VALUES_H
#define ANYPAD_VALUES_H

#include "plan.h"

#define PATTERN_BYTES 256 /* of each single item are made ready beforehand */
#define NEAR_PATTERNS 4   /* need no allocation */

/* A value that was given as an array or a tuple. */
typedef struct Profile {
    struct Profile *next;
    i64 slot;
    const Array *array;
    i64 strides[MAX_RANK]; /* lined up with the input's axes */
} Profile;

typedef struct {
    Slots slots;
    Fills fills; /* A profile's slot has the pattern of its first item. */
    Profile *profiles;
    char room[NEAR_PATTERNS * PATTERN_BYTES];
} Values;

/* One border's value, lined up with the unpadded array. */
typedef struct {
    const char *first;
    const i64 *strides;   /* 0 along an axis that it is spread over, or NULL for a single item */
    AxisSet with_corners; /* Along these axes it has the padded size. */
} Value;

#endif
