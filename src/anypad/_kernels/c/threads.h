/* Sharing one call among threads.
 *
 * Threads are started for a call and joined before it returns. With no pool and no global state,
 * there is nothing for a fork or a concurrent caller to find in a bad state. A library whose
 * OpenMP threads spin between its own operations lends those instead, as they hold the cores.
 */
#ifndef ANYPAD_THREADS_H
#define ANYPAD_THREADS_H

#include "basics.h"

typedef struct {
    i64 count;    /* of threads */
    void *lender; /* the handle of a library that links OpenMP, or NULL */
} Team;

#define ONE_THREAD ((Team){.count = 1, .lender = NULL})

typedef void RangeFunction(void *context, i64 start, i64 stop);

/* Run a function on ranges that together cover 0 up to `length`. */
void share(RangeFunction *function, void *context, i64 length, Team team);

/* The index of the first length that can be shared evenly, or else that of the longest. If all are
 * 0, it is NO_AXIS. */
int best_to_split(const i64 *lengths, int count, Team team);

#endif
