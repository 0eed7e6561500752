#include "memory/lookup.h"

#include "base/locks.h"
#include "base/trees.h"
#include "memory/region_cache.h"

ARX_THREAD_LOCAL struct arx_region arx_last_region;
struct arx_allocation_list arx_live_allocations;

/* While there are at most this many allocations, a lookup searches them linearly and uses no sorted
 * index. */
#define LINEAR_SEARCH_LIMIT 128

/* Sorting a rank's index costs about as much as this many linear passes through the allocations. An
 * outdated index is rebuilt once the linear searches that it has caused add up to that cost. */
#define PASSES_PER_SORT 16

/* Each thread remembers this many of the allocations that it found last, and a search tries them
 * first, because a program's loop usually works on only a few arrays. */
#define RECENT_ALLOCATION_COUNT 8

#define NOT_FOUND SIZE_MAX

/* An index of the allocations, sorted by their base addresses on one rank. Malloc and Free do not
 * update the index, so it may be out of date. A search must therefore check the position in
 * arx_live_allocations that the index gives. */
struct rank_index {
    struct index_entry {
        uintptr_t base;
        size_t position; /* the allocation's index in arx_live_allocations */
    } * entries;
    size_t count;
    size_t linear_steps_since_sort;
};

/* An array with one index for each world rank. It is NULL while there are so few allocations that a
 * linear search is enough. */
static struct rank_index *indexes;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns whether the allocation at `position` in arx_live_allocations contains `address` on rank
 * `proc`. The unused guard bytes that follow the rank's memory count as part of the allocation, so
 * that an address just past the end is reported as an overrun. */
static bool allocation_holds(size_t position, int proc, uintptr_t address)
{
    if (position >= arx_live_allocations.count)
        return false;
    const struct arx_allocation *allocation = arx_live_allocations.items[position];
    const int member = arx_group_rank_of(allocation->group, proc);
    const char *base = member != ARX_NOT_A_MEMBER ? arx_allocation_base(allocation, member) : NULL;

    return base != NULL && address - (uintptr_t)base <
                               arx_slice_length(arx_allocation_size(allocation, (size_t)member));
}

static size_t search_linearly(int proc, uintptr_t address)
{
    for (size_t position = arx_live_allocations.count; position-- > 0;)
        if (allocation_holds(position, proc, address))
            return position;
    return NOT_FOUND;
}

static int compare_entries(const void *first, const void *second)
{
    return arx_compare(((const struct index_entry *)first)->base,
                       ((const struct index_entry *)second)->base);
}

static void rebuild_index(struct rank_index *index, int proc)
{
    const struct arx_allocation_list *live = &arx_live_allocations;

    *index = (struct rank_index){
        .entries = arx_table_resize(index->entries, live->count, sizeof *index->entries)};
    for (size_t position = 0; position < live->count; position++) {
        const int member = arx_group_rank_of(live->items[position]->group, proc);

        if (member != ARX_NOT_A_MEMBER)
            index->entries[index->count++] = (struct index_entry){
                (uintptr_t)arx_allocation_base(live->items[position], member), position};
    }
    qsort(index->entries, index->count, sizeof *index->entries, compare_entries);
}

/* Finds, by binary search, the last entry whose base is at or below `address`. Returns the position
 * that the entry's allocation had in arx_live_allocations when the index was built. */
static size_t position_from_index(const struct rank_index *index, uintptr_t address)
{
    const struct index_entry *entry = index->entries;

    for (size_t left = index->count; left > 1; left -= left / 2)
        entry = entry[left / 2].base <= address ? entry + left / 2 : entry;
    return index->count > 0 ? entry->position : NOT_FOUND;
}

static size_t search_with_index(int proc, uintptr_t address)
{
    arx_thread_lock(&index_lock);
    if (indexes == NULL)
        indexes = arx_table_new((size_t)arx_world.size, sizeof *indexes);
    struct rank_index *index = &indexes[proc];
    size_t position = position_from_index(index, address);

    if (!allocation_holds(position, proc, address)) {
        position = search_linearly(proc, address);
        index->linear_steps_since_sort += arx_live_allocations.count - position;
        if (index->linear_steps_since_sort > PASSES_PER_SORT * arx_live_allocations.count)
            rebuild_index(index, proc);
    }
    arx_thread_unlock(&index_lock);
    return position;
}

void arx_lookup_free_unneeded_indexes(void)
{
    if (indexes == NULL || arx_live_allocations.count > LINEAR_SEARCH_LIMIT / 2)
        return;
    for (int rank = 0; rank < arx_world.size; rank++)
        arx_table_free(indexes[rank].entries);
    arx_table_free(indexes);
    indexes = NULL;
}

/* Returns the allocation that contains `address` on rank `proc`, or NULL. The caller must hold
 * arx_tables_lock. */
static struct arx_allocation *allocation_on_other_rank(int proc, uintptr_t address)
{
    static ARX_THREAD_LOCAL uint32_t recent[RECENT_ALLOCATION_COUNT];
    static ARX_THREAD_LOCAL unsigned oldest;

    for (int i = 0; i < RECENT_ALLOCATION_COUNT; i++)
        if (allocation_holds(recent[i], proc, address))
            return arx_live_allocations.items[recent[i]];
    const size_t position = arx_live_allocations.count > LINEAR_SEARCH_LIMIT
                                ? search_with_index(proc, address)
                                : search_linearly(proc, address);

    if (position == NOT_FOUND)
        return NULL;
    recent[oldest++ % RECENT_ALLOCATION_COUNT] = (uint32_t)position;
    return arx_live_allocations.items[position];
}

/* Returns the allocation that contains `address` in the caller's own memory, or NULL. `arena` is
 * the result of arx_arena_at(address), and may be NULL. The caller must hold arx_tables_lock. */
static struct arx_allocation *allocation_in_own_part(const struct arx_arena *arena,
                                                     const void *address)
{
    if (arena == NULL)
        return NULL;
    struct arx_allocation *allocation = (struct arx_allocation *)arx_extents_find(
        &arena->slices, (uintptr_t)address - arena->window.own.base);

    /* Ignore an allocation that another thread is in the middle of making or freeing. */
    return allocation != NULL && allocation->common.arena != NULL ? allocation : NULL;
}

ARX_COLD static _Noreturn void fail_overrun(const struct arx_region *region, const void *address,
                                            struct arx_byte_range reach,
                                            const struct arx_address_argument *role)
{
    if (region->allocation == NULL)
        arx_fail_bad_argument("%s is %p, and the transfer runs off the address space", role->name,
                              address);
    arx_fail_bad_argument(
        "%s %zu bytes %s an allocation of %zu bytes on rank %d, starting at its byte %td "
        "(%s is %p)",
        role->is_written ? "writes" : "reads", (size_t)reach.high - (size_t)reach.low,
        role->is_written ? "into" : "from", region->size, region->proc,
        (ptrdiff_t)arx_region_offset(region, address) + reach.low, role->name, address);
}

/* Returns the region that stands for the caller's private memory, which is any memory outside the
 * allocations. This region spans all addresses, including the addresses of allocations, so a later
 * lookup must never reuse it. Its key is therefore made one generation out of date. */
static struct arx_region private_region(void)
{
    return (struct arx_region){.key = arx_region_key(arx_world.rank) - (UINT64_C(1) << 32),
                               .size = PTRDIFF_MAX,
                               .proc = arx_world.rank,
                               .is_mapped = true};
}

static void search_allocations(int proc, const void *address, struct arx_byte_range reach,
                               const struct arx_address_argument *role)
{
    struct arx_region *region = &arx_last_region;
    const bool is_own = proc == arx_world.rank;

    arx_world_require_rank(proc, "proc");
    arx_require_pointer(address, role->name);
    arx_tables_read_lock();
    const struct arx_arena *own_arena = is_own ? arx_arena_at(address) : NULL;
    const struct arx_allocation *allocation =
        is_own ? allocation_in_own_part(own_arena, address)
               : allocation_on_other_rank(proc, (uintptr_t)address);

    if (allocation != NULL) {
        *region = arx_region_of(allocation, arx_group_rank_of(allocation->group, proc));
        region->key = arx_region_key(proc);
    }
    arx_tables_unlock();

    if (allocation != NULL)
        arx_region_cache_insert(region, address);
    else if (is_own && own_arena == NULL)
        *region = private_region();
    else
        arx_fail_bad_argument(
            "%s is %p, which is in no allocation on rank %d; it may have been freed", role->name,
            address, proc);
    if (!arx_region_holds(region, address, reach))
        fail_overrun(region, address, reach, role);
}

ARX_NOINLINE static void search_cache_then_allocations(int proc, const void *address,
                                                       struct arx_byte_range reach,
                                                       const struct arx_address_argument *role)
{
    const struct arx_region *cached = arx_region_cache_find(proc, address, reach);

    if (cached != NULL)
        arx_last_region = *cached;
    else
        search_allocations(proc, address, reach, role);
}

/* The region cache files regions under several block sizes. This function first tries only the
 * block size of the last hit, because most programs use arrays of similar sizes. */
void arx_region_search(int proc, const void *address, struct arx_byte_range reach,
                       const struct arx_address_argument *role)
{
    struct arx_region_cache *cache = arx_region_cache;
    const struct arx_region *cached =
        cache != NULL ? arx_region_cache_find_at(cache, cache->last_shift, proc, address, reach)
                      : NULL;

    if (ARX_LIKELY(cached != NULL))
        arx_last_region = *cached;
    else
        search_cache_then_allocations(proc, address, reach, role);
}

struct arx_allocation *arx_allocation_starting_at(const void *address)
{
    arx_tables_read_lock();
    struct arx_allocation *allocation = allocation_in_own_part(arx_arena_at(address), address);
    arx_tables_unlock();

    return allocation != NULL && arx_allocation_base(allocation, allocation->group->rank) == address
               ? allocation
               : NULL;
}
