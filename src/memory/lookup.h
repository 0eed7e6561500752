/* This module finds the region (one rank's memory in one allocation) that holds an address, and
 * checks that a transfer stays inside the region.
 *
 * A lookup tries the region that the thread found last, then the thread's cache of regions, and
 * then the list of live allocations. Only the search of that list takes a lock. Any thread may make
 * a lookup at any time. */
#pragma once

#include "memory/region.h"

/* Describes a pointer argument for error messages: the argument's name, and whether the call writes
 * to the memory that the argument points to. */
struct arx_address_argument {
    const char *name;
    bool is_written;
};

/* The allocations of all groups. The allocator keeps this list up to date. */
ARX_EXTERN struct arx_allocation_list arx_live_allocations;

/* The region that this thread's last lookup found. If its key equals arx_region_key(proc), then the
 * library is running, rank `proc` exists, and the region's allocation has not been freed. */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_region arx_last_region;

/* The slow path of arx_region_find, which is not inlined. It stores the region that it finds in
 * arx_last_region. */
void arx_region_search(int proc, const void *address, struct arx_byte_range reach,
                       const struct arx_address_argument *role);

/* Returns the region on rank `proc` that holds `address`. `reach` is the range of bytes, relative
 * to `address`, that the transfer touches. The job ends with an error unless that whole range lies
 * within the region. The result is valid until this thread's next lookup. */
ARX_INLINE const struct arx_region *arx_region_find(int proc, const void *address,
                                                    struct arx_byte_range reach,
                                                    const struct arx_address_argument *role)
{
    if (ARX_UNLIKELY(arx_last_region.key != arx_region_key(proc) ||
                     !arx_region_holds(&arx_last_region, address, reach)))
        arx_region_search(proc, address, reach, role);
    return &arx_last_region;
}

/* Returns the allocation in which the caller's own memory starts exactly at `address`, or NULL if
 * there is no such allocation. */
struct arx_allocation *arx_allocation_starting_at(const void *address);

/* Frees the sorted indexes that speed up lookups, if so few allocations are left that a linear
 * search is enough. The caller must hold arx_tables_lock for writing. */
void arx_lookup_free_unneeded_indexes(void);
