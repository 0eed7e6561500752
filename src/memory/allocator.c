#include "memory/allocator.h"

#include "base/locks.h"
#include "memory/sparse.h"
#include "os/pages.h"
#include "procs/group.h"

#include <limits.h>
#include <stdlib.h>

/* Local conditions that all members must act on. They are gathered with the member's size. */
enum { WINDOWS_ARE_SCARCE = 1, HAS_TRIMMED = 2 };

/* What all members ask for in one call. */
struct request {
    struct arx_group *group;
    struct arx_group_memory *memory;
    size_t *sizes;
    size_t largest;
    size_t owners; /* members that ask for something */
    size_t flags;
    bool is_even;
};

static struct request gather_request(struct arx_group *group, size_t bytes)
{
    struct request request = {group, arx_group_memory_of(group),
                              arx_new((size_t)group->size, 2 * sizeof(size_t)), .is_even = true};
    const bool is_scarce = arx_arenas.count >= ARX_PLENTIFUL_WINDOWS;
    const size_t mine[] = {bytes, (is_scarce ? WINDOWS_ARE_SCARCE : 0U) |
                                      (request.memory->pools.is_out_of_step ? HAS_TRIMMED : 0U)};

    ARX_MPI_COLLECTIVE(MPI_Allgather, mine, 2, MPI_UNSIGNED_LONG, request.sizes, 2,
                       MPI_UNSIGNED_LONG, group->comm);
    for (size_t member = 0; member < (size_t)group->size; member++) {
        const size_t size = request.sizes[2 * member];

        request.flags |= request.sizes[2 * member + 1];
        request.sizes[member] = size;
        request.largest = arx_max(request.largest, size);
        request.owners += size > 0;
        request.is_even &= size == bytes;
    }
    return request;
}

/* What member pools would cost the caller in tables. */
static size_t member_slices_bytes(const struct request *request)
{
    return (arx_lists_are_private(request->group, ARX_MEMBER_POOL) ? 1 : request->owners) *
           sizeof(struct arx_slice);
}

/* `*charge` is what a common slice list would take from the group's budget for padding. */
static enum arx_arena_use choose_use(const struct request *request, size_t *charge)
{
    const size_t members = (size_t)request->group->size;
    size_t total = 0;

    *charge = 0;
    if (arx_needs_own_window(request->largest, request->flags & WINDOWS_ARE_SCARCE))
        return ARX_DEDICATED;
    if (request->is_even)
        return ARX_COMMON_POOL;
    for (size_t member = 0; member < members; member++)
        total += arx_whole_pages(request->sizes[member]);
    const size_t padding = arx_whole_pages(request->largest) - total / members;

    if (arx_padding_is_slight(padding, total / members, member_slices_bytes(request)))
        return ARX_COMMON_POOL;
    if (request->memory->padding + padding > arx_padding_budget(request->group == arx_world.group))
        return arx_pools_count(&request->memory->pools) < ARX_MAX_POOLS_OF_PARTS ? ARX_MEMBER_POOL
                                                                                 : ARX_DEDICATED;
    *charge = padding;
    return ARX_COMMON_POOL;
}

static struct arx_allocation *new_record(const struct request *request, enum arx_arena_use use)
{
    const size_t pools = (size_t)arx_pools_count(&request->memory->pools);
    const size_t by_member = pools * sizeof(struct arx_arena *) + member_slices_bytes(request);
    const size_t bytes = sizeof(struct arx_allocation) + (use == ARX_MEMBER_POOL ? by_member : 0);
    const size_t parts = request->is_even || request->group->size >= ARX_HUGE_GROUP
                             ? 0
                             : (size_t)request->group->size;
    struct arx_allocation *allocation = arx_table_new(1, bytes + parts * sizeof(union arx_part));

    allocation->holds_parts = parts > 0;
    allocation->parts.items = parts > 0 ? (char *)allocation + bytes : NULL;
    allocation->common.allocation = allocation;
    allocation->serial = ++request->group->allocations_made;
    allocation->stripe_shift = arx_stripe_shift(request->largest);
    allocation->even_size = request->is_even ? request->largest : 0;
    return allocation;
}

static int lists_of(const struct arx_group *group, bool is_by_member)
{
    return is_by_member ? group->size : 1;
}

static size_t length_in_list(const struct request *request, enum arx_arena_use use, int member)
{
    const size_t bytes = use == ARX_MEMBER_POOL ? request->sizes[member] : request->largest;

    return bytes > 0 ? arx_slice_length(bytes) : 0;
}

static bool fits_in_pools(const struct request *request, enum arx_arena_use use)
{
    const struct arx_members listed = arx_listed_members(request->group, use);
    bool fits = true;

    for (int member = listed.first; fits && member < listed.end; member++) {
        const size_t length = length_in_list(request, use, member);

        fits = length == 0 || arx_pools_find(&request->memory->pools, use, member, length) != NULL;
    }
    return arx_lists_are_private(request->group, use) ? arx_mpi_all(fits, request->group->comm)
                                                      : fits;
}

static bool add_pool(const struct request *request, enum arx_arena_use use, struct arx_reason *why)
{
    const int lists = lists_of(request->group, use == ARX_MEMBER_POOL);
    size_t *lengths = arx_new((size_t)lists, sizeof *lengths);

    for (int member = 0; member < lists; member++)
        lengths[member] = length_in_list(request, use, member);
    const bool added = arx_pools_grow(&request->memory->pools, use, lengths,
                                      request->flags & WINDOWS_ARE_SCARCE, why);
    free(lengths);
    return added;
}

static void add_to_live(struct arx_group_memory *memory, struct arx_allocation *allocation)
{
    if (memory->live_count == memory->live_capacity) {
        memory->live_capacity += memory->live_capacity / 2 + 4;
        memory->live =
            arx_table_resize(memory->live, memory->live_capacity, sizeof(struct arx_allocation *));
    }
    allocation->index = (uint32_t)memory->live_count;
    memory->live[memory->live_count++] = allocation;
    memory->padding += allocation->padding;
    memory->pools.group->allocations_alive++;
}

static void remove_from_live(struct arx_group_memory *memory,
                             const struct arx_allocation *allocation)
{
    struct arx_allocation *last = memory->live[--memory->live_count];

    last->index = allocation->index;
    memory->live[last->index] = last;
    memory->padding -= allocation->padding;
    memory->pools.group->allocations_alive--;
}

static bool has_slice_in_list(const struct arx_allocation *allocation, int member)
{
    return !allocation->is_by_member || arx_allocation_size(allocation, (size_t)member) > 0;
}

/* NULL if the caller does not keep the list. */
static struct arx_slice *slice_at(struct arx_location location, int member)
{
    const struct arx_slice_list *list = arx_arena_slices(location.arena, member);

    return list != NULL ? (struct arx_slice *)arx_extents_find(&list->extents, location.start)
                        : NULL;
}

/* Collective if it leaves an arena empty. */
static void release(struct arx_group *group, struct arx_allocation *allocation, bool may_keep_spare)
{
    struct arx_arena *arena = allocation->common.arena;
    bool left_one_empty = false;

    arx_tables_write_lock();
    for (int member = 0; member < lists_of(group, allocation->is_by_member); member++) {
        if (!has_slice_in_list(allocation, member))
            continue;
        const struct arx_location location = arx_allocation_location(allocation, (size_t)member);
        struct arx_slice *slice = slice_at(location, member);

        if (slice != NULL) {
            arx_sparse_remove(slice, member);
            arx_extents_remove(&arx_arena_slices(location.arena, member)->extents, &slice->extent);
        }
        arx_arena_uncount_slice(location.arena);
        left_one_empty |= location.arena->slice_count == 0;
    }
    remove_from_live(group->memory, allocation);
    arx_arenas_start_generation();
    arx_tables_unlock();
    arx_allocation_discard(allocation);
    if (arena->use == ARX_DEDICATED)
        arx_arena_destroy(arena);
    else if (left_one_empty)
        arx_pools_shrink(&group->memory->pools, may_keep_spare);
}

static void insert(struct arx_slice *slice, struct arx_allocation *allocation,
                   struct arx_arena *arena, int member, size_t length)
{
    slice->allocation = allocation;
    slice->arena = arena;
    arx_tables_write_lock();
    arx_extents_insert(&arx_arena_slices(arena, member)->extents, &slice->extent, length);
    arx_tables_unlock();
}

/* The pools must have space. Fills in every member's part. */
static void insert_by_member(const struct request *request, struct arx_allocation *allocation,
                             union arx_part *parts)
{
    const struct arx_pools *all = &request->memory->pools;
    const struct arx_members listed = arx_listed_members(request->group, ARX_MEMBER_POOL);
    struct arx_arena **pools = allocation->pools;
    struct arx_slice *slice = (struct arx_slice *)&pools[arx_pools_count(all)];

    for (struct arx_arena *pool = all->first, **next = pools; pool != NULL; pool = pool->next_pool)
        *next++ = pool;
    for (int member = listed.first; member < listed.end; member++) {
        const size_t length = length_in_list(request, ARX_MEMBER_POOL, member);

        if (length == 0)
            continue;
        insert(slice, allocation, arx_pools_find(all, ARX_MEMBER_POOL, member, length), member,
               length);
        parts[member] = arx_pooled_part(request->sizes[member], slice->extent.start);
        while (pools[parts[member].pooled.pool] != slice->arena)
            parts[member].pooled.pool++;
        slice++;
    }
    if (arx_lists_are_private(request->group, ARX_MEMBER_POOL))
        ARX_MPI_COLLECTIVE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, parts, 1, MPI_UINT64_T,
                           request->group->comm);
    for (int member = 0; allocation->common.arena == NULL; member++)
        if (request->sizes[member] > 0)
            allocation->common.arena = pools[parts[member].pooled.pool];
}

/* `dedicated` is NULL for the pools, which must have space. */
static void place_slices(const struct request *request, enum arx_arena_use use,
                         struct arx_allocation *allocation, struct arx_arena *dedicated)
{
    const struct arx_group *group = request->group;
    const bool shares_parts = !request->is_even && !allocation->holds_parts;
    struct arx_member_table table = allocation->parts;
    union arx_part *parts =
        shares_parts ? arx_new((size_t)group->size, sizeof *parts) : table.items;

    if (use == ARX_MEMBER_POOL) {
        insert_by_member(request, allocation, parts);
    } else {
        const size_t length = length_in_list(request, use, 0);

        insert(&allocation->common, allocation,
               dedicated != NULL ? dedicated
                                 : arx_pools_find(&request->memory->pools, use, 0, length),
               0, length);
        for (int member = 0; parts != NULL && member < group->size; member++)
            parts[member].size = request->sizes[member];
    }
    if (shares_parts) {
        table = arx_member_table_create(group, parts, sizeof *parts, true);
        free(parts);
    }

    arx_tables_write_lock();
    allocation->parts = table;
    allocation->is_by_member = use == ARX_MEMBER_POOL;
    for (int member = 0; member < lists_of(group, allocation->is_by_member); member++)
        if (has_slice_in_list(allocation, member))
            arx_arena_count_slice(arx_allocation_location(allocation, (size_t)member).arena);
    add_to_live(request->memory, allocation);
    arx_tables_unlock();
}

/* Collective only if some member may need pages. */
static bool commit_slices(const struct arx_group *group, struct arx_allocation *allocation,
                          struct arx_reason *why)
{
    bool may_need_pages = false;

    for (int member = 0; member < lists_of(group, allocation->is_by_member); member++) {
        if (!has_slice_in_list(allocation, member))
            continue;
        const struct arx_location location = arx_allocation_location(allocation, (size_t)member);
        const struct arx_slice *slice = slice_at(location, member);

        if (slice != NULL)
            may_need_pages |= arx_sparse_add(slice, member, why);
        else
            arx_sparse_add_unlisted(location.arena, member, location.start,
                                    arx_allocation_size(allocation, (size_t)member));
        may_need_pages |=
            location.arena->window.is_sparse && arx_lists_are_private(group, location.arena->use);
    }
    return !may_need_pages || arx_all_succeeded(group, why);
}

static struct arx_allocation *try_to_create(const struct request *request, bool may_add_pool,
                                            struct arx_reason *why)
{
    struct arx_group *group = request->group;
    struct arx_arena *dedicated = NULL;
    size_t charge;
    enum arx_arena_use use = choose_use(request, &charge);

    arx_reason_clear(why);
    if (use != ARX_DEDICATED && !fits_in_pools(request, use)) {
        if (!may_add_pool)
            use = ARX_DEDICATED;
        else if (!add_pool(request, use, why))
            return NULL;
    }
    if (use == ARX_DEDICATED &&
        (dedicated = arx_arena_create(group, use, request->sizes, false, why)) == NULL)
        return NULL;
    struct arx_allocation *allocation = new_record(request, use);

    allocation->padding = use == ARX_COMMON_POOL ? (uint32_t)charge : 0;
    place_slices(request, use, allocation, dedicated);
    if (commit_slices(group, allocation, why))
        return allocation;
    release(group, allocation, false);
    arx_pools_trim(&request->memory->pools);
    return NULL;
}

/* Collective. */
static void give_back_unused_memory(struct arx_group *group)
{
    arx_trim_all_groups();
    arx_pools_shrink(&group->memory->pools, false);
    if (group == arx_world.group)
        arx_destroy_spares();
    /* Wait until the neighbours have freed their spare memory, before reading the limits again. */
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}

static void trim_if_due(void)
{
    if (arx_sparse_should_trim())
        arx_trim_all_groups();
}

bool arx_allocation_create(struct arx_group *group, size_t bytes, struct arx_allocation **result,
                           struct arx_reason *why)
{
    const struct request request = gather_request(group, bytes);

    if (request.flags & HAS_TRIMMED) {
        arx_pools_trim(&request.memory->pools);
        request.memory->pools.is_out_of_step = false;
    }
    *result = request.largest > 0 ? try_to_create(&request, true, why) : NULL;
    if (*result == NULL && request.largest > 0) {
        give_back_unused_memory(group);
        /* If a whole pool no longer fits, a window of just the requested size still may. */
        *result = try_to_create(&request, false, why);
    }
    group->empty_allocations += request.largest == 0;
    free(request.sizes);
    trim_if_due();
    return *result != NULL || request.largest == 0;
}

/* What the members tell each other in Free; each gets the maximum of every field. */
struct vote {
    long index;         /* counting from 1; 0 from a member that passes NULL */
    long negated_index; /* which gives the lowest */
    long spares;        /* of other groups */
    long has_orphans;
    long keeps_group; /* a member has freed it already, so all must retire it to reuse it */
};

static struct arx_allocation *allocation_voted_for(const struct arx_group *group,
                                                   const struct vote *vote,
                                                   const struct arx_allocation *mine)
{
    if (vote->index != -vote->negated_index)
        arx_mpi_fail_together(group->comm,
                              "ptr is %p here, but the ranks name different allocations",
                              mine ? (void *)arx_allocation_base(mine, group->rank) : NULL);
    struct arx_allocation *meant = group->memory->live[vote->index - 1];

    if (mine == NULL && arx_allocation_size(meant, (size_t)group->rank) > 0)
        arx_refuse("ptr is NULL, but the others free an allocation that has %zu bytes on this rank",
                   arx_allocation_size(meant, (size_t)group->rank));
    return meant;
}

void arx_allocation_destroy(struct arx_group *group, struct arx_allocation *mine)
{
    const bool is_world = group == arx_world.group;
    const bool has_rma = arx_arena_kind_for(group).has_rma;
    struct vote vote = {mine ? mine->index + 1L : 0, mine ? -(mine->index + 1L) : LONG_MIN,
                        has_rma ? (long)arx_count_spares_except(group) : 0, arx_has_orphans(),
                        group->state != ARX_GROUP_NEW};

    /* Loads and stores on the slice must not drift past the point where it may be reused. */
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &vote, sizeof vote / sizeof(long), MPI_LONG,
                       MPI_MAX, group->comm);
    const bool has_too_many = vote.spares >= ARX_MAX_SUBGROUP_SPARES;

    if (vote.keeps_group && group->state == ARX_GROUP_NEW)
        group->state = ARX_GROUP_KEPT;
    if (vote.index > 0)
        release(group, allocation_voted_for(group, &vote, mine), is_world || !has_too_many);
    else if (group->empty_allocations > 0)
        group->empty_allocations--;
    /* Only a collective on the world has the members of all subgroups together. */
    if (is_world && (has_too_many || vote.has_orphans))
        arx_destroy_spares();
    trim_if_due();
}
