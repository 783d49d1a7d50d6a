/* Starting threads, or borrowing OpenMP's. Without POSIX threads, the caller does all the work. */
#include "threads.h"

#define EVEN_SHARE 4 /* With this many cells for each thread, a remainder does not matter. */

int best_to_split(const i64 *lengths, int count, Team team)
{
    int best = NO_AXIS;
    i64 longest = 0;
    for (int index = 0; index < count; index++) {
        const i64 length = lengths[index];
        if (length / EVEN_SHARE >= team.count || (length != 0 && length % team.count == 0))
            return index;
        if (length > longest) {
            best = index;
            longest = length;
        }
    }
    return best;
}

#if defined(_WIN32) || defined(__EMSCRIPTEN__) || !defined(__GNUC__)

void share(RangeFunction *function, void *context, i64 length, Team team)
{
    function(context, 0, length);
}

#else

#include <dlfcn.h>
#include <pthread.h>

#define MOST_THREADS 64
#define RANGES_PER_THREAD 8 /* A thread that starts late takes fewer. */

/* Work for threads of our own, which take its ranges in turn. */
typedef struct {
    RangeFunction *function;
    void *context;
    i64 length;
    i64 range_length;
    unsigned ranges_taken; /* A 32-bit machine may not align 64 bits for an atomic step. */
} Queue;

static void *take_ranges(void *argument)
{
    Queue *queue = argument;
    while (true) {
        const i64 range = __atomic_fetch_add(&queue->ranges_taken, 1, __ATOMIC_RELAXED);
        const i64 start = range * queue->range_length;
        if (start >= queue->length)
            return NULL;
        queue->function(queue->context, start, smaller(start + queue->range_length, queue->length));
    }
}

static void share_among_new_threads(RangeFunction *function, void *context, i64 length, i64 threads)
{
    Queue queue = {
        .function = function,
        .context = context,
        .length = length,
        .range_length = divided_up(length, threads * RANGES_PER_THREAD),
        .ranges_taken = 0,
    };
    pthread_t others[MOST_THREADS];
    int started = 0;
    for (; started < threads - 1; started++)
        if (pthread_create(&others[started], NULL, take_ranges, &queue) != 0)
            break;
    take_ranges(&queue);
    for (int k = started - 1; k >= 0; k--)
        pthread_join(others[k], NULL);
}

/* Work for OpenMP's threads. */
typedef struct {
    RangeFunction *function;
    void *context;
    i64 length;
    int (*thread_number)(void);
    int (*thread_count)(void);
} LentWork;

/* Each thread takes the range that it takes in the lender's operations, which is in its cache. */
static void take_own_range(void *argument)
{
    const LentWork *work = argument;
    const i64 range_length = divided_up(work->length, work->thread_count());
    const i64 start = work->thread_number() * range_length;
    if (start < work->length)
        work->function(work->context, start, smaller(start + range_length, work->length));
}

typedef void Parallel(void (*run)(void *), void *argument, unsigned threads, unsigned flags);

static void share_among_lent_threads(RangeFunction *function, void *context, i64 length, Team team)
{
    LentWork work = {
        .function = function,
        .context = context,
        .length = length,
        .thread_number = dlsym(team.lender, "omp_get_thread_num"),
        .thread_count = dlsym(team.lender, "omp_get_num_threads"),
    };
    Parallel *parallel = dlsym(team.lender, "GOMP_parallel");
    parallel(take_own_range, &work, (unsigned)team.count, 0);
}

void share(RangeFunction *function, void *context, i64 length, Team team)
{
    if (team.lender)
        share_among_lent_threads(function, context, length, team);
    else
        share_among_new_threads(function, context, length, smaller(team.count, MOST_THREADS));
}

#endif
