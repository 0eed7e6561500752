/* Read-modify-write, on the application's words and on the library's own. */
#ifndef ARX_ATOMICS_H
#define ARX_ATOMICS_H

#include "engine/route.h"

long arx_atomic_route(const struct arx_place *place, size_t offset, struct arx_rmw rmw);

/* Returns the old content of `remote`. */
ARX_INLINE long arx_atomic_update(int proc, void *remote, struct arx_rmw rmw)
{
    static const struct arx_role role = {"prem", true};
    const struct arx_place *place =
        arx_place_find(proc, remote, arx_reach_of_row(rmw.bytes), &role);
    const size_t offset = arx_place_offset(place, remote);

    return arx_route_is_fast(place, ARX_RMW) ? arx_shm_rmw(place, offset, rmw)
                                             : arx_atomic_route(place, offset, rmw);
}

long arx_atomic_add_by_rma(const struct arx_place *place, size_t offset, long amount);

/* Adds to an aligned long that only this function touches, so it needs no stripe lock and no
 * ordering with transfers. Adding 0 just reads. Returns the old content. */
ARX_INLINE long arx_atomic_add(const struct arx_place *place, size_t offset, long amount)
{
    if (!arx_route_is_direct(place, ARX_RMW))
        return arx_atomic_add_by_rma(place, offset, amount);
    atomic_long *word = (atomic_long *)arx_place_pointer(place, offset);
    return amount != 0 ? atomic_fetch_add(word, amount) : atomic_load(word);
}

#endif
