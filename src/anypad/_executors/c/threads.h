/* Sharing one plan among threads.
 *
 * Threads are started for a call and joined before it returns. With no pool and no global state,
 * there is nothing for a fork or a concurrent caller to find in a bad state. A library whose
 * OpenMP threads spin between its own operations lends those instead, as they hold the cores.
 */
#ifndef ANYPAD_THREADS_H
#define ANYPAD_THREADS_H

#include "plan.h"

typedef void Kernel(const Plan *plan, char *padded, char *unpadded);
typedef void Parallel(void (*work)(void *), void *job, unsigned threads, unsigned flags);

typedef struct {
    i64 count;
    Parallel *lent; /* GOMP_parallel, or NULL */
} Threads;

#if defined(_WIN32) || defined(__EMSCRIPTEN__) || !defined(__GNUC__)

static void share(Kernel *kernel, const Plan *plan, char *padded, char *unpadded, Threads team,
                  int borders_overlap)
{
    kernel(plan, padded, unpadded);
}

#else

#include <pthread.h>

#define MAX_THREADS 64
#define TASKS_PER_THREAD 8 /* a thread that starts late takes fewer */

typedef struct {
    Kernel *kernel;
    const Plan *plan;
    char *padded, *unpadded;
    int level;
    i64 cells_per_task, next;
} Job;

static void work(void *argument)
{
    Job *job = argument;
    const i64 length = job->plan->length[job->level], pitch = job->plan->pitch[job->level];
    Plan part = *job->plan;
    i64 start;
    while ((start = __atomic_fetch_add(&job->next, job->cells_per_task, __ATOMIC_RELAXED)) < length) {
        part.level[job->level] = job->plan->level[job->level];
        clip(&part, job->level, start, smaller(start + job->cells_per_task, length));
        job->kernel(&part, job->padded + start * pitch, job->unpadded);
    }
}

static void *helper(void *job)
{
    work(job);
    return NULL;
}

/* The outermost level that is long enough to balance, else the longest, or -1. */
static int level_to_split(const Plan *plan, i64 threads, int borders_overlap)
{
    int best = -1;
    for (int index = 0; index < plan->rank; index++) {
        if (borders_overlap && plan->level[index].part[1].length != plan->length[index])
            continue;
        if (plan->length[index] >= 4 * threads)
            return index;
        if (best < 0 || plan->length[index] > plan->length[best])
            best = index;
    }
    return best;
}

/* With `borders_overlap`, a padded level's cells write to the same places, and stay together. */
static void share(Kernel *kernel, const Plan *plan, char *padded, char *unpadded, Threads team,
                  int borders_overlap)
{
    i64 threads = smaller(team.count, MAX_THREADS);
    int level = threads > 1 ? level_to_split(plan, threads, borders_overlap) : -1;
    if (level < 0) {
        kernel(plan, padded, unpadded);
        return;
    }
    i64 tasks = threads * TASKS_PER_THREAD;
    Job job = {kernel, plan, padded, unpadded, level, (plan->length[level] + tasks - 1) / tasks, 0};
    if (team.lent) {
        team.lent(work, &job, (unsigned)threads, 0);
        return;
    }
    pthread_t helpers[MAX_THREADS];
    int started = 0;
    while (started < threads - 1 && pthread_create(&helpers[started], NULL, helper, &job) == 0)
        started++;
    work(&job);
    while (started)
        pthread_join(helpers[--started], NULL);
}

#endif
#endif
