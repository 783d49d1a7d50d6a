/* Starting threads, or borrowing OpenMP's. Under Emscripten, the caller does all the work. */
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

#ifdef __EMSCRIPTEN__

void share(RangeFunction *function, void *context, i64 length, Team team)
{
    function(context, 0, length);
}

#else

#include "system_threads.h"

#define MOST_THREADS 64
#define RANGES_PER_THREAD 8 /* A thread that starts late takes fewer. */

/* Work for threads of our own, which take its ranges in turn. */
typedef struct {
    RangeFunction *function;
    void *context;
    i64 length;
    i64 range_length;
    long ranges_taken; /* A 32-bit machine may not align 64 bits for an atomic step. */
} Queue;

static ThreadResult THREAD_ENTRY take_ranges(void *argument)
{
    Queue *queue = argument;
    while (true) {
        const i64 start = next_ticket(&queue->ranges_taken) * queue->range_length;
        if (start >= queue->length)
            return 0;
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
    Thread others[MOST_THREADS];
    int started = 0;
    for (; started < threads - 1; started++)
        if (!start_thread(&others[started], take_ranges, &queue))
            break;
    take_ranges(&queue);
    for (int k = started - 1; k >= 0; k--)
        join_thread(others[k]);
}

#ifdef __linux__ /* Threads are lent nowhere else. */

#include <dlfcn.h>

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

#endif

void share(RangeFunction *function, void *context, i64 length, Team team)
{
#ifdef __linux__
    if (team.lender) {
        share_among_lent_threads(function, context, length, team);
        return;
    }
#endif
    share_among_new_threads(function, context, length, smaller(team.count, MOST_THREADS));
}

#endif
