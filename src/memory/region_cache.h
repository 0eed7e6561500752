/* This module gives each thread a cache of the regions that the thread has looked up. (A region is
 * one rank's memory in one allocation.) The cache takes no lock. Every Free invalidates all of the
 * cache's entries.
 *
 * The cache is a hash table. Its key is the rank and the aligned block of addresses that was
 * accessed. Blocks come in a few sizes, and a region is filed under the largest block size that
 * does not exceed the region's own size. A region therefore spans only a few blocks. Also, a block
 * overlaps at most two regions that are filed under its size: a region that covers the block's
 * first byte, and a region that starts inside the block. Each set of the table has two entries, one
 * for each of these cases. */
#pragma once

#include "memory/region.h"

#define ARX_REGION_CACHE_SETS 1024

struct arx_region_cache {
    _Alignas(ARX_CACHE_LINE) struct arx_region sets[ARX_REGION_CACHE_SETS][2];
    uint64_t shifts_in_use; /* bit i is set if there may be entries for blocks of 2^i bytes */
    int last_shift;         /* log2 of the block size of the last hit or insertion */
};

/* This thread's cache. The pointer is NULL until the thread first inserts a region. */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_region_cache *arx_region_cache;

ARX_INLINE struct arx_region *arx_region_cache_bucket(struct arx_region_cache *cache, int shift,
                                                      int proc, const void *address)
{
    return cache->sets[(((uintptr_t)address >> shift) + (size_t)proc * 397 + (size_t)shift * 61) %
                       ARX_REGION_CACHE_SETS];
}

/* Returns the cached region on rank `proc` that holds all the bytes of a transfer, or NULL. Only
 * entries that are filed under blocks of 2^shift bytes are tried. */
ARX_INLINE const struct arx_region *arx_region_cache_find_at(struct arx_region_cache *cache,
                                                             int shift, int proc,
                                                             const void *address,
                                                             struct arx_byte_range reach)
{
    const uint64_t key = arx_region_key(proc);
    const struct arx_region *region = arx_region_cache_bucket(cache, shift, proc, address);

    /* Choose between the two entries without a branch, which random accesses would mispredict. */
    region += (region[1].key == key) & (arx_region_offset(&region[1], address) < region[1].size);
    return region->key == key && arx_region_holds(region, address, reach) ? region : NULL;
}

/* Like arx_region_cache_find_at, but tries every size of block that is in use. */
const struct arx_region *arx_region_cache_find(int proc, const void *address,
                                               struct arx_byte_range reach);

/* Adds a region to the cache, under the block that contains `address`. The address must lie in the
 * region. */
void arx_region_cache_insert(const struct arx_region *region, const void *address);
