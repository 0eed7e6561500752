#include "memory/region_cache.h"

#include <pthread.h>
#include <stdlib.h>

/* The cache's blocks of addresses have 2^6 bytes, 2^9 bytes, 2^12 bytes, and so on. */
#define SMALLEST_BLOCK_SHIFT 6
#define BLOCK_SHIFT_STEP 3

ARX_THREAD_LOCAL struct arx_region_cache *arx_region_cache;

/* This key's destructor frees a thread's cache when the thread ends. The cache is on the heap
 * because a library that is loaded by dlopen gets very little thread-local storage. */
static pthread_key_t cleanup_key;

/* Frees the cache of a thread that is ending. The pointer is cleared because the destructor of
 * another pthread key may still call the library afterwards, and the thread must then get a new
 * cache. */
static void free_cache(void *block)
{
    arx_region_cache = NULL;
    free(block);
}

static void create_cleanup_key(void)
{
    if (pthread_key_create(&cleanup_key, free_cache) != 0)
        arx_fail("the process has no thread-specific keys left");
}

static struct arx_region_cache *new_cache(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *block = arx_new(1, sizeof(struct arx_region_cache) + ARX_CACHE_LINE);

    pthread_once(&once, create_cleanup_key);
    pthread_setspecific(cleanup_key, block);
    return (struct arx_region_cache *)arx_round_up((uintptr_t)block, ARX_CACHE_LINE);
}

const struct arx_region *arx_region_cache_find(int proc, const void *address,
                                               struct arx_byte_range reach)
{
    struct arx_region_cache *cache = arx_region_cache;

    for (uint64_t untried_shifts = cache != NULL ? cache->shifts_in_use : 0; untried_shifts != 0;
         untried_shifts &= untried_shifts - 1) {
        const int shift = __builtin_ctzl(untried_shifts);
        const struct arx_region *region =
            arx_region_cache_find_at(cache, shift, proc, address, reach);

        if (region != NULL) {
            cache->last_shift = shift;
            return region;
        }
    }
    return NULL;
}

void arx_region_cache_insert(const struct arx_region *region, const void *address)
{
    const int log_size = 63 - __builtin_clzl(region->size | (size_t)1 << SMALLEST_BLOCK_SHIFT);
    const int shift = log_size / BLOCK_SHIFT_STEP * BLOCK_SHIFT_STEP;
    const bool starts_inside = region->base > (uintptr_t)address >> shift << shift;

    if (arx_region_cache == NULL)
        arx_region_cache = new_cache();
    arx_region_cache_bucket(arx_region_cache, shift, region->proc, address)[starts_inside] =
        *region;
    arx_region_cache->shifts_in_use |= UINT64_C(1) << shift;
    arx_region_cache->last_shift = shift;
}
