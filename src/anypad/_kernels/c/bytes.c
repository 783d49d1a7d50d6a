/* The copies that are too long to inline. */
#include "bytes.h"

#include "words.h"

#define CACHED_PIECE 8192 /* bytes; `repeat_bytes` rereads about this much, which stays in cache */

VECTORISED void copy_aligned(char *to, const char *from, i64 bytes)
{
    const i64 skew = bytes_to_align(to, CACHE_LINE);
    copy_lines(to, from, CACHE_LINE);
    copy_lines(to + skew, from + skew, bytes - skew);
}

/* memcpy may use `rep movsb`, which AMD's and Skylake's cores do slower than aligned vectors. */
void copy_long(char *to, const char *from, i64 bytes)
{
    if (IS_AMD || IS_SKYLAKE)
        copy_aligned(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

void repeat_bytes(char *to, i64 done, i64 total)
{
    i64 piece = done;
    while (done < total) {
        const i64 bytes = smaller(piece, total - done);
        copy_bytes(to + done, to, bytes);
        done += bytes;
        if (piece < CACHED_PIECE)
            piece = done;
    }
}

VECTORISED void repeat_word(char *to, i64 word, i64 total)
{
    WITH_WORD(word, gather_words(to + WORD, to, total / WORD - 1, 0, WORD));
}

void repeat_item(char *to, i64 itemsize, i64 total)
{
    if (is_word(itemsize))
        repeat_word(to, itemsize, total);
    else
        repeat_bytes(to, itemsize, total);
}
