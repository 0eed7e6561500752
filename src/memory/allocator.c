#include "memory/allocator.h"

#include "base/locks.h"
#include "memory/lookup.h"
#include "memory/sparse.h"

#include <limits.h>

/* == The lists of live allocations == */

static struct arx_group_memory *group_memory_of(struct arx_group *group)
{
    if (group->memory == NULL) {
        group->memory = arx_table_new(1, sizeof *group->memory);
        group->memory->pools.group = group;
    }
    return group->memory;
}

static struct arx_allocation_list *list_of(const struct arx_allocation *allocation, int kind)
{
    return kind == ARX_GROUP_LIST ? &allocation->group->memory->live : &arx_live_allocations;
}

/* The caller must hold arx_tables_lock for writing. */
static void add_to_lists(struct arx_allocation *allocation)
{
    for (int kind = 0; kind < ARX_LIST_KIND_COUNT; kind++) {
        struct arx_allocation_list *list = list_of(allocation, kind);

        if (list->count == list->capacity) {
            list->capacity += list->capacity / 2 + 4;
            list->items =
                arx_table_resize(list->items, list->capacity, sizeof(struct arx_allocation *));
        }
        allocation->positions[kind] = list->count;
        list->items[list->count++] = allocation;
    }
    allocation->group->allocations_alive++;
}

/* The caller must hold arx_tables_lock for writing. */
static void remove_from_lists(const struct arx_allocation *allocation)
{
    for (int kind = 0; kind < ARX_LIST_KIND_COUNT; kind++) {
        struct arx_allocation_list *list = list_of(allocation, kind);
        struct arx_allocation *last = list->items[--list->count];

        last->positions[kind] = allocation->positions[kind];
        list->items[last->positions[kind]] = last;
    }
    allocation->group->allocations_alive--;
}

/* Adds `change` to the slice count of each arena that holds a slice of the allocation. Returns
 * whether any of those arenas is empty afterwards. */
static bool adjust_slice_counts(const struct arx_allocation *allocation, long change)
{
    const size_t members = allocation->reports != NULL ? (size_t)allocation->group->size : 1;
    bool leaves_arena_empty = false;

    for (size_t member = 0; member < members; member++) {
        struct arx_arena *arena = arx_allocation_location(allocation, member).arena;

        arx_arena_set_slice_count(arena, arena->slice_count + (size_t)change);
        leaves_arena_empty |= arena->slice_count == 0;
    }
    return leaves_arena_empty;
}

/* == Placing and removing the caller's own slice == */

static void remove_own_slice(struct arx_allocation *allocation)
{
    if (allocation->own_arena == NULL)
        return;
    arx_sparse_remove(allocation->own_arena, &allocation->own_slice);
    arx_tables_write_lock();
    arx_extents_remove(&allocation->own_arena->slices, &allocation->own_slice);
    arx_tables_unlock();
    allocation->own_arena = NULL;
}

/* Places the caller's slice of the allocation in `arena`, which must have room for it, and puts
 * memory behind the slice's pages. */
static enum arx_slice_state place_own_slice(struct arx_allocation *allocation,
                                            struct arx_arena *arena, size_t bytes,
                                            struct arx_reason *why)
{
    allocation->own_arena = arena;
    arx_tables_write_lock();
    arx_extents_insert(&arena->slices, &allocation->own_slice, arx_slice_length(bytes));
    arx_tables_unlock();
    const bool has_new_pages = arx_sparse_add(arena, &allocation->own_slice, why);

    if (!arx_reason_is_set(why))
        return has_new_pages && arena->has_released_pages ? ARX_PLACED_RECOMMITTED : ARX_PLACED;
    remove_own_slice(allocation);
    arx_sparse_trim(arena);
    return ARX_NO_MEMORY;
}

static void discard_allocation(struct arx_allocation *allocation)
{
    remove_own_slice(allocation);
    arx_table_free(allocation->reports);
    arx_table_free(allocation);
}

/* == Malloc == */

/* The state of one attempt to make an allocation. Malloc makes at most two attempts. */
struct attempt {
    struct arx_allocation *allocation;
    struct arx_pools *pools;
    size_t bytes; /* the number of bytes that the caller asks for */
    struct arx_reason *why;

    /* The fields below summarise the reports that all members have exchanged, and so have the same
     * values on every member. */
    size_t largest_size;
    enum arx_slice_state worst_state; /* the highest state that any member reported */
    bool slices_are_identical;        /* all slices have the same size, pool and offset */
    bool windows_are_scarce;
};

static struct arx_slice_report try_pools(const struct attempt *attempt)
{
    struct arx_slice_report report = {.size = (uint32_t)arx_min(attempt->bytes, UINT32_MAX),
                                      .state = attempt->bytes > 0 ? ARX_NO_ROOM : ARX_PLACED,
                                      .windows_are_scarce =
                                          arx_arenas.count >= ARX_WINDOW_SCARCITY_THRESHOLD};

    if (attempt->bytes == 0 ||
        arx_needs_own_window(attempt->bytes, attempt->pools->windows_are_scarce))
        return report;
    struct arx_arena *pool = arx_pools_find(attempt->pools, arx_slice_length(attempt->bytes));

    if (pool != NULL) {
        report.state =
            (uint8_t)place_own_slice(attempt->allocation, pool, attempt->bytes, attempt->why);
        report.start = (uint32_t)attempt->allocation->own_slice.start;
        report.pool_id = pool->pool_id;
    }
    return report;
}

static void exchange_reports(struct attempt *attempt, struct arx_slice_report mine)
{
    const struct arx_group *group = attempt->allocation->group;
    struct arx_slice_report *reports = arx_table_new((size_t)group->size, sizeof *reports);

    ARX_MPI_COLLECTIVE(MPI_Allgather, &mine, sizeof mine, MPI_BYTE, reports, sizeof mine, MPI_BYTE,
                       group->comm);
    attempt->allocation->reports = reports;
    attempt->slices_are_identical = true;
    for (int member = 0; member < group->size; member++) {
        const struct arx_slice_report *report = &reports[member];

        attempt->largest_size = arx_max(attempt->largest_size, report->size);
        attempt->worst_state = (enum arx_slice_state)arx_max(attempt->worst_state, report->state);
        attempt->windows_are_scarce |= report->windows_are_scarce;
        attempt->slices_are_identical &=
            report->size == mine.size && report->start == mine.start &&
            report->pool_id == mine.pool_id &&
            (report->state == ARX_NO_ROOM) == (mine.state == ARX_NO_ROOM);
        if (report->state != ARX_PLACED_RECOMMITTED || member == group->rank ||
            arx_world.whole_job_is_on_node)
            continue;
        const struct arx_arena *pool = attempt->pools->by_id[report->pool_id];

        if (arx_window_is_mapped(&pool->window, group->world_ranks[member]))
            arx_sparse_forget_old_pages(pool, member, report->start, report->size);
    }
}

/* Adds a new pool to the group. Each slice that found no room in the older pools is placed at the
 * start of its owner's part of the new pool. This call is collective. */
static bool place_in_new_pool(const struct attempt *attempt)
{
    struct arx_allocation *allocation = attempt->allocation;
    const struct arx_group *group = allocation->group;
    const bool needs_room = allocation->reports[group->rank].state == ARX_NO_ROOM;
    const size_t length =
        arx_slice_length(attempt->bytes > 0 ? attempt->bytes : attempt->largest_size);
    struct arx_arena *pool =
        arx_pools_grow(attempt->pools, needs_room ? length : 0, length, attempt->why);

    if (pool == NULL)
        return false;
    allocation->pools[pool->pool_id] = pool;
    for (int member = 0; member < group->size; member++)
        if (allocation->reports[member].state == ARX_NO_ROOM)
            allocation->reports[member].pool_id = pool->pool_id;
    if (needs_room)
        place_own_slice(allocation, pool, attempt->bytes, attempt->why);
    return !pool->window.is_sparse || arx_all_succeeded(group, attempt->why);
}

/* Makes the allocation visible to address lookups, once all its slices have been placed. If every
 * member's slice has the location `common`, the table of the members' reports is not needed and is
 * freed. */
static void publish_allocation(const struct attempt *attempt, struct arx_location common)
{
    struct arx_allocation *allocation = attempt->allocation;

    if (attempt->slices_are_identical || common.arena->is_dedicated) {
        arx_table_free(allocation->reports);
        allocation->reports = NULL;
    }
    allocation->common_size = attempt->largest_size;
    allocation->serial = ++allocation->group->allocations_made;
    allocation->stripe_shift = arx_stripe_shift(attempt->largest_size);
    arx_tables_write_lock();
    allocation->common = common;
    add_to_lists(allocation);
    arx_tables_unlock();
    adjust_slice_counts(allocation, 1);
}

static bool finish_in_pools(const struct attempt *attempt)
{
    if (attempt->worst_state == ARX_NO_MEMORY ||
        (attempt->worst_state == ARX_NO_ROOM && !place_in_new_pool(attempt)))
        return false;
    const struct arx_slice_report *first = attempt->allocation->reports;

    while (first->size == 0)
        first++;
    publish_allocation(attempt,
                       (struct arx_location){attempt->pools->by_id[first->pool_id], first->start});
    return true;
}

static bool finish_in_own_window(const struct attempt *attempt)
{
    remove_own_slice(attempt->allocation);
    struct arx_arena *arena =
        arx_arena_create(attempt->allocation->group, ARX_DEDICATED, attempt->bytes, attempt->why);

    if (arena == NULL)
        return false;
    if (attempt->bytes > 0)
        place_own_slice(attempt->allocation, arena, attempt->bytes, attempt->why);
    publish_allocation(attempt, (struct arx_location){arena, 0});
    return true;
}

static bool wants_own_window(const struct attempt *attempt)
{
    const bool windows_are_scarce = attempt->pools->windows_are_scarce;

    return arx_needs_own_window(attempt->largest_size, windows_are_scarce) ||
           (!attempt->slices_are_identical && !windows_are_scarce &&
            attempt->allocation->group->size > ARX_MAX_UNEVENLY_POOLED_MEMBERS);
}

/* Makes one attempt at an allocation. If the existing pools are not enough, the first attempt adds
 * a pool, but the last attempt makes a window of just the requested size, which may fit where a
 * whole pool does not. After a failure, only the last attempt is sure to fill in `why` on all
 * members. */
static bool try_to_create(struct arx_group *group, size_t bytes, bool is_last_attempt,
                          struct arx_allocation **result, struct arx_reason *why)
{
    struct arx_pools *pools = &group_memory_of(group)->pools;
    /* The allocation's copy of the table of pools has one spare entry, in case this attempt adds a
     * pool. */
    struct arx_allocation *allocation =
        arx_table_new(1, sizeof *allocation + (pools->id_count + 1) * sizeof(struct arx_arena *));
    struct attempt attempt = {.allocation = allocation, .pools = pools, .bytes = bytes, .why = why};
    bool is_made = false;

    allocation->group = group;
    for (size_t id = 0; id < pools->id_count; id++)
        allocation->pools[id] = pools->by_id[id];
    arx_reason_clear(why);
    exchange_reports(&attempt, try_pools(&attempt));
    if (attempt.largest_size == 0)
        group->empty_allocations++;
    else if (wants_own_window(&attempt) || (is_last_attempt && attempt.worst_state >= ARX_NO_ROOM))
        is_made = finish_in_own_window(&attempt);
    else
        is_made = finish_in_pools(&attempt);
    pools->windows_are_scarce = attempt.windows_are_scarce;
    if (!is_made)
        discard_allocation(allocation);
    *result = is_made ? allocation : NULL;
    return is_made || attempt.largest_size == 0;
}

/* Destroys all idle windows, which are the empty MPI windows of subgroups. A window whose group
 * still exists on the caller is destroyed too. Another member may have destroyed that group
 * already, and will then call MPI_Win_free, which needs all members. This call is collective over
 * the world. */
static void destroy_idle_windows(void)
{
    for (struct arx_arena *arena = arx_arenas.oldest, *newer; arena != NULL; arena = newer) {
        newer = arena->newer;
        if (arx_arena_is_idle_window(arena) && arena->window.group != NULL)
            arx_pools_remove(&arena->window.group->memory->pools, arena);
        else if (arx_arena_is_idle_window(arena))
            arx_arena_destroy(arena);
    }
    arx_arenas.has_window_without_group = false;
}

/* Releases unused pages and empty pools, to make room for a second attempt at a Malloc. This call
 * is collective. */
static void give_back_unused_memory(struct arx_group *group)
{
    arx_sparse_trim_all();
    arx_pools_shrink(&group->memory->pools, false);
    if (group == arx_world.group)
        destroy_idle_windows();
    /* Wait until all members have released their unused memory, so that the second attempt sees
     * that memory as free when it reads the limits. */
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}

static void release_idle_pages_if_due(void)
{
    if (arx_should_release_idle_pages(arx_arenas.sparse_committed_bytes,
                                      arx_arenas.sparse_needed_bytes))
        arx_sparse_trim_all();
}

bool arx_allocation_create(struct arx_group *group, size_t bytes, struct arx_allocation **result,
                           struct arx_reason *why)
{
    bool succeeded = try_to_create(group, bytes, false, result, why);

    if (!succeeded) {
        give_back_unused_memory(group);
        succeeded = try_to_create(group, bytes, true, result, why);
    }
    release_idle_pages_if_due();
    return succeeded;
}

/* == Free == */

/* The values that each member contributes to the all-reduce in Free, which takes the maximum of
 * every field. */
struct free_report {
    /* The position, counting from 1, of the allocation to free in the group's list. It is 0 if the
     * member passed a NULL pointer. */
    long position;
    /* Minus `position`. The maximum of this field gives the lowest position that any member named,
     * which shows whether the members disagree about the allocation. */
    long negated_position;
    /* 1 if the member wants the idle windows destroyed. */
    long drops_idle_windows;
};

static struct arx_allocation *agreed_allocation(const struct arx_group *group,
                                                const struct free_report *all,
                                                const struct arx_allocation *mine)
{
    if (all->position != -all->negated_position)
        arx_mpi_fail_together(group->comm,
                              "ptr is %p here, but the ranks name different allocations",
                              mine ? (void *)arx_allocation_base(mine, group->rank) : NULL);
    struct arx_allocation *agreed = group->memory->live.items[all->position - 1];

    if (mine == NULL && agreed->own_arena != NULL)
        arx_fail_bad_argument(
            "ptr is NULL, but the others free an allocation that has %zu bytes on this rank",
            arx_allocation_size(agreed, (size_t)group->rank));
    return agreed;
}

/* Frees an allocation on the caller. This call is collective if freeing the allocation leaves an
 * arena empty, because the arena's window may then be destroyed. */
static void free_allocation(struct arx_allocation *allocation, bool may_keep_empty_pools)
{
    struct arx_pools *pools = &allocation->group->memory->pools;
    struct arx_arena *arena = allocation->common.arena;
    const bool leaves_arena_empty = adjust_slice_counts(allocation, -1);

    arx_tables_write_lock();
    remove_from_lists(allocation);
    allocation->common.arena = NULL;
    arx_invalidate_cached_lookups();
    arx_lookup_free_unneeded_indexes();
    arx_tables_unlock();
    discard_allocation(allocation);
    if (arena->is_dedicated)
        arx_arena_destroy(arena);
    else if (leaves_arena_empty)
        arx_pools_shrink(pools, may_keep_empty_pools);
}

/* Returns whether this Free should destroy idle windows, which are the empty MPI windows of
 * subgroups. A Free on the world group then destroys all idle windows, and a Free on a subgroup
 * destroys only the windows of that subgroup. */
static bool should_drop_idle_windows(const struct arx_group *group)
{
    if (group == arx_world.group && arx_arenas.has_window_without_group)
        return true;
    return group->is_freed ||
           (arx_arenas.idle_windows >= ARX_MAX_IDLE_WINDOWS && arx_arena_kind_for(group).has_rma);
}

void arx_allocation_destroy(struct arx_group *group, struct arx_allocation *mine)
{
    const bool is_world = group == arx_world.group;
    const long position = mine != NULL ? (long)mine->positions[ARX_GROUP_LIST] + 1 : 0;
    struct free_report all = {position, mine != NULL ? -position : LONG_MIN,
                              should_drop_idle_windows(group)};

    /* Complete the caller's loads and stores in the allocation before the all-reduce, because other
     * ranks may reuse the memory as soon as the all-reduce is over. */
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &all, sizeof all / sizeof(long), MPI_LONG,
                       MPI_MAX, group->comm);
    if (all.position > 0)
        free_allocation(agreed_allocation(group, &all, mine), is_world || !all.drops_idle_windows);
    else if (group->empty_allocations > 0)
        group->empty_allocations--;
    if (is_world && all.drops_idle_windows)
        destroy_idle_windows();
    release_idle_pages_if_due();
}

/* == Cleaning up when a group is destroyed or the library stops == */

void arx_group_memory_destroy(struct arx_group *group)
{
    if (group->memory == NULL)
        return;
    arx_pools_abandon(&group->memory->pools);
    arx_table_free(group->memory->live.items);
    arx_table_free(group->memory);
    group->memory = NULL;
}

void arx_arenas_stop(void)
{
    /* Wait for all ranks before destroying anything. Destroying an arena zeroes the caller's memory
     * in it, and another rank of the node may still be polling a flag there. */
    ARX_MPI_COLLECTIVE(MPI_Barrier, arx_world.comm);
    arx_invalidate_cached_lookups();
    while (arx_live_allocations.count > 0) {
        struct arx_allocation *allocation = arx_live_allocations.items[0];

        remove_from_lists(allocation);
        discard_allocation(allocation);
    }
    arx_lookup_free_unneeded_indexes();
    arx_table_free(arx_live_allocations.items);
    arx_live_allocations = (struct arx_allocation_list){.items = NULL};
    /* Destroy the arenas oldest first. Any two ranks have created their common arenas in the same
     * order, so the collective calls of MPI_Win_free cannot deadlock. */
    for (struct arx_arena *arena; (arena = arx_arenas.oldest) != NULL;) {
        if (arena->is_dedicated || arena->window.group == NULL)
            arx_arena_destroy(arena);
        else
            arx_pools_remove(&arena->window.group->memory->pools, arena);
    }
    arx_groups_for_each(arx_group_memory_destroy);
    arx_arenas.has_window_without_group = false;
    atomic_store(&arx_counters[ARX_ALLOCATED_BYTES], 0);
}
