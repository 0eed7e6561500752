/* The router chooses how each transfer reaches its target, and waits for transfers to complete.
 *
 * A transfer within the node is made by loads and stores, and normally bypasses the router. Any
 * other transfer goes through one of two channels: the RMA channel, which uses MPI's one-sided
 * calls, or the server channel, which sends a message to a server on the target's node. The router
 * keeps the operations on one target in order even when they use different channels. Its callers
 * need not know which channels the job has.
 *
 * Any thread may call the router. Threads get the router's lock in order of arrival, and a thread
 * that waits for another process releases the lock between polls. */
#pragma once

#include "channel/client/directory.h"
#include "channel/handle.h"
#include "profile/tallies.h"

/* The choices made at start-up that decide which channels the router creates. */
struct arx_routing {
    struct arx_window_kind kind;
    struct arx_directory *servers; /* NULL if the job has no servers */
    /* True if the network completes contiguous puts and gets without help from the target's
     * processor. */
    bool is_hardware;
};

/* The flags that the inline code for transfers within the node reads without taking the router's
 * lock. Only the router writes them. */
struct arx_fast_path {
    /* True if the job uses RMA and has no servers. Accumulates in a window with RMA must then go
     * through MPI, even within the node. */
    bool is_pure_rma;
    /* True if transfers within the node must go through the router too, either to keep them in
     * order with pending RMA or because the job is being profiled. */
    atomic_bool is_disabled;
    atomic_bool has_pending; /* some operation is not yet complete at its target */
};

ARX_EXTERN struct arx_fast_path arx_fast_path;

/* arx_router_start creates the channels, replacing any earlier ones, and is collective.
 * arx_router_stop destroys the channels. Every operation must have been fenced before either
 * call. */
void arx_router_start(struct arx_routing routing);
void arx_router_stop(void);

/* Returns the functions by which a rank makes its server map and unmap the rank's part of a window.
 * Returns NULL if the job has no servers. */
const struct arx_window_server *arx_router_window_server(void);

/* Prepares a new window, so that the first transfer in it need not wait for its target. This call
 * is collective. */
void arx_router_prepare_window(const struct arx_window *window);

/* Returns the size of the allocation that arx_router_start_warm_up needs on every rank. The router
 * reads that memory to open RMA connections (rma/warm_up.h). The result is 0 in a job without
 * servers. */
size_t arx_router_warm_up_bytes(void);
/* Finishes starting the router in a job with servers. If the job has an RMA channel, this call
 * starts the connection warm-up, which opens RMA connections by reading from `memory`. Otherwise it
 * measures the network's latency. If arx_router_warm_up_bytes is not 0, make this call before any
 * rank begins to compute. This call is collective. */
void arx_router_start_warm_up(const struct arx_allocation *memory);
/* Waits for the RMA connections that are still being opened, and stops opening new ones. This call
 * is collective, because opening a connection needs its target to be inside MPI. */
void arx_router_stop_warm_up(void);

/* Returns whether the caller carries out an operation with its own loads and stores. That needs the
 * region to be mapped. An atomic operation also needs the region never to be updated by MPI's
 * atomic operations, because MPI does not take this library's locks. */
ARX_INLINE bool arx_route_is_direct(const struct arx_region *region, enum arx_op op)
{
    return region->is_mapped &&
           !(arx_op_is_atomic(op) && region->has_rma && arx_fast_path.is_pure_rma);
}

/* The router's record of one ARMCI call, which has one target and one or more transfers. */
struct arx_routed_call {
    int proc;
    bool is_direct;      /* all of the call's transfers are made by loads and stores */
    armci_hdl_t *handle; /* the handle of a non-blocking call, or NULL */

    /* The fields below are set only by the router. */
    arx_call_id id; /* stays 0 if the call needs neither a channel nor the router's lock */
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

/* Completes a handle's operations locally, empties the handle, and returns true. If `may_wait` is
 * false and a target has yet to answer, the function returns false instead of waiting. */
bool arx_router_complete_handle(armci_hdl_t *handle, bool may_wait);

/* Completes the caller's operations on `ranks` locally. */
void arx_router_complete(struct arx_ranks ranks);
/* A fence completes the caller's operations on `ranks`, or on the members of `group`, at their
 * targets. */
void arx_router_fence(struct arx_ranks ranks);
void arx_router_fence_group(const struct arx_group *group);

/* Sends the queued and held-back operations that can be sent without waiting for a target. */
void arx_router_advance(void);

/* Asks the calling rank's server how busy it has been. The result is all zeros if the job has no
 * servers. */
struct arx_server_load arx_router_server_load(void);

/* Returns the seconds that this process has spent inside the RMA channel. The time is measured only
 * in a job without servers. This function takes no lock. */
double arx_router_seconds_in_rma(void);
