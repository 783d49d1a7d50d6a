/* Sharing one call among threads.
 *
 * Threads are started for a call and joined before it returns. With no pool and no global state,
 * there is nothing for a fork or a concurrent caller to find in a bad state. A library whose
 * OpenMP threads spin between its own operations lends those instead, as they hold the cores.
 */
#ifndef ANYPAD_THREADS_H
#define ANYPAD_THREADS_H

#include "plan.h"

typedef void Task(void *context, i64 start, i64 stop);

typedef struct {
    i64 count;
    void *lender; /* the handle of a library that links OpenMP, or NULL */
} Threads;

/* The first length that can be shared evenly, else the longest, or -1 if all are 0. */
static int best_to_split(const i64 *lengths, int count, Threads team)
{
    int best = -1;
    for (int index = 0; index < count; index++) {
        if (lengths[index] / 4 >= team.count || (lengths[index] && lengths[index] % team.count == 0))
            return index;
        if (lengths[index] > (best < 0 ? 0 : lengths[best]))
            best = index;
    }
    return best;
}

#if defined(_WIN32) || defined(__EMSCRIPTEN__) || !defined(__GNUC__)

static void share(Task *task, void *context, i64 length, Threads team) { task(context, 0, length); }

#else

#include <dlfcn.h>
#include <pthread.h>

#define MAX_THREADS 64
#define TASKS_PER_THREAD 8 /* a thread that starts late takes fewer */

typedef struct {
    Task *task;
    void *context;
    i64 length, cells_per_task;
    unsigned taken; /* tasks; a 32-bit host may not align 64 bits for an atomic step */
} Job;

static void work(void *argument)
{
    Job *job = argument;
    const i64 count = job->cells_per_task;
    for (i64 at; (at = count * __atomic_fetch_add(&job->taken, 1, __ATOMIC_RELAXED)) < job->length;)
        job->task(job->context, at, smaller(at + count, job->length));
}

typedef void Parallel(void (*work)(void *), void *job, unsigned threads, unsigned flags);

typedef struct {
    Task *task;
    void *context;
    i64 length;
    int (*number)(void), (*count)(void);
} LentJob;

/* Each thread takes the range that it takes in the lender's operations, which is in its cache. */
static void work_as_lent(void *argument)
{
    const LentJob *job = argument;
    const i64 threads = job->count(), count = (job->length + threads - 1) / threads;
    const i64 at = job->number() * count;
    if (at < job->length)
        job->task(job->context, at, smaller(at + count, job->length));
}

static void *helper(void *job)
{
    work(job);
    return NULL;
}

/* Run a task on ranges that together cover 0 up to `length`. */
static void share(Task *task, void *context, i64 length, Threads team)
{
    if (team.lender) {
        LentJob job = {task, context, length, dlsym(team.lender, "omp_get_thread_num"),
                       dlsym(team.lender, "omp_get_num_threads")};
        ((Parallel *)dlsym(team.lender, "GOMP_parallel"))(work_as_lent, &job, (unsigned)team.count, 0);
        return;
    }
    const i64 threads = smaller(team.count, MAX_THREADS), tasks = threads * TASKS_PER_THREAD;
    Job job = {task, context, length, (length + tasks - 1) / tasks, 0};
    pthread_t helpers[MAX_THREADS];
    int started = 0;
    while (started < threads - 1 && pthread_create(&helpers[started], NULL, helper, &job) == 0)
        started++;
    work(&job);
    while (started)
        pthread_join(helpers[--started], NULL);
}

#endif

typedef void Kernel(const Plan *plan, char *padded, char *unpadded);

typedef struct {
    Kernel *kernel;
    const Plan *plan;
    char *padded, *unpadded;
    int level;
} SharedPlan;

static void run_part(void *context, i64 start, i64 stop)
{
    const SharedPlan *whole = context;
    Plan part = *whole->plan;
    clip(&part, whole->level, start, stop);
    whole->kernel(&part, whole->padded + start * part.pitch[whole->level], whole->unpadded);
}

/* With `borders_overlap`, a padded level's cells write to the same places, and stay together. */
static void share_plan(SharedPlan whole, Threads team, int borders_overlap)
{
    const Plan *plan = whole.plan;
    const int levels = team.count > 1 ? (int)plan->rank : 0;
    i64 lengths[MAX_RANK];
    for (int k = 0; k < levels; k++) {
        const int stays_together = borders_overlap && plan->level[k].part[1].length != plan->length[k];
        lengths[k] = stays_together ? 0 : plan->length[k];
    }
    if (levels && (whole.level = best_to_split(lengths, levels, team)) >= 0)
        share(run_part, &whole, lengths[whole.level], team);
    else
        whole.kernel(plan, whole.padded, whole.unpadded);
}

#endif
