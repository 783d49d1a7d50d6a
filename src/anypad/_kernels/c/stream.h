/* Writing past the cache, for outputs that could not stay in it. It saves reading each line first. */
#ifndef ANYPAD_STREAM_H
#define ANYPAD_STREAM_H

#include "bytes.h"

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

/* As repeat_bytes, but only a first piece, which is read again, goes through the cache. */
static void repeat_streamed(char *to, i64 done, i64 total)
{
    const i64 piece = smaller(total, (4096 + done - 1) / done * done);
    repeat_bytes(to, done, piece);
    for (done = piece; total - done >= piece; done += piece)
        stream_bytes(to + done, to, piece);
    memcpy(to + done, to, total - done);
}

#endif
