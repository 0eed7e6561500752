/* From a rank and an address to the region that holds it. */
#pragma once

#include "memory/region.h"

/* How a message names an argument, and what the call does there. */
struct arx_role {
    const char *name;
    bool is_written;
};

/* Each thread caches its last region. A hit in this generation proves that the library runs, that
 * the rank exists and that the allocation lives, with no lock.
 */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_region arx_last_region;

void arx_region_search(int proc, const void *address, struct arx_reach reach,
                       const struct arx_role *role);

/* Ends the job unless the reach lies within one region. The result lasts until this thread's next
 * lookup. */
ARX_INLINE const struct arx_region *
arx_region_find(int proc, const void *address, struct arx_reach reach, const struct arx_role *role)
{
    if (ARX_UNLIKELY(arx_last_region.key != arx_region_key(proc) ||
                     !arx_region_holds(&arx_last_region, address, reach)))
        arx_region_search(proc, address, reach, role);
    return &arx_last_region;
}

/* The allocation whose part on the caller starts at `address`, or NULL. */
struct arx_allocation *arx_region_owned_at(const void *address);
