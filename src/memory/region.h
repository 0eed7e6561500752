/* Regions: what transfers know of the memory that they name. */
#pragma once

#include "memory/allocation.h"
#include "shape/shape.h"

/* One rank's part of an allocation, as the caller sees it. The caller's own private memory is a
 * region too: it starts at address 0, and has no allocation. */
struct arx_region {
    uint64_t key; /* the rank, and the generation in which this was looked up */
    uintptr_t base;
    size_t size;
    uintptr_t mapped;
    const struct arx_allocation *allocation;
    const struct arx_window *window;
    int proc;
    int member;
    uint32_t start; /* in its owner's part of the window */
    bool is_mapped;
    bool has_rma; /* others may reach it through MPI */
};

ARX_INLINE uint64_t arx_region_key(int proc)
{
    return atomic_load_explicit(&arx_arenas.generation, memory_order_relaxed) | (unsigned)proc;
}

/* These three need a region that has an allocation. */
ARX_INLINE const struct arx_member *arx_region_owner(const struct arx_region *region)
{
    return arx_window_member(region->window, (size_t)region->member);
}

/* Where the region begins in its owner's RMA window. */
ARX_INLINE MPI_Aint arx_region_displacement(const struct arx_region *region)
{
    return (MPI_Aint)arx_region_owner(region)->displacement + region->start;
}

/* The stripe locks in the tail of the owner's part; needs a mapped region. */
ARX_INLINE void *arx_region_locks(const struct arx_region *region)
{
    return (void *)(region->mapped - region->start + arx_region_owner(region)->size);
}

ARX_INLINE size_t arx_region_offset(const struct arx_region *region, const void *address)
{
    return (uintptr_t)address - region->base;
}

ARX_INLINE char *arx_region_pointer(const struct arx_region *region, size_t offset)
{
    return (char *)(region->mapped + offset);
}

ARX_INLINE bool arx_region_holds(const struct arx_region *region, const void *address,
                                 struct arx_reach reach)
{
    const size_t offset = arx_region_offset(region, address);

    return offset < region->size && (size_t)reach.high <= region->size - offset &&
           -(size_t)reach.low <= offset;
}

/* Whether `region` can be reused for another address without a lookup. Never for private memory,
 * whose range includes the allocations' addresses. */
ARX_INLINE bool arx_region_covers(const struct arx_region *region, const void *address,
                                  struct arx_reach reach)
{
    return region->allocation != NULL && arx_region_holds(region, address, reach);
}

ARX_INLINE void arx_region_describe(struct arx_region *region,
                                    const struct arx_allocation *allocation,
                                    struct arx_location location, size_t member, int proc)
{
    const struct arx_window *window = &location.arena->window;
    const char *mapped = arx_window_mapped(window, proc);

    region->base = arx_window_base(window, member, proc) + location.start;
    region->size = arx_allocation_size(allocation, member);
    region->mapped = (uintptr_t)mapped + location.start;
    region->allocation = allocation;
    region->window = window;
    region->start = (uint32_t)location.start;
    region->proc = proc;
    region->member = (int)member;
    region->is_mapped = mapped != NULL;
    region->has_rma = window->rma != MPI_WIN_NULL;
}

/* A member's part of an allocation that is already known. */
static inline struct arx_region arx_region_of(const struct arx_allocation *allocation, int member)
{
    struct arx_region region = {.key = 0};

    arx_region_describe(&region, allocation, arx_allocation_location(allocation, (size_t)member),
                        (size_t)member, arx_allocation_group(allocation)->world_ranks[member]);
    return region;
}
