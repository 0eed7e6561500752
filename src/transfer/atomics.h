/* Read-modify-write, on the application's words and on the library's own. */
#pragma once

#include "channel/shm/shm.h"
#include "memory/lookup.h"
#include "transfer/progress.h"

long arx_atomic_route(const struct arx_region *region, size_t offset, struct arx_rmw rmw);

/* Returns the old content. */
ARX_INLINE long arx_atomic_at(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    if (!arx_takes_fast_path(region, ARX_RMW))
        return arx_atomic_route(region, offset, rmw);
    return arx_shm_rmw(arx_mapping_of(region, rmw.update == ARX_COUNT ? ARX_GET : ARX_RMW), offset,
                       rmw);
}

ARX_INLINE long arx_atomic_update(int proc, void *remote, struct arx_rmw rmw)
{
    static const struct arx_role role = {"prem", true};
    const struct arx_region *region =
        arx_region_find(proc, remote, arx_reach_of_row(rmw.bytes), &role);

    return arx_atomic_at(region, arx_region_offset(region, remote), rmw);
}

/* See ARX_COUNT. */
ARX_INLINE long arx_atomic_add(const struct arx_region *region, size_t offset, long amount)
{
    return arx_atomic_at(region, offset, (struct arx_rmw){ARX_COUNT, sizeof(long), amount});
}

/* The same, but a server's answer is not waited for. It is sure to arrive, and a fence completes
 * it. */
void arx_atomic_post(const struct arx_region *region, size_t offset, long amount);

/* Adds ARX_QUEUED to a mutex's word. See ARX_COMMAND_TICKET for what a server makes of it. */
long arx_atomic_draw_ticket(const struct arx_region *region, size_t offset);
