/* The router chooses the channel for each transfer, and completes operations in both channels.
 *
 * A transfer within the node is a load or a store, and normally never comes here. Any other goes by
 * RMA or to a server. The router keeps the order of the operations on one target when they take
 * different ways, and nothing outside it knows which channels a job has.
 *
 * Any thread may call it. Threads get the channels in order of arrival, and a thread that waits for
 * another process lets the others use them meanwhile. */
#pragma once

#include "channel/client/directory.h"
#include "channel/handle.h"
#include "profile/tallies.h"

/* What start-up has found out. */
struct arx_routing {
    struct arx_window_kind kind;
    struct arx_directory *servers; /* NULL for none */
    bool is_hardware; /* the network completes contiguous puts and gets without the target */
};

/* What the inline fast path reads without taking the lock. Only the router writes it. */
struct arx_fast_path {
    bool is_pure_rma;        /* accumulates in a window with RMA must go through MPI */
    atomic_bool is_disabled; /* loads and stores must be routed too, for order or for the profile */
    atomic_bool has_pending; /* some operation is not yet complete at its target */
};

ARX_EXTERN struct arx_fast_path arx_fast_path;

/* Starts the channels, and replaces any earlier ones. This call is collective. Every operation must
 * have been fenced before the router starts or stops. */
void arx_router_start(struct arx_routing routing);
void arx_router_stop(void);

/* How an owner hands its part of a window to its server; NULL if there are no servers. */
const struct arx_window_server *arx_router_window_server(void);

/* Prepares a new window, so that the first transfer in it need not wait for its target. This call
 * is collective. */
void arx_router_connect(const struct arx_window *window);

/* Returns how many bytes the router needs on every rank for the connection warm-up (rma/warm_up.h).
 * The result is 0 in a job without servers. */
size_t arx_router_memory_needed(void);
/* Starts the connection warm-up in `memory`, or times the network if the job has no RMA channel. If
 * arx_router_memory_needed is not 0, call this before any rank goes off to compute. This call is
 * collective. */
void arx_router_open(const struct arx_allocation *memory);
/* Ends the connection warm-up. This call is collective, because a connection that is still being
 * made needs its target to be in MPI. */
void arx_router_close(void);

/* Whether an operation is carried out by the caller's own loads and stores. MPI does not know our
 * locks, so the processor updates only memory that MPI's atomic operations never update. */
ARX_INLINE bool arx_route_is_direct(const struct arx_region *region, enum arx_op op)
{
    return region->is_mapped &&
           !(arx_op_is_atomic(op) && region->has_rma && arx_fast_path.is_pure_rma);
}

/* One call of the program, which has one target and one or more transfers. */
struct arx_routed_call {
    int proc;
    bool is_direct;      /* all of its transfers go by load and store */
    armci_hdl_t *handle; /* may be NULL */

    /* The router's own fields. */
    arx_call_id id; /* 0 if the call needs neither a channel nor the lock */
    bool used_rma, used_server, was_aggregated;
};

/* To route a call, use arx_route_begin, then arx_route_next for each transfer, and then
 * arx_route_end with the last transfer again. arx_route_end completes a blocking call locally, and
 * records a non-blocking call in its handle. */
void arx_route_begin(struct arx_routed_call *call);
void arx_route_next(struct arx_routed_call *call, struct arx_transfer *transfer);
void arx_route_end(struct arx_routed_call *call, const struct arx_transfer *transfer);

/* Does the work of arx_route_begin, arx_route_next and arx_route_end for a call that has one
 * transfer. */
void arx_route_transfer(struct arx_transfer *transfer, armci_hdl_t *handle);

ARX_INLINE bool arx_router_has_pending(void)
{
    return atomic_load_explicit(&arx_fast_path.has_pending, memory_order_acquire);
}

bool arx_router_has_pending_at(int proc);

/* Completes a handle's operations locally, and empties the handle. If `may_wait` is false and a
 * target has yet to answer, this returns false instead of waiting. */
bool arx_router_complete_handle(armci_hdl_t *handle, bool may_wait);

/* Completes the caller's operations on `ranks` locally. */
void arx_router_complete(struct arx_ranks ranks);
/* A fence completes the caller's operations on `ranks`, or on the members of `group`, at their
 * targets. */
void arx_router_fence(struct arx_ranks ranks);
void arx_router_fence_group(const struct arx_group *group);

/* Sends whatever has been queued or held back and can leave without waiting. */
void arx_router_advance(void);

/* The load on the caller's own server; zeros if it has none. */
struct arx_server_load arx_router_server_load(void);

/* In pure RMA, the seconds that this process has spent inside the channel. It needs no lock. */
double arx_router_seconds_in_rma(void);
