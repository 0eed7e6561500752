/* An allocation is the result of one Malloc: a slice of an arena on each member that asked for
 * memory. This header answers where any member's slice lies, without communicating. An allocation
 * does not change while it lives, so any thread may ask without a lock. */
#pragma once

#include "memory/pools.h"

enum arx_slice_state {
    ARX_PLACED, /* also for a size of 0 */
    /* Placed, but on pages that were released earlier; see arx_sparse_forget_old_pages. */
    ARX_PLACED_RECOMMITTED,
    ARX_NO_ROOM,   /* no pool has room for the slice, or it is too large for one */
    ARX_NO_MEMORY, /* there is room, but the pages could not be committed */
};

/* What each member tells the others in Malloc about the slice that it has tried to cut. */
struct arx_slice_report {
    uint32_t size; /* the size asked for, capped at UINT32_MAX */
    uint32_t start;
    uint16_t pool_id;
    uint8_t state;
    bool windows_are_scarce;
};

/* Where a slice begins: in which arena, and how far into its owner's part. */
struct arx_location {
    struct arx_arena *arena;
    size_t start;
};

/* A live allocation is in two lists: that of its group, and that of the whole process. */
enum arx_list_kind { ARX_OF_GROUP, ARX_OF_PROCESS, ARX_LIST_KINDS };

struct arx_allocation {
    /* This field comes first, so that a pointer to it can be cast to the allocation. */
    struct arx_extent own_slice;
    struct arx_arena *own_arena; /* NULL if the caller has no slice */

    /* If `reports` is NULL, every member's slice lies at `common`. In a pool the slices then all
     * have `common_size` bytes, and in a dedicated arena each has the size that its owner asked of
     * the window. Otherwise `reports` has an entry for each member, and `common` is the location of
     * the first slice. `common.arena` is NULL until Malloc has succeeded. */
    struct arx_location common;
    size_t common_size;
    struct arx_slice_report *reports;

    struct arx_group *group;
    long serial; /* the same on every member; counts from 1 within the group */
    int stripe_shift;
    size_t positions[ARX_LIST_KINDS];

    /* The group's pools by id, as they were at Malloc, since the group's own table may move. */
    struct arx_arena *pools[];
};

/* Removing an allocation moves the last one into its position. The tables lock guards each list. */
struct arx_allocation_list {
    struct arx_allocation **items;
    size_t count, capacity;
};

/* What the allocator keeps for each group that has allocated memory. */
struct arx_group_memory {
    struct arx_pools pools;
    struct arx_allocation_list live; /* in the same order on every member */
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

/* The address of a member's slice, or NULL if the member asked for nothing. */
static inline char *arx_allocation_base(const struct arx_allocation *allocation, int member)
{
    if (arx_allocation_size(allocation, (size_t)member) == 0)
        return NULL;
    const struct arx_location location = arx_allocation_location(allocation, (size_t)member);

    return (char *)arx_window_member(&location.arena->window, (size_t)member)->base +
           location.start;
}
