/* The router: which channel a move takes, and what must complete before it. Nothing else knows
 * which channels a job has. */
#pragma once

#include "channel/channel.h"
#include "channel/handle.h"
#include "profile/tallies.h"

/* What the inline fast path reads, without the lock. Only the router writes it. */
struct arx_fast_path {
    bool uses_mpi_atomics;
    atomic_bool is_disabled; /* direct moves need routing too: for order, or for the profile */
    atomic_bool has_pending;
};
ARX_EXTERN struct arx_fast_path arx_fast_path;

/* Starting again replaces the channels. That, and stopping, need everything fenced. */
void arx_router_start(struct arx_routing routing);
void arx_router_stop(void);

/* What windows have to be handed to, or NULL. */
const struct arx_window_server *arx_router_window_server(void);

/* Collective, for a new window: does now whatever a first move in it would wait for. */
void arx_router_connect(const struct arx_window *window);

/* The zeroed bytes that the channels need on every rank. If none, they need no opening. */
size_t arx_router_memory_needed(void);

/* Collective. Between these, ranks may stay outside MPI. */
void arx_router_open(const struct arx_allocation *memory);
void arx_router_close(void);

/* MPI cannot see our locks, so the processor adds only to memory that MPI never adds to. */
ARX_INLINE bool arx_route_is_direct(const struct arx_region *region, enum arx_op op)
{
    return region->is_mapped &&
           !(arx_op_is_atomic(op) && region->has_rma && arx_fast_path.uses_mpi_atomics);
}

/* One call of the program. It moves data to or from one rank, in one move or several. */
struct arx_routed_call {
    enum arx_op op;
    int proc;
    bool is_blocking;
    bool is_direct;      /* every move is */
    armci_hdl_t *handle; /* may be NULL */

    /* The router's own. */
    arx_call_id id; /* 0 if the call needs neither a channel nor the lock */
    unsigned used;  /* a bit for each channel, and one for the bundles */
};

/* The end completes the call's moves locally, or notes them in its handle. */
void arx_route_begin(struct arx_routed_call *call);
void arx_route_next(struct arx_routed_call *call, struct arx_move *move);
void arx_route_end(struct arx_routed_call *call);

/* All three, for a call of one move. */
void arx_route_move(struct arx_move *move, armci_hdl_t *handle);

/* These two need no lock. */
bool arx_router_is_dirty(int proc);
ARX_INLINE bool arx_router_has_pending(void)
{
    return atomic_load_explicit(&arx_fast_path.has_pending, memory_order_acquire);
}

/* Completes a handle locally and empties it. Unless it may wait, it returns false where that needs
 * an answer that has not come. */
bool arx_router_complete_handle(armci_hdl_t *handle, bool may_wait);

/* Complete all that is aimed at some ranks: locally, and at the targets. */
void arx_router_complete(struct arx_ranks ranks);
void arx_router_fence(struct arx_ranks ranks);
void arx_router_fence_group(const struct arx_group *group);

/* Sends what is queued or bundled, unless another thread has the channels. */
void arx_router_advance(void);

/* Of the caller's own server; zeros if it has none. */
struct arx_server_load arx_router_server_load(void);

/* In pure RMA, the time that calls have spent in the channel. No other thread may be in one. */
double arx_router_seconds_in_rma(void);
