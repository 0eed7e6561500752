/* Each thread's cache of the regions that it has looked up, by rank and address. It takes no lock,
 * and every Free outdates all its entries.
 *
 * The cache is a hash table whose key is the rank and the aligned block of addresses that was
 * accessed. Blocks come in a few sizes, and a region uses the largest that is no larger than
 * itself. A region therefore spans few blocks, and a block meets at most two regions that use its
 * size: one that covers its start, and one that starts inside it. A set has an entry for each of
 * the two. */
#pragma once

#include "memory/region.h"

#define ARX_REGION_CACHE_SETS 1024

struct arx_region_cache {
    _Alignas(ARX_CACHE_LINE) struct arx_region sets[ARX_REGION_CACHE_SETS][2];
    uint64_t shifts_in_use; /* bit i is set if there may be entries for blocks of 2^i bytes */
    int last_shift;         /* the block size of the last hit or insertion */
};

/* NULL until the thread's first insertion. */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_region_cache *arx_region_cache;

ARX_INLINE struct arx_region *arx_region_cache_set(struct arx_region_cache *cache, int shift,
                                                   int proc, const void *address)
{
    return cache->sets[(((uintptr_t)address >> shift) + (size_t)proc * 397 + (size_t)shift * 61) %
                       ARX_REGION_CACHE_SETS];
}

/* Returns the region that holds all of the transfer, or NULL. It tries only blocks of 2^shift
 * bytes. */
ARX_INLINE const struct arx_region *arx_region_cache_find_at(struct arx_region_cache *cache,
                                                             int shift, int proc,
                                                             const void *address,
                                                             struct arx_reach reach)
{
    const uint64_t key = arx_region_key(proc);
    const struct arx_region *region = arx_region_cache_set(cache, shift, proc, address);

    /* Choose between the two entries without a branch, which random accesses would mispredict. */
    region += (region[1].key == key) & (arx_region_offset(&region[1], address) < region[1].size);
    return region->key == key && arx_region_holds(region, address, reach) ? region : NULL;
}

/* Like arx_region_cache_find_at, but tries every size of block that is in use. */
const struct arx_region *arx_region_cache_find(int proc, const void *address,
                                               struct arx_reach reach);

/* Files a region under the block of `address`, which must lie in the region. */
void arx_region_cache_insert(const struct arx_region *region, const void *address);
