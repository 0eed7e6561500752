/* From a rank and an address to the allocation that holds it. */
#ifndef ARX_PLACE_H
#define ARX_PLACE_H

#include "memory/allocation.h"
#include "shape/shape.h"

/* One rank's part of an allocation, as the caller sees it. The caller's own private memory is a
 * place too: it starts at address 0, and has no allocation. */
struct arx_place {
    uint64_t key; /* the rank, and the generation in which this was looked up */
    uintptr_t base;
    size_t size;
    uintptr_t mapped;
    const struct arx_allocation *allocation;
    const struct arx_slice *slice;
    int proc;
    int member;
    bool is_mapped;
    bool has_rma; /* others may reach it through MPI */
};

/* How a message names an argument, and what the call does there. */
struct arx_role {
    const char *name;
    bool is_written;
};

/* Each thread caches its last place. Any Free invalidates it by starting a new generation, so a hit
 * proves that the library runs, that the rank exists and that the allocation lives, with no lock.
 */
ARX_EXTERN ARX_THREAD_LOCAL struct arx_place arx_last_place;
ARX_EXTERN _Atomic uint64_t arx_place_generation;

/* An allocation of the world whose owners send its addresses around, or NULL. A lookup accepts the
 * owner's own address for it too, unless that address lies in another allocation. */
ARX_EXTERN const struct arx_allocation *arx_place_advertised;

static inline void arx_places_invalidate(void)
{
    atomic_fetch_add_explicit(&arx_place_generation, UINT64_C(1) << 32, memory_order_relaxed);
}

ARX_INLINE uint64_t arx_place_key(int proc)
{
    return atomic_load_explicit(&arx_place_generation, memory_order_relaxed) | (unsigned)proc;
}

/* These four need a place that has an allocation. */
ARX_INLINE const struct arx_window *arx_place_window(const struct arx_place *place)
{
    return &place->slice->arena->window;
}

ARX_INLINE const struct arx_member *arx_place_owner(const struct arx_place *place)
{
    return &arx_place_window(place)->members[place->member];
}

/* Where the place begins in its owner's part of the window. */
ARX_INLINE size_t arx_place_start(const struct arx_place *place)
{
    return place->slice->extent.start;
}

/* The stripe locks in the tail of the owner's part; needs a mapped place. */
ARX_INLINE void *arx_place_locks(const struct arx_place *place)
{
    return arx_place_owner(place)->mapped + arx_place_owner(place)->size;
}

ARX_INLINE size_t arx_place_offset(const struct arx_place *place, const void *address)
{
    return (uintptr_t)address - place->base;
}

ARX_INLINE char *arx_place_pointer(const struct arx_place *place, size_t offset)
{
    return (char *)(place->mapped + offset);
}

ARX_INLINE bool arx_place_holds(const struct arx_place *place, const void *address,
                                struct arx_reach reach)
{
    const size_t offset = arx_place_offset(place, address);

    return offset < place->size && (size_t)reach.high <= place->size - offset &&
           -(size_t)reach.low <= offset;
}

/* Whether `place` can be reused for another address without a lookup. Never for private memory,
 * whose range includes the allocations' addresses. */
ARX_INLINE bool arx_place_covers(const struct arx_place *place, const void *address,
                                 struct arx_reach reach)
{
    return place->allocation != NULL && arx_place_holds(place, address, reach);
}

void arx_place_search(int proc, const void *address, struct arx_reach reach,
                      const struct arx_role *role);

/* Ends the job unless the reach lies within one place. The result lasts until this thread's next
 * lookup. */
ARX_INLINE const struct arx_place *
arx_place_find(int proc, const void *address, struct arx_reach reach, const struct arx_role *role)
{
    if (ARX_UNLIKELY(arx_last_place.key != arx_place_key(proc) ||
                     !arx_place_holds(&arx_last_place, address, reach)))
        arx_place_search(proc, address, reach, role);
    return &arx_last_place;
}

/* A member's part of an allocation that is already known. */
struct arx_place arx_place_of(const struct arx_allocation *allocation, int member);

/* The allocation whose part on the caller starts at `address`, or NULL. */
struct arx_allocation *arx_place_owned_at(const void *address);

#endif
