#include "engine/atomics.h"

#include "engine/profile.h"

long arx_atomic_route(const struct arx_place *place, size_t offset, struct arx_rmw rmw)
{
    const double began = arx_profile_begin();
    long old = 0;

    arx_route_move(&(struct arx_move){.op = ARX_RMW,
                                      .place = place,
                                      .offset = offset,
                                      .reach = arx_reach_of_row(rmw.bytes),
                                      .local = (char *)&old,
                                      .rmw = rmw,
                                      .is_blocking = true},
                   NULL);
    if (rmw.update != ARX_COUNT)
        arx_profile_end_transfer(ARX_RMW, place->proc, rmw.bytes, began);
    return arx_word_load(&old, rmw.bytes);
}

void arx_atomic_post(const struct arx_place *place, size_t offset, long amount)
{
    if (arx_route_is_direct(place, ARX_RMW) || arx_router.client == NULL)
        arx_atomic_add(place, offset, amount);
    else
        arx_route_move(&(struct arx_move){.op = ARX_RMW,
                                          .place = place,
                                          .offset = offset,
                                          .reach = arx_reach_of_row(sizeof amount),
                                          .rmw = {ARX_COUNT, sizeof amount, amount},
                                          .is_blocking = true},
                       NULL);
}
