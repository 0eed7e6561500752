/* An allocation is the result of one Malloc. Each member of the group that asked for memory owns a
 * slice, which is a range of bytes in one of the library's windows (an arena). The functions here
 * give the size and address of any member's slice without communicating. An allocation does not
 * change while it exists, so any thread may call these functions without a lock. */
#pragma once

#include "memory/pools.h"

enum arx_slice_state {
    ARX_PLACED, /* The slice has its place and its memory, or the member asked for 0 bytes. */
    /* The slice has its place, but needed new pages in a pool that has released pages before. MPI
     * on the node's other ranks may still have the old pages registered, so those ranks must call
     * arx_sparse_forget_old_pages. */
    ARX_PLACED_RECOMMITTED,
    ARX_NO_ROOM,   /* no pool has room for the slice, or the slice is too large for any pool */
    ARX_NO_MEMORY, /* a pool has room, but there was no memory for the slice's pages */
};

/* In Malloc, each member first tries to place its own slice in one of the group's pools. The member
 * then sends this report of the result to all other members. */
struct arx_slice_report {
    uint32_t size;  /* the number of bytes that the member asked for, capped at UINT32_MAX */
    uint32_t start; /* the slice's offset in the member's part of the pool */
    uint16_t pool_id;
    uint8_t state;           /* an arx_slice_state */
    bool windows_are_scarce; /* see ARX_WINDOW_SCARCITY_THRESHOLD */
};

/* The location of a slice: the arena that holds the slice, and the slice's offset in bytes within
 * its owner's part of that arena. */
struct arx_location {
    struct arx_arena *arena;
    size_t start;
};

/* Until it is freed, an allocation is in two lists: the list of its group's allocations, and the
 * list of all allocations of the process. */
enum arx_list_kind { ARX_GROUP_LIST, ARX_PROCESS_LIST, ARX_LIST_KIND_COUNT };

struct arx_allocation {
    /* The range of `own_arena` that the caller's slice occupies. This field must come first,
     * because lookups cast a pointer to it into a pointer to the allocation. */
    struct arx_extent own_slice;
    struct arx_arena *own_arena; /* NULL if the caller has no slice */

    /* These fields say where each member's slice lies, in one of two forms.
     *
     * If `reports` is NULL, every member's slice has the location `common`. In a pool, all slices
     * then have `common_size` bytes. In a dedicated arena, each slice has the size that its owner
     * requested when the window was opened.
     *
     * Otherwise `reports` has an entry for each member, and `common` is the location of the first
     * member's slice that is not empty. In both forms, `common.arena` is NULL until Malloc has
     * succeeded. */
    struct arx_location common;
    size_t common_size;
    struct arx_slice_report *reports;

    struct arx_group *group;
    /* The allocation's number within its group. It counts from 1, and is the same on every
     * member. */
    long serial;
    int stripe_shift;                      /* log2 of the bytes that one accumulate lock guards */
    size_t positions[ARX_LIST_KIND_COUNT]; /* the allocation's index in each list */

    /* A copy of the group's table of pools, indexed by pool id. The allocation needs its own copy
     * because a later Malloc may reallocate the group's table while another thread reads this
     * one. */
    struct arx_arena *pools[];
};

/* An unordered array of allocations. When an allocation is removed, the last entry moves into its
 * position. arx_tables_lock guards every such list. */
struct arx_allocation_list {
    struct arx_allocation **items;
    size_t count, capacity;
};

/* The allocator's state for one group. It is made by the group's first Malloc. */
struct arx_group_memory {
    struct arx_pools pools;
    /* The group's allocations that have not been freed, in the same order on every member. */
    struct arx_allocation_list live;
};

static inline size_t arx_allocation_size(const struct arx_allocation *allocation, size_t member)
{
    if (allocation->reports != NULL)
        return allocation->reports[member].size;
    if (!allocation->common.arena->is_dedicated)
        return allocation->common_size;
    const struct arx_member *part = arx_window_member(&allocation->common.arena->window, member);

    return part->size - part->padding;
}

static inline struct arx_location arx_allocation_location(const struct arx_allocation *allocation,
                                                          size_t member)
{
    if (allocation->reports == NULL || allocation->reports[member].size == 0)
        return allocation->common;
    const struct arx_slice_report *report = &allocation->reports[member];

    return (struct arx_location){allocation->pools[report->pool_id], report->start};
}

/* Returns the address of a member's memory in the allocation, or NULL if the member asked for 0
 * bytes. */
static inline char *arx_allocation_base(const struct arx_allocation *allocation, int member)
{
    if (arx_allocation_size(allocation, (size_t)member) == 0)
        return NULL;
    const struct arx_location location = arx_allocation_location(allocation, (size_t)member);

    return (char *)arx_window_member(&location.arena->window, (size_t)member)->base +
           location.start;
}
