#include "transfer/atomics.h"

#include "channel/ticket.h"
#include "profile/record.h"

ARX_INLINE long route(const struct arx_region *region, size_t offset, struct arx_rmw rmw,
                      bool awaits_turn, bool ignores_result)
{
    long old = 0;
    struct arx_move move;

    arx_move_init(&move, ARX_RMW, region, offset, &old);
    move.reach = arx_reach_of_row(rmw.bytes);
    move.rmw = rmw;
    move.is_blocking = true;
    move.awaits_turn = awaits_turn;
    move.ignores_result = ignores_result;
    arx_progress_before_routing(arx_route_is_direct(region, ARX_RMW), region->proc);
    arx_route_move(&move, NULL);
    return arx_word_load(&old, rmw.bytes);
}

long arx_atomic_route(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    const double began = arx_profile_begin();
    const long old = route(region, offset, rmw, false, false);

    if (rmw.update != ARX_COUNT)
        arx_profile_end_transfer(ARX_RMW, region->proc, rmw.bytes, began);
    return old;
}

long arx_atomic_draw_ticket(const struct arx_region *region, size_t offset)
{
    return route(region, offset, (struct arx_rmw){ARX_COUNT, sizeof(long), ARX_QUEUED}, true,
                 false);
}

void arx_atomic_post(const struct arx_region *region, size_t offset, long amount)
{
    route(region, offset, (struct arx_rmw){ARX_COUNT, sizeof amount, amount}, false, true);
}
