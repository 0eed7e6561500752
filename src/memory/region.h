/* A region is one rank's slice of one allocation, with all that a transfer needs to know about it.
 * It is a plain value that may be copied, and it is valid until the allocation is freed. */
#pragma once

#include "memory/allocation.h"
#include "shape/shape.h"

/* The caller's private memory is a region too, which starts at address 0 and has no allocation. */
struct arx_region {
    uint64_t key; /* the rank, and the generation in which this was looked up */
    uintptr_t base;
    size_t size;
    const struct arx_allocation *allocation;
    const struct arx_window *window;
    int proc;
    int member;
    uint32_t start; /* the offset in its owner's part of the window */
    bool is_mapped; /* the caller can load and store in it */
    bool has_rma;   /* others may reach it through MPI */
};

ARX_INLINE uint64_t arx_region_key(int proc)
{
    return atomic_load_explicit(&arx_arenas.generation, memory_order_relaxed) | (unsigned)proc;
}

/* Returns the window's entry for the region's owner. Like arx_region_displacement and
 * arx_region_locks, this needs a region that has an allocation. */
ARX_INLINE const struct arx_member *arx_region_owner(const struct arx_region *region)
{
    return arx_window_member(region->window, (size_t)region->member);
}

/* Where the region begins in its owner's RMA window. */
ARX_INLINE MPI_Aint arx_region_displacement(const struct arx_region *region)
{
    return (MPI_Aint)arx_region_owner(region)->displacement + region->start;
}

/* The stripe locks, which lie in the tail of the owner's part. The region must be mapped. */
ARX_INLINE void *arx_region_locks(const struct arx_region *region)
{
    return (void *)(region->base - region->start + arx_region_owner(region)->size);
}

ARX_INLINE size_t arx_region_offset(const struct arx_region *region, const void *address)
{
    return (uintptr_t)address - region->base;
}

ARX_INLINE char *arx_region_pointer(const struct arx_region *region, size_t offset)
{
    return (char *)(region->base + offset);
}

ARX_INLINE bool arx_region_holds(const struct arx_region *region, const void *address,
                                 struct arx_reach reach)
{
    const size_t offset = arx_region_offset(region, address);

    return offset < region->size && (size_t)reach.high <= region->size - offset &&
           -(size_t)reach.low <= offset;
}

/* Whether `region` can be reused for another address without a lookup. Private memory never can,
 * because its range includes the addresses of allocations. */
ARX_INLINE bool arx_region_covers(const struct arx_region *region, const void *address,
                                  struct arx_reach reach)
{
    return region->allocation != NULL && arx_region_holds(region, address, reach);
}

/* A member's slice of an allocation that is already known. */
static inline struct arx_region arx_region_of(const struct arx_allocation *allocation, int member)
{
    const struct arx_location location = arx_allocation_location(allocation, (size_t)member);
    const struct arx_window *window = &location.arena->window;
    const uintptr_t base = arx_window_member(window, (size_t)member)->base + location.start;
    const int proc = allocation->group->world_ranks[member];

    return (struct arx_region){.base = base,
                               .size = arx_allocation_size(allocation, (size_t)member),
                               .allocation = allocation,
                               .window = window,
                               .proc = proc,
                               .member = member,
                               .start = (uint32_t)location.start,
                               .is_mapped = arx_window_is_mapped(window, proc),
                               .has_rma = window->rma != MPI_WIN_NULL};
}
