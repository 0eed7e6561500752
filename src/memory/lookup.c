#include "memory/lookup.h"

#include "base/locks.h"
#include "memory/group_memory.h"
#include "memory/region_cache.h"
#include "procs/group.h"

ARX_THREAD_LOCAL struct arx_region arx_last_region;

/* A loop works on a few arrays at a time, so a search in turn tries the last hits first. */
#define RECENT_HITS 8

struct recent_hits {
    uint16_t positions[RECENT_HITS];
    unsigned oldest;
};

/* An address on a rank, and what has been found there so far. */
struct search {
    int proc;
    uintptr_t address;
    struct arx_interval part; /* the rank's part of an arena, or has no owner */
    struct arx_allocation *allocation;
    struct arx_location location;
};

/* Tries the newest first. */
ARX_INLINE bool search_in_turn(struct search *search, struct recent_hits *recent, size_t count,
                               bool (*finds_at)(struct search *search, size_t position))
{
    for (int i = 0; i < RECENT_HITS; i++)
        if (recent->positions[i] < count && finds_at(search, recent->positions[i]))
            return true;
    for (size_t position = count; position-- > 0;)
        if (finds_at(search, position)) {
            recent->positions[recent->oldest++ % RECENT_HITS] = (uint16_t)position;
            return true;
        }
    return false;
}

static bool finds_arena_at(struct search *search, size_t position)
{
    struct arx_arena *arena = arx_arenas.published[position];
    const int member = arx_group_rank_of(arena->window.group, search->proc);

    if (member == ARX_NOT_A_MEMBER)
        return false;
    const struct arx_interval part = arx_arena_interval(arena, (size_t)member, search->proc);

    if (search->address - part.start >= part.length)
        return false;
    search->part = part;
    return true;
}

static bool finds_allocation_at(struct search *search, size_t position)
{
    const struct arx_arena *arena = search->part.owner;
    struct arx_allocation *allocation = arena->window.group->memory->live[position];

    if (!allocation->is_by_member)
        return false;
    const struct arx_location location = arx_allocation_location(allocation, search->part.index);
    const size_t size = arx_allocation_size(allocation, search->part.index);

    if (location.arena != arena || size == 0 ||
        search->address - search->part.start - location.start >= arx_slice_length(size))
        return false;
    search->allocation = allocation;
    search->location = location;
    return true;
}

/* Needs the tables lock. */
ARX_INLINE struct search search_at(int proc, const void *address)
{
    static ARX_THREAD_LOCAL struct recent_hits arenas, allocations;
    struct search search = {proc, (uintptr_t)address, .part = {.owner = NULL}};

    if (arx_world_is_on_node(proc)) {
        const struct arx_interval *found =
            arx_intervals_find(&arx_arenas.by_rank[arx_world.node_ranks[proc]], search.address);

        if (found != NULL)
            search.part = *found;
    } else {
        search_in_turn(&search, &arenas, arx_arenas.published_count, finds_arena_at);
    }
    struct arx_arena *arena = search.part.owner;
    if (arena == NULL)
        return search;
    const struct arx_slice_list *list = arx_arena_slices(arena, (int)search.part.index);

    if (list == NULL) {
        search_in_turn(&search, &allocations, arena->window.group->memory->live_count,
                       finds_allocation_at);
        return search;
    }
    const struct arx_slice *slice = (const struct arx_slice *)arx_extents_find(
        &list->extents, search.address - search.part.start);

    if (slice != NULL) {
        search.allocation = slice->allocation;
        search.location = (struct arx_location){arena, slice->extent.start};
    }
    return search;
}

ARX_COLD static _Noreturn void fail_overrun(const struct arx_region *region, const void *address,
                                            struct arx_reach reach, const struct arx_role *role)
{
    if (region->allocation == NULL)
        arx_refuse("%s is %p, and the transfer runs off the address space", role->name, address);
    arx_refuse("%s %zu bytes %s an allocation of %zu bytes on rank %d, starting at its byte %td "
               "(%s is %p)",
               role->is_written ? "writes" : "reads", (size_t)reach.high - (size_t)reach.low,
               role->is_written ? "into" : "from", region->size, region->proc,
               (ptrdiff_t)arx_region_offset(region, address) + reach.low, role->name, address);
}

/* A stale key keeps such a region out of the caches, where it would shadow real allocations. */
static struct arx_region region_outside_the_tables(int proc, const void *address,
                                                   bool is_in_an_arena, const struct arx_role *role)
{
    const struct arx_allocation *advertised = arx_arenas.advertised;
    struct arx_region region = {.size = PTRDIFF_MAX, .proc = proc, .is_mapped = true};
    const uintptr_t mark = (uintptr_t)address & ARX_OWNERS_ADDRESS;

    arx_require_pointer(address, role->name);
    if (proc != arx_world.rank || is_in_an_arena || mark != 0) {
        region.size = 0;
        if (advertised != NULL) {
            region = arx_region_of(advertised, proc);
            region.base = arx_region_owner(&region)->owners_base + region.start + mark;
        }
        if (arx_region_offset(&region, address) >= region.size)
            arx_refuse("%s is %p, which is in no allocation on rank %d; it may have been freed",
                       role->name, address, proc);
    }
    region.key = arx_region_key(proc) - (UINT64_C(1) << 32);
    return region;
}

static void search_tables(int proc, const void *address, struct arx_reach reach,
                          const struct arx_role *role)
{
    struct arx_region *region = &arx_last_region;

    arx_world_require_rank(proc, "proc");
    arx_tables_read_lock();
    const struct search found = search_at(proc, address);
    if (ARX_LIKELY(found.allocation != NULL)) {
        arx_region_describe(region, found.allocation, found.location, found.part.index, proc);
        region->key = arx_region_key(proc);
    }
    arx_tables_unlock();

    if (ARX_UNLIKELY(found.allocation == NULL))
        *region = region_outside_the_tables(proc, address, found.part.owner != NULL, role);
    if (ARX_UNLIKELY(!arx_region_holds(region, address, reach)))
        fail_overrun(region, address, reach, role);
    if (ARX_LIKELY(found.allocation != NULL))
        arx_region_cache_insert(region, address);
}

ARX_NOINLINE static void search_further(int proc, const void *address, struct arx_reach reach,
                                        const struct arx_role *role)
{
    const struct arx_region *cached = arx_region_cache_find(proc, address, reach);

    if (cached != NULL)
        arx_last_region = *cached;
    else
        search_tables(proc, address, reach, role);
}

void arx_region_search(int proc, const void *address, struct arx_reach reach,
                       const struct arx_role *role)
{
    struct arx_region_cache *cache = arx_region_cache;
    const struct arx_region *cached =
        cache != NULL ? arx_region_cache_find_at(cache, cache->last_shift, proc, address, reach)
                      : NULL;

    if (ARX_LIKELY(cached != NULL))
        arx_last_region = *cached;
    else
        search_further(proc, address, reach, role);
}

struct arx_allocation *arx_region_owned_at(const void *address)
{
    arx_tables_read_lock();
    const struct search found = search_at(arx_world.rank, address);
    const bool starts_there =
        found.allocation != NULL &&
        arx_allocation_base(found.allocation, (int)found.part.index) == address;
    arx_tables_unlock();
    return starts_there ? found.allocation : NULL;
}
