/* Writing past the cache, for outputs that could not stay in it. It saves reading each line first. */
#ifndef ANYPAD_STREAM_H
#define ANYPAD_STREAM_H

#include "plan.h"

#define STREAMED_ROW 1024 /* bytes; a shorter copy is mostly partial cache lines */

#if defined(__SSE2__)

#include <emmintrin.h>

static void stream_bytes(char *to, const char *from, i64 n)
{
    i64 done = -(uintptr_t)to & 63;
    memcpy(to, from, done);
    for (; done + 64 <= n; done += 64)
        for (int k = 0; k < 64; k += 16)
            _mm_stream_si128((void *)(to + done + k), _mm_loadu_si128((const void *)(from + done + k)));
    memcpy(to + done, from + done, n - done);
}

static void finish_streaming(void) { _mm_sfence(); }

#else

static void stream_bytes(char *to, const char *from, i64 n) { memcpy(to, from, n); }
static void finish_streaming(void) {}

#endif

#endif
