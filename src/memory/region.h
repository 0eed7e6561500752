/* A region is one rank's memory in one allocation. struct arx_region holds everything that a
 * transfer needs to know about that memory. The struct is a plain value that may be copied, and it
 * is valid until the allocation is freed. */
#pragma once

#include "memory/allocation.h"
#include "shape/shape.h"

/* The caller's private memory, which lies outside all allocations, is also described by a region.
 * That region starts at address 0, and its `allocation` is NULL. */
struct arx_region {
    /* The value that arx_region_key(proc) had when the region was looked up. The key no longer
     * matches after any Free. */
    uint64_t key;
    uintptr_t base; /* the region's address, as its owner sees it */
    size_t size;
    const struct arx_allocation *allocation;
    const struct arx_window *window;
    int proc;       /* the owner's world rank */
    int member;     /* the owner's rank in the allocation's group */
    uint32_t start; /* the region's offset in its owner's part of the window */
    bool is_mapped; /* the caller can reach the region by loads and stores */
    bool has_rma;   /* the region lies in an MPI window */
};

ARX_INLINE uint64_t arx_region_key(int proc)
{
    return atomic_load_explicit(&arx_arenas.generation, memory_order_relaxed) | (unsigned)proc;
}

/* Returns the entry for the region's owner in the window's table of members. This function,
 * arx_region_displacement and arx_region_locks must not be called for private memory, which has no
 * window. */
ARX_INLINE const struct arx_member *arx_region_owner(const struct arx_region *region)
{
    return arx_window_member(region->window, (size_t)region->member);
}

/* Returns the displacement at which the region begins in its owner's MPI window. */
ARX_INLINE MPI_Aint arx_region_displacement(const struct arx_region *region)
{
    return (MPI_Aint)arx_region_owner(region)->displacement + region->start;
}

/* Returns the address of the spin locks that an accumulate by loads and stores takes on the region.
 * The locks lie just after the owner's part of the window. The caller must have the region
 * mapped. */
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
                                 struct arx_byte_range reach)
{
    const size_t offset = arx_region_offset(region, address);

    return offset < region->size && (size_t)reach.high <= region->size - offset &&
           -(size_t)reach.low <= offset;
}

/* Returns whether `region` also holds the bytes at another address, so that no new lookup is
 * needed. The answer is always false for the region of private memory, because that region's range
 * includes the addresses of allocations. */
ARX_INLINE bool arx_region_covers(const struct arx_region *region, const void *address,
                                  struct arx_byte_range reach)
{
    return region->allocation != NULL && arx_region_holds(region, address, reach);
}

/* Returns the region that the group rank `member` owns in `allocation`, without an address
 * lookup. */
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
