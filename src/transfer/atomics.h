/* Read-modify-write operations, on the program's words and on the library's own counters. */
#pragma once

#include "channel/shm/shm.h"
#include "memory/lookup.h"
#include "transfer/progress.h"

ARX_EXTERN const struct arx_role arx_word_role;

/* Sends a read-modify-write through the router, waits for it, and returns the old value. This is
 * for an operation that cannot take the fast path. */
long arx_atomic_send(const struct arx_region *region, size_t offset, struct arx_rmw rmw);
/* Like arx_atomic_send, but also counts the operation in the profile, unless it is on one of the
 * library's own counters. */
long arx_atomic_route(const struct arx_region *region, size_t offset, struct arx_rmw rmw);

/* Carries out a read-modify-write at `offset` in the region, and returns the old value. */
ARX_INLINE long arx_atomic_at(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    if (!arx_takes_fast_path(region, ARX_RMW))
        return arx_atomic_route(region, offset, rmw);
    /* A counter takes no stripe lock, so its mapping can be the simpler one of a get. */
    return arx_shm_rmw(arx_mapping_of(region, rmw.update == ARX_COUNT ? ARX_GET : ARX_RMW), offset,
                       rmw);
}

/* Like arx_atomic_at, for an address on `proc` that the program has given. */
ARX_INLINE long arx_atomic_update(int proc, void *remote, struct arx_rmw rmw)
{
    const struct arx_region *region =
        arx_region_find(proc, remote, arx_reach_of_row(rmw.bytes), &arx_word_role);

    return arx_atomic_at(region, arx_region_offset(region, remote), rmw);
}

/* The non-blocking form of arx_atomic_update. The old value is in `*old` once the handle has been
 * completed. */
void arx_atomic_start(int proc, void *remote, struct arx_rmw rmw, void *old, armci_hdl_t *handle);

/* Adds to one of the library's counters (see ARX_COUNT), and returns the old value. */
ARX_INLINE long arx_atomic_add(const struct arx_region *region, size_t offset, long amount)
{
    return arx_atomic_at(region, offset, (struct arx_rmw){ARX_COUNT, sizeof(long), amount, 0});
}

/* Like arx_atomic_add, but does not wait for a server's answer. The addition is sure to arrive, and
 * a fence completes it. */
void arx_atomic_post(const struct arx_region *region, size_t offset, long amount);

/* Adds ARX_QUEUED to a mutex's word. A server may delay its reply until the caller's turn. */
long arx_atomic_draw_ticket(const struct arx_region *region, size_t offset);
