#include "memory/place.h"

#include "base/locks.h"
#include "procs/world.h"

ARX_THREAD_LOCAL struct arx_place arx_last_place;
_Atomic uint64_t arx_place_era;
const struct arx_allocation *arx_place_advertised;

/* Behind the last place stands a cache of places by rank and 64 KiB of address, for programs that
 * go round several arrays. Threads would have to share it, so they do without. */
static struct arx_place recent_places[1024];

ARX_INLINE void describe(struct arx_place *place, const struct arx_arena *arena,
                         const struct arx_allocation *allocation, size_t member, int proc)
{
    const struct arx_member *part = &arena->window.members[member];

    place->base = part->base + allocation->offset;
    place->size = arx_allocation_size(allocation, member);
    place->mapped = (uintptr_t)part->mapped + allocation->offset;
    place->allocation = allocation;
    place->proc = proc;
    place->member = (int)member;
    place->is_mapped = part->mapped != NULL;
    place->has_rma = arena->window.rma != MPI_WIN_NULL;
}

struct arx_place arx_place_of(const struct arx_allocation *allocation, int member)
{
    struct arx_place place = {.key = 0};

    describe(&place, allocation->arena, allocation, (size_t)member,
             allocation->arena->window.group->world_ranks[member]);
    return place;
}

/* Needs the tables lock. `*arena` is the interval of the rank's arena there, or NULL. */
ARX_INLINE struct arx_allocation *allocation_at(int proc, uintptr_t address,
                                                const struct arx_interval **arena)
{
    *arena = arx_intervals_find(&arx_arenas_by_rank[proc], address);
    if (*arena == NULL)
        return NULL;
    const struct arx_arena *owner = (*arena)->owner;
    const struct arx_interval *slice =
        arx_intervals_find(&owner->slices, address - (*arena)->start);
    return slice != NULL ? slice->owner : NULL;
}

ARX_COLD static _Noreturn void fail_overrun(const struct arx_place *place, const void *address,
                                            struct arx_reach reach, const struct arx_role *role)
{
    if (place->allocation == NULL)
        arx_fail("%s is %p, and the transfer runs off the address space", role->name, address);
    arx_fail("%s %zu bytes %s an allocation of %zu bytes on rank %d, starting at its byte %td "
             "(%s is %p)",
             role->is_written ? "writes" : "reads", (size_t)reach.high - (size_t)reach.low,
             role->is_written ? "into" : "from", place->size, place->proc,
             (ptrdiff_t)arx_place_offset(place, address) + reach.low, role->name, address);
}

/* Such a place gets a key from the past, so that it never hides an allocation. */
static struct arx_place place_outside_the_tables(int proc, const void *address, bool is_in_an_arena,
                                                 const struct arx_role *role)
{
    const struct arx_allocation *advertised = arx_place_advertised;
    struct arx_place place = {.size = PTRDIFF_MAX, .proc = proc, .is_mapped = true};

    arx_require_pointer(address, role->name);
    if (proc != arx_world.rank || is_in_an_arena) {
        place.size = 0;
        if (advertised != NULL) {
            place = arx_place_of(advertised, proc);
            place.base = advertised->arena->window.members[proc].owners_base + advertised->offset;
        }
        if (arx_place_offset(&place, address) >= place.size)
            arx_fail("%s is %p, which is in no allocation on rank %d; it may have been freed",
                     role->name, address, proc);
    }
    place.key = arx_place_key(proc) - (UINT64_C(1) << 32);
    return place;
}

__attribute__((noinline)) static void search_tables(int proc, const void *address,
                                                    struct arx_reach reach,
                                                    const struct arx_role *role,
                                                    struct arx_place *recent)
{
    struct arx_place *place = &arx_last_place;
    const struct arx_interval *arena;

    arx_world_require_rank(proc, "proc");
    arx_tables_read();
    const struct arx_allocation *allocation = allocation_at(proc, (uintptr_t)address, &arena);
    if (ARX_LIKELY(allocation != NULL)) {
        describe(place, arena->owner, allocation, arena->index, proc);
        place->key = arx_place_key(proc);
        if (!arx_threaded)
            *recent = *place;
    }
    arx_tables_release();

    if (ARX_UNLIKELY(allocation == NULL))
        *place = place_outside_the_tables(proc, address, arena != NULL, role);
    if (ARX_UNLIKELY(!arx_place_holds(place, address, reach)))
        fail_overrun(place, address, reach, role);
}

void arx_place_search(int proc, const void *address, struct arx_reach reach,
                      const struct arx_role *role)
{
    struct arx_place *recent = &recent_places[(((uintptr_t)address >> 16) + (size_t)proc * 397) %
                                              ARX_COUNT_OF(recent_places)];

    if (recent->key == arx_place_key(proc) && arx_place_holds(recent, address, reach))
        arx_last_place = *recent;
    else
        search_tables(proc, address, reach, role, recent);
}

struct arx_allocation *arx_place_owned_at(const void *address)
{
    const struct arx_interval *arena;

    arx_tables_read();
    struct arx_allocation *allocation = allocation_at(arx_world.rank, (uintptr_t)address, &arena);
    if (allocation != NULL && arx_allocation_base(allocation, (int)arena->index) != address)
        allocation = NULL;
    arx_tables_release();
    return allocation;
}
