/* Which path an operation takes. */
#ifndef ARX_ROUTE_H
#define ARX_ROUTE_H

#include "path/shm.h"

/* Whether a direct operation needs more than its loads and stores: the job also uses RMA, or is
 * being profiled. */
ARX_EXTERN bool arx_route_is_guarded;

/* MPI cannot see our locks, so the processor adds only where every rank's does. */
ARX_INLINE bool arx_route_is_direct(const struct arx_place *place, enum arx_op op)
{
    return place->is_mapped && !(arx_op_is_atomic(op) && place->has_rma);
}

ARX_INLINE bool arx_route_is_fast(const struct arx_place *place, enum arx_op op)
{
    return ARX_LIKELY(arx_route_is_direct(place, op) && !arx_route_is_guarded);
}

/* Comes before a direct operation that is not fast: one neighbour can receive both stores and RMA
 * accumulates, and they must keep their order. */
void arx_route_guard(enum arx_op op, const struct arx_place *place, size_t offset,
                     struct arx_reach reach);

/* The same for RMA, which may follow stores. Takes arx_rma_lock. */
void arx_route_enter_rma(const struct arx_place *place);

#endif
