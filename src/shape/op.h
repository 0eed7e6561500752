/* This header defines the kinds of one-sided operation. The definitions are the same whether an
 * operation goes through shared memory, MPI RMA or a server. */
#pragma once

#include "shape/shape.h"

#include <string.h>

enum arx_op { ARX_PUT, ARX_GET, ARX_ACC, ARX_RMW, ARX_OP_COUNT };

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
    /* ARX_ADD_TO_COUNTER is a fetch-and-add on one of the library's own counters, such as the word
     * of a mutex. The counter is an aligned long that no other kind of operation touches. So the
     * update needs neither the lock that accumulates take nor any ordering with other operations.
     * Adding 0 reads the counter. */
    ARX_ADD_TO_COUNTER,
    ARX_UPDATE_COUNT
};

/* This struct describes a read-modify-write operation on an int or a long. */
struct arx_rmw {
    enum arx_update update;
    size_t bytes; /* the size of the word */
    long operand; /* the value to add or to store */
    /* A compare-and-swap stores `operand` only if the word equals `comparand`. */
    long comparand;
};

/* arx_word_load and arx_word_store access an int or a long, depending on `bytes`. The word need not
 * be aligned. */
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
