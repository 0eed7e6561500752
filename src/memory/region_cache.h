/* Each thread's cache of the regions that it has looked up, by rank and address. It takes no lock.
 *
 * A region is filed under the aligned block of addresses that was accessed. Its blocks are the
 * largest, of a few sizes, that are no larger than the region. So a region spans few blocks, and a
 * block meets at most two such regions: one that covers its start, and one that starts inside it.
 */
#pragma once

#include "memory/region.h"

#define ARX_REGION_CACHE_SETS 1024

struct arx_region_cache {
    _Alignas(ARX_CACHE_LINE) struct arx_region sets[ARX_REGION_CACHE_SETS][2];
    uint64_t shifts_in_use; /* bit i: there may be entries for blocks of 2^i bytes */
    int last_shift;
};

/* NULL until the thread's first insertion. */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_region_cache *arx_region_cache;

ARX_INLINE struct arx_region *arx_region_cache_set(struct arx_region_cache *cache, int shift,
                                                   int proc, const void *address)
{
    return cache->sets[(((uintptr_t)address >> shift) + (size_t)proc * 397 + (size_t)shift * 61) %
                       ARX_REGION_CACHE_SETS];
}

/* The valid entry that holds the reach, among those for one size of block, or NULL. */
ARX_INLINE const struct arx_region *arx_region_cache_find_at(struct arx_region_cache *cache,
                                                             int shift, int proc,
                                                             const void *address,
                                                             struct arx_reach reach)
{
    const uint64_t key = arx_region_key(proc);
    const struct arx_region *region = arx_region_cache_set(cache, shift, proc, address);

    /* Without a branch, which random accesses would mispredict. */
    region += (region[1].key == key) & (arx_region_offset(&region[1], address) < region[1].size);
    return region->key == key && arx_region_holds(region, address, reach) ? region : NULL;
}

/* The same for any size of block. */
const struct arx_region *arx_region_cache_find(int proc, const void *address,
                                               struct arx_reach reach);

/* `region` holds `address`. */
void arx_region_cache_insert(const struct arx_region *region, const void *address);
