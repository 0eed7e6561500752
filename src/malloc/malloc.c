#include "malloc/malloc.h"

#include "malloc/freed_groups.h"
#include "memory/allocator.h"
#include "memory/lookup.h"
#include "procs/group.h"
#include "profile/record.h"
#include "transfer/fence.h"

#include <string.h>

static void connect_new_windows(void)
{
    for (struct arx_arena *arena = arx_arenas.newest; arena != NULL && !arena->is_connected;
         arena = arena->older) {
        arx_router_prepare_window(&arena->window);
        arena->is_connected = true;
    }
}

static bool create_allocation(struct arx_group *group, size_t bytes, struct arx_allocation **result)
{
    struct arx_reason why;

    if (arx_allocation_create(group, bytes, result, &why)) {
        connect_new_windows();
        return true;
    }
    if (group->rank == 0)
        arx_warn("cannot allocate (%zu bytes on this rank): %s", bytes, why.text);
    return false;
}

bool arx_memory_allocate(struct arx_group *group, size_t bytes, void **bases)
{
    struct arx_allocation *allocation;
    const bool created = create_allocation(group, bytes, &allocation);

    for (int member = 0; member < group->size; member++)
        bases[member] = allocation != NULL ? arx_allocation_base(allocation, member) : NULL;
    if (created)
        arx_counter_add_with_peak(ARX_ALLOCATED_BYTES, ARX_PEAK_ALLOCATED_BYTES, bytes);
    return created;
}

void arx_memory_free(struct arx_group *group, void *base)
{
    struct arx_allocation *allocation = base != NULL ? arx_allocation_starting_at(base) : NULL;

    if (base != NULL && allocation == NULL)
        arx_fail_bad_argument(
            "ptr is %p, where none of this rank's allocations starts; it may have been freed",
            base);
    if (allocation != NULL && allocation->group != group)
        arx_fail_bad_argument("ptr is %p, which was allocated by another group", base);
    if (allocation != NULL)
        arx_counter_subtract(ARX_ALLOCATED_BYTES,
                             arx_allocation_size(allocation, (size_t)group->rank));
    arx_memory_release(group, allocation);
}

bool arx_memory_allocate_internal(struct arx_group *group, size_t bytes,
                                  struct arx_allocation **result)
{
    if (!create_allocation(group, bytes, result))
        return false;
    if (*result != NULL && bytes > 0)
        memset(arx_allocation_base(*result, group->rank), 0, bytes);
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
    return true;
}

struct arx_allocation *arx_memory_allocate_internal_or_fail(size_t bytes, const char *purpose)
{
    struct arx_allocation *allocation;

    /* If the ranks took different amounts of the world's first pool, the slices of every later
     * allocation would start at different offsets, and each would need a table of them. */
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &bytes, 1, MPI_UNSIGNED_LONG, MPI_MAX,
                       arx_world.comm);
    if (!arx_memory_allocate_internal(arx_world.group, bytes, &allocation))
        arx_mpi_fail_together(arx_world.comm, "no memory for %s (%zu bytes)", purpose, bytes);
    return allocation;
}

void arx_memory_release(struct arx_group *group, struct arx_allocation *allocation)
{
    /* Complete the caller's operations on all targets and allocations. Completing only the
     * operations on this allocation is not possible, because a rank that passes NULL does not yet
     * know which allocation is being freed. */
    ARX_PROFILED_FENCE(arx_fence_all());
    arx_allocation_destroy(group, allocation);
    if (group->is_freed)
        arx_freed_group_was_used(group);
}
