/* Writing around the cache with SSE2. On other machines these are plain copies. */
#include "stream.h"

#include "bytes.h"

#define REREAD_BYTES 4096 /* the least that `repeat_streamed` keeps in cache to copy from */

#if defined(__SSE2__) || defined(_M_X64)

#include <emmintrin.h>

void stream_bytes(char *to, const char *from, i64 bytes)
{
    i64 done = bytes_to_align(to, CACHE_LINE);
    memcpy(to, from, done);
    for (; done + CACHE_LINE <= bytes; done += CACHE_LINE) {
        for (int at = 0; at < CACHE_LINE; at += sizeof(__m128i)) {
            const __m128i vector = _mm_loadu_si128((const void *)(from + done + at));
            _mm_stream_si128((void *)(to + done + at), vector);
        }
    }
    memcpy(to + done, from + done, bytes - done);
}

void finish_streaming(void) { _mm_sfence(); }

#else

void stream_bytes(char *to, const char *from, i64 bytes) { memcpy(to, from, bytes); }

void finish_streaming(void) {}

#endif

void repeat_streamed(char *to, i64 done, i64 total)
{
    const i64 piece = smaller(total, rounded_up(REREAD_BYTES, done));
    repeat_bytes(to, done, piece);
    for (done = piece; total - done >= piece; done += piece)
        stream_bytes(to + done, to, piece);
    memcpy(to + done, to, total - done);
}
