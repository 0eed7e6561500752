#include "path/staging.h"

#include "path/dirty.h"

#include <assert.h>
#include <stdlib.h>

static char *pool;
static size_t used;

void *arx_staging_take(size_t bytes)
{
    bytes = arx_round_up(bytes, ARX_CACHE_LINE);
    assert(bytes <= ARX_STAGING_BYTES);
    if (pool == NULL)
        pool = aligned_alloc(ARX_CACHE_LINE, ARX_STAGING_BYTES);
    if (pool == NULL)
        arx_fail("no memory for a staging buffer of %zu bytes", ARX_STAGING_BYTES);
    if (bytes > ARX_STAGING_BYTES - used)
        arx_dirty_flush_all();
    /* Starting over whenever nothing is pending keeps the same few lines in the cache. */
    if (!arx_dirty_any())
        used = 0;
    used += bytes;
    return pool + used - bytes;
}

void arx_staging_stop(void)
{
    free(pool);
    pool = NULL;
}
