/* Staging buffers hold data that has been packed or scaled for sending, or that waits to be
 * unpacked. Freed buffers are kept for reuse, since a network card has probably registered them. */
#pragma once

#include "base/compiler.h"

/* A channel completes what is pending before it stages more than this. */
#ifdef ARX_TINY_LIMITS
#define ARX_STAGING_LIMIT (2 * ARX_MIB)
#else
#define ARX_STAGING_LIMIT (8 * ARX_MIB)
#endif

/* The most that one operation stages. Several such pieces fit within the limit, so that one can
 * travel while the next is filled. */
#define ARX_STAGING_PIECE ARX_MIB

/* A channel's pool of staging buffers. A zeroed struct is an empty pool. */
struct arx_staging {
    struct arx_staging_header *free[21]; /* list i has the free buffers of 2^i bytes */
    size_t bytes_in_use, bytes_free;
};

static inline bool arx_staging_is_short(const struct arx_staging *staging, size_t bytes)
{
    return staging->bytes_in_use + bytes > ARX_STAGING_LIMIT;
}

/* The buffer is aligned to a cache line. */
void *arx_staging_acquire(struct arx_staging *staging, size_t bytes);

/* Does nothing if `buffer` is NULL. */
void arx_staging_release(struct arx_staging *staging, void *buffer);

/* Frees the buffers that are not in use. */
void arx_staging_destroy(struct arx_staging *staging);
