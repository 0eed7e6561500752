#include "sync/notify.h"

#include "malloc/malloc.h"
#include "procs/group.h"
#include "procs/polling.h"
#include "transfer/atomics.h"
#include "transfer/fence.h"

/* For each sender, the number of signals that this rank has received. */
static const struct arx_allocation *received;
/* For each sender, the number of signals that this rank has waited for. */
static atomic_long *awaited;

void arx_notify_start(void)
{
    received =
        arx_memory_allocate_internal_or_fail((size_t)arx_world.size * sizeof(long), "armci_notify");
    awaited = arx_table_new((size_t)arx_world.size, sizeof *awaited);
}

void arx_notify_stop(void)
{
    arx_table_free(awaited);
}

long arx_notify_send(int proc)
{
    const struct arx_region region = arx_region_of(received, proc);

    arx_fence(proc);
    return arx_atomic_add(&region, (size_t)arx_world.rank * sizeof(long), 1) + 1;
}

long arx_notify_wait(int proc, long *number)
{
    const struct arx_region region = arx_region_of(received, arx_world.rank);
    long count = 0;

    *number = atomic_fetch_add(&awaited[proc], 1) + 1;
    ARX_WAIT_UNTIL((count = arx_atomic_add(&region, (size_t)proc * sizeof(long), 0)) >= *number,
                   "armci_notify", proc);
    return count;
}
