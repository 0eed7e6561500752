/* Finds the region that holds an address on a rank, and checks that a transfer stays inside it.
 *
 * A lookup tries the thread's last region, then the thread's cache of regions, and then the live
 * allocations. Only that last step takes a lock. Any thread may look up at any time. */
#pragma once

#include "memory/region.h"

/* How an error message names an argument, and whether the call writes there. */
struct arx_role {
    const char *name;
    bool is_written;
};

/* The allocations of all groups. The allocator keeps this list up to date. */
ARX_EXTERN struct arx_allocation_list arx_live_allocations;

/* The region of this thread's last lookup. If its key is current, then the library is running, the
 * rank exists, and the allocation is alive. */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_region arx_last_region;

/* The part of arx_region_find that is not inlined. It leaves its result in arx_last_region. */
void arx_region_search(int proc, const void *address, struct arx_reach reach,
                       const struct arx_role *role);

/* Ends the job unless all that the transfer reaches lies within one region. The result is valid
 * until this thread's next lookup. */
ARX_INLINE const struct arx_region *
arx_region_find(int proc, const void *address, struct arx_reach reach, const struct arx_role *role)
{
    if (ARX_UNLIKELY(arx_last_region.key != arx_region_key(proc) ||
                     !arx_region_holds(&arx_last_region, address, reach)))
        arx_region_search(proc, address, reach, role);
    return &arx_last_region;
}

/* Returns the allocation whose slice on the caller starts at `address`, or NULL. */
struct arx_allocation *arx_region_owned_at(const void *address);

/* Frees the tables that speed up searches, if few allocations are left. Needs the tables lock for
 * writing. */
void arx_lookup_shrink(void);
