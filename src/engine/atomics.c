#include "engine/atomics.h"

#include "engine/profile.h"
#include "path/ticket.h"

static struct arx_move word_move(const struct arx_place *place, size_t offset, struct arx_rmw rmw,
                                 void *old)
{
    return (struct arx_move){.op = ARX_RMW,
                             .place = place,
                             .offset = offset,
                             .reach = arx_reach_of_row(rmw.bytes),
                             .local = old,
                             .rmw = rmw,
                             .is_blocking = true};
}

long arx_atomic_route(const struct arx_place *place, size_t offset, struct arx_rmw rmw)
{
    const double began = arx_profile_begin();
    long old = 0;
    struct arx_move move = word_move(place, offset, rmw, &old);

    arx_route_move(&move, NULL);
    if (rmw.update != ARX_COUNT)
        arx_profile_end_transfer(ARX_RMW, place->proc, rmw.bytes, began);
    return arx_word_load(&old, rmw.bytes);
}

long arx_atomic_draw_ticket(const struct arx_place *place, size_t offset)
{
    long old = 0;
    struct arx_move move =
        word_move(place, offset, (struct arx_rmw){ARX_COUNT, sizeof old, ARX_QUEUED}, &old);

    move.awaits_turn = true;
    arx_route_move(&move, NULL);
    return old;
}

void arx_atomic_post(const struct arx_place *place, size_t offset, long amount)
{
    struct arx_move move =
        word_move(place, offset, (struct arx_rmw){ARX_COUNT, sizeof amount, amount}, NULL);

    if (arx_route_is_direct(place, ARX_RMW) || arx_router.client == NULL)
        arx_atomic_add(place, offset, amount);
    else
        arx_route_move(&move, NULL);
}
