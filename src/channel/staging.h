/* This module allocates staging buffers, which are temporary buffers for a transfer's data. They
 * hold data that has been packed or scaled for sending, or that has been received and is still to
 * be unpacked. Released buffers are kept for reuse, because MPI has probably registered them with
 * the network card. */
#pragma once

#include "base/compiler.h"

/* The limit on the bytes in a channel's staging buffers. Before a channel would exceed it, the
 * channel waits for its pending operations to complete. */
#ifdef ARX_TINY_LIMITS
#define ARX_STAGING_LIMIT (2 * ARX_MIB)
#else
#define ARX_STAGING_LIMIT (8 * ARX_MIB)
#endif

/* The maximum size of one staging buffer. Several such buffers fit within ARX_STAGING_LIMIT, so
 * that one can be sent while the next is filled. */
#define ARX_MAX_STAGING_BUFFER_BYTES ARX_MIB

/* A channel's pool of staging buffers. A zeroed struct is an empty pool. */
struct arx_staging {
    struct arx_staging_header *free[21]; /* list i has the free buffers of 2^i bytes */
    size_t bytes_in_use, bytes_free;
};

static inline bool arx_staging_would_exceed_limit(const struct arx_staging *staging, size_t bytes)
{
    return staging->bytes_in_use + bytes > ARX_STAGING_LIMIT;
}

/* Returns a buffer of at least `bytes` bytes that is aligned to a cache line. */
void *arx_staging_acquire(struct arx_staging *staging, size_t bytes);

/* Returns a buffer to the pool. Does nothing if `buffer` is NULL. */
void arx_staging_release(struct arx_staging *staging, void *buffer);

/* Frees the buffers that are not in use. */
void arx_staging_destroy(struct arx_staging *staging);
