#include "engine/route.h"

#include "engine/progress.h"
#include "path/dirty.h"
#include "procs/world.h"

bool arx_route_is_guarded;

void arx_route_guard(enum arx_op op, const struct arx_place *place, size_t offset,
                     struct arx_reach reach)
{
    arx_progress_now_and_then();
    if (!arx_dirty_has_settled(place->proc))
        return;
    arx_thread_lock(&arx_rma_lock);
    arx_dirty_order(op, place, offset, reach);
    arx_thread_unlock(&arx_rma_lock);
}

void arx_route_enter_rma(const struct arx_place *place)
{
    /* MPI may finish an operation on the caller itself without looking at the network. */
    if (place->proc == arx_world.rank)
        arx_progress_now_and_then();
    if (place->is_mapped)
        atomic_thread_fence(memory_order_seq_cst);
    arx_thread_lock(&arx_rma_lock);
}
