#include "sync/compare_swap.h"

#include "procs/quirks.h"
#include "sync/mutex.h"
#include "transfer/atomics.h"
#include "transfer/fence.h"
#include "transfer/transfer.h"

/* One mutex on each rank. It is NULL if no compare-and-swap of this job can reach a faulty MPI. */
static arx_mutex_set *mutexes;

void arx_compare_swap_start(void)
{
    mutexes = NULL;
    if (!arx_fast_path.is_pure_rma || arx_quirks.crashing_compare_swap_component == NULL)
        return;
    mutexes = arx_mutex_set_create(arx_world.group, 1);
    if (mutexes == NULL)
        arx_fail("no memory for the mutexes of compare-and-swap");
}

long arx_compare_swap_long(int proc, long *remote, long expected, long desired)
{
    const struct arx_region *region =
        arx_region_find(proc, remote, arx_byte_range_of_row(sizeof(long)), &arx_word_argument);
    long old = 0;

    if (mutexes == NULL || !region->window->compare_swap_crashes)
        return arx_atomic_in_region(
            region, arx_region_offset(region, remote),
            (struct arx_rmw){ARX_COMPARE_SWAP, sizeof(long), desired, expected});
    arx_mutex_lock(mutexes, 0, proc);
    arx_transfer_bytes((struct arx_transfer_args){ARX_GET, proc, remote, &old, .handle = NULL},
                       sizeof old);
    if (old == expected)
        arx_transfer_bytes(
            (struct arx_transfer_args){ARX_PUT, proc, &desired, remote, .handle = NULL},
            sizeof desired);
    arx_fence(proc);
    arx_mutex_release(mutexes, 0, proc);
    return old;
}
