/* The system's own threads, under the same names on Windows and with POSIX. */
#ifndef ANYPAD_SYSTEM_THREADS_H
#define ANYPAD_SYSTEM_THREADS_H

#include "basics.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

#define THREAD_ENTRY __stdcall
typedef unsigned ThreadResult;
typedef HANDLE Thread;

INLINE bool start_thread(Thread *thread, ThreadResult(THREAD_ENTRY *run)(void *), void *argument)
{
    *thread = (HANDLE)_beginthreadex(NULL, 0, run, argument, 0, NULL);
    return *thread != NULL;
}

INLINE void join_thread(Thread thread)
{
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

/* Add 1 to a count that threads share, and give what it was before. */
INLINE i64 next_ticket(long *count) { return InterlockedIncrement(count) - 1; }

#else

#include <pthread.h>

#define THREAD_ENTRY
typedef void *ThreadResult;
typedef pthread_t Thread;

INLINE bool start_thread(Thread *thread, ThreadResult (*run)(void *), void *argument)
{
    return pthread_create(thread, NULL, run, argument) == 0;
}

INLINE void join_thread(Thread thread) { pthread_join(thread, NULL); }

INLINE i64 next_ticket(long *count) { return __atomic_fetch_add(count, 1, __ATOMIC_RELAXED); }

#endif

#endif
