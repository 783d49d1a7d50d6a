/* A plan as the launch of cuda/pad.cu. It is what cuda/pad.py makes of a plan of Python's. */
#ifndef ANYPAD_CUDA_LAUNCH_H
#define ANYPAD_CUDA_LAUNCH_H

#include "plan.h"

#define STORE_BYTES 16           /* that one thread stores at once, and that hold one fill */
#define MOST_ARGUMENT_BYTES 4000 /* A kernel's arguments may take 4 kB. */

/* The macros that choose a variant of the source, in the order of MACROS in cuda/pad.py. */
enum {
    WORD_MACRO,
    WIDE_MACRO,
    FILLS_MACRO,
    GROUPED_MACRO,
    BLOCKS_MACRO,
    RANK_MACRO,
    PADDED_MACRO,
    PLAN_BYTES_MACRO,
    MACRO_COUNT,
};

typedef struct {
    i64 macros[MACRO_COUNT];
    i64 bytes; /* of the argument, which is the Plan of cuda/sources.cu */
    char argument[MOST_ARGUMENT_BYTES];
} CudaLaunch;

/* No cell of either array is read. Returns false if the kernel cannot take the plan, or would need
 * indices of 64 bits. */
bool plan_cuda_launch(CudaLaunch *launch, const Plan *plan, const Array *padded,
                      const Array *unpadded, i64 itemsize);

#endif
