#include "memory/allocation.h"

#include "base/locks.h"
#include "memory/place.h"
#include "memory/sizing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct arx_allocation *carve(struct arx_group *group, const size_t *sizes, size_t largest,
                                    bool is_even, struct arx_reason *why)
{
    size_t offset;
    struct arx_arena *arena = arx_arena_find_room(group, sizes, largest, &offset, why);

    if (arena == NULL)
        return NULL;
    const size_t sizes_bytes = (is_even ? 1 : (size_t)group->size) * sizeof *sizes;
    struct arx_allocation *allocation = arx_table_new(1, sizeof *allocation + sizes_bytes);

    allocation->arena = arena;
    allocation->offset = offset;
    allocation->serial = ++group->allocations_made;
    allocation->stripe_shift = arx_stripe_shift(largest);
    allocation->is_even = is_even;
    memcpy(allocation->sizes, sizes, sizes_bytes);
    group->allocations_alive++;
    arx_tables_write();
    arx_intervals_insert(&arena->slices,
                         (struct arx_interval){offset, arx_slice_length(largest), allocation, 0});
    arx_tables_release();
    return allocation;
}

bool arx_allocation_create(struct arx_group *group, size_t bytes, struct arx_allocation **result,
                           struct arx_reason *why)
{
    size_t *sizes = arx_new((size_t)group->size, sizeof *sizes);
    size_t largest = 0;
    bool is_even = true;

    ARX_MPI_COLLECTIVE(MPI_Allgather, &bytes, 1, MPI_UNSIGNED_LONG, sizes, 1, MPI_UNSIGNED_LONG,
                       group->comm);
    for (int member = 0; member < group->size; member++) {
        largest = arx_max(largest, sizes[member]);
        is_even &= sizes[member] == bytes;
    }
    *result = largest > 0 ? carve(group, sizes, largest, is_even, why) : NULL;
    free(sizes);
    return *result != NULL || largest == 0;
}

static struct arx_allocation *find_by_serial(const struct arx_group *group, long serial)
{
    for (const struct arx_arena *arena = arx_arenas; arena != NULL; arena = arena->next)
        for (unsigned i = 0; arena->window.group == group && i < arena->slices.count; i++) {
            struct arx_allocation *allocation = arena->slices.items[i].owner;

            if (allocation->serial == serial)
                return allocation;
        }
    return NULL;
}

struct arx_allocation *arx_allocation_agree(struct arx_group *group, struct arx_allocation *mine)
{
    /* The highest serial, and the lowest negated. */
    long named[2] = {mine ? mine->serial : 0, mine ? -mine->serial : LONG_MIN};

    /* Loads and stores on the slice must not drift past the point where it may be reused. */
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, named, 2, MPI_LONG, MPI_MAX, group->comm);
    if (named[0] == 0)
        return NULL;
    if (named[0] != -named[1])
        arx_mpi_fail_together(group->comm,
                              "ptr is %p here, but the ranks name different allocations",
                              mine ? (void *)arx_allocation_base(mine, group->rank) : NULL);
    if (mine != NULL)
        return mine;
    struct arx_allocation *meant = find_by_serial(group, named[0]);
    if (arx_allocation_size(meant, (size_t)group->rank) > 0)
        arx_fail("ptr is NULL, but the others free an allocation that has %zu bytes on this rank",
                 arx_allocation_size(meant, (size_t)group->rank));
    return meant;
}

void arx_allocation_destroy(struct arx_allocation *allocation)
{
    struct arx_arena *arena = allocation->arena;

    arx_tables_write();
    arx_intervals_remove(&arena->slices, allocation->offset);
    arx_places_forget();
    arx_tables_release();
    arx_table_free(allocation);
    arena->window.group->allocations_alive--;
    if (arena->slices.count == 0)
        arx_arena_retire(arena);
}
