/* The kinds of operation, independent of the channel that carries them. */
#pragma once

#include "shape/shape.h"

#include <string.h>

enum arx_op { ARX_PUT, ARX_GET, ARX_ACC, ARX_RMW, ARX_OPS };

ARX_INLINE bool arx_op_is_atomic(enum arx_op op)
{
    return op == ARX_ACC || op == ARX_RMW;
}

ARX_INLINE enum arx_side arx_op_remote_side(enum arx_op op)
{
    return op == ARX_GET ? ARX_SRC : ARX_DST;
}

ARX_INLINE enum arx_side arx_op_local_side(enum arx_op op)
{
    return op == ARX_GET ? ARX_DST : ARX_SRC;
}

enum arx_update {
    ARX_FETCH_ADD,
    ARX_FETCH_SWAP,
    ARX_COMPARE_SWAP,
    /* A fetch-and-add on one of the library's own counters. That is an aligned long which nothing
     * else touches, so it needs neither a stripe lock nor any ordering. Adding 0 just reads it. */
    ARX_COUNT,
    ARX_UPDATES
};

/* A read-modify-write of an int or a long. */
struct arx_rmw {
    enum arx_update update;
    size_t bytes;
    long operand;
    long comparand; /* a compare-and-swap stores the operand only if the word holds this */
};

/* These two load and store an int or a long, which need not be aligned. */
ARX_INLINE long arx_word_load(const void *word, size_t bytes)
{
    int narrow;
    long wide;

    if (bytes == sizeof wide) {
        memcpy(&wide, word, sizeof wide);
        return wide;
    }
    memcpy(&narrow, word, sizeof narrow);
    return narrow;
}

ARX_INLINE void arx_word_store(void *word, size_t bytes, long value)
{
    const int narrow = (int)value;

    if (bytes == sizeof value)
        memcpy(word, &value, sizeof value);
    else
        memcpy(word, &narrow, sizeof narrow);
}
