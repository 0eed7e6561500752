/* Which channel a move takes, and what must complete before it. */
#ifndef ARX_ROUTE_H
#define ARX_ROUTE_H

#include "armci.h"
#include "engine/progress.h"
#include "path/shm.h"

/* MPI cannot see our locks, so the processor adds only to memory that MPI never adds to. */
ARX_INLINE bool arx_route_is_direct(const struct arx_place *place, enum arx_op op)
{
    return place->is_mapped &&
           !(arx_op_is_atomic(op) && place->has_rma && arx_router.uses_mpi_atomics);
}

/* Whether a call may skip routing, and just load and store. */
ARX_INLINE bool arx_route_is_fast(const struct arx_place *place, enum arx_op op)
{
    return ARX_LIKELY(arx_route_is_direct(place, op) &&
                      !atomic_load_explicit(&arx_router.routes_direct, memory_order_acquire) &&
                      !arx_progress_is_due());
}

/* One call of the program. It moves data to or from one rank, in one move or several. */
struct arx_routed_call {
    enum arx_op op;
    int proc;
    bool is_blocking;
    bool is_direct;      /* every move is */
    armci_hdl_t *handle; /* may be NULL */

    /* Yields the next move, or NULL. The router fills in its call id. */
    struct arx_move *(*next_move)(struct arx_routed_call *call);
};

/* Routes all moves of a call, and completes them locally or notes them in the handle. */
void arx_route_call(struct arx_routed_call *call);

/* The same for a call of one move. */
void arx_route_move(struct arx_move *move, armci_hdl_t *handle);

/* Starts a move that is not direct, and says which channel took it. Needs the router's lock. */
enum arx_channel { ARX_BY_RMA = 1, ARX_BY_SERVER = 2, ARX_BY_BUNDLE = 4 };
enum arx_channel arx_route_remotely(struct arx_router *router, const struct arx_move *move);

#endif
