#include "engine/atomics.h"

#include "engine/profile.h"
#include "path/rma.h"

long arx_atomic_route(const struct arx_place *place, size_t offset, struct arx_rmw rmw)
{
    const double began = arx_profile_begin();
    const struct arx_reach reach = arx_reach_of_row(rmw.bytes);
    long old;

    if (arx_route_is_direct(place, ARX_RMW)) {
        arx_route_guard(ARX_RMW, place, offset, reach);
        old = arx_shm_rmw(place, offset, rmw);
    } else {
        arx_route_enter_rma(place);
        arx_dirty_order(ARX_RMW, place, offset, reach);
        old = arx_rma_rmw(place, offset, rmw, false);
        arx_thread_unlock(&arx_rma_lock);
    }
    arx_profile_end_transfer(ARX_RMW, place->proc, rmw.bytes, began);
    return old;
}

long arx_atomic_add_by_rma(const struct arx_place *place, size_t offset, long amount)
{
    const struct arx_rmw rmw = {amount != 0 ? ARX_FETCH_ADD : ARX_FETCH, sizeof(long), amount};

    arx_route_enter_rma(place);
    const long old = arx_rma_rmw(place, offset, rmw, true);
    arx_thread_unlock(&arx_rma_lock);
    return old;
}
