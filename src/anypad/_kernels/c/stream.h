/* Writing around the cache, for outputs that could not stay in it. It saves reading each line. */
#ifndef ANYPAD_STREAM_H
#define ANYPAD_STREAM_H

#include "basics.h"

#define SHORTEST_STREAM 1024 /* bytes; a shorter copy is mostly partial cache lines */
#define SHORTEST_STREAMED_REPEAT (16 * SHORTEST_STREAM)

void stream_bytes(char *to, const char *from, i64 bytes);

/* As `repeat_bytes`, but only a first piece, which is read again, goes through the cache. */
void repeat_streamed(char *to, i64 done, i64 total);

/* Let other threads see all that this one has streamed. */
void finish_streaming(void);

#endif
