#include "channel/router.h"

#include "base/clock.h"
#include "base/locks.h"
#include "channel/client/client.h"
#include "channel/rma/rma.h"
#include "channel/shm/shm.h"
#include "procs/polling.h"

struct arx_fast_path arx_fast_path;

static struct {
    struct arx_fair_lock lock; /* protects the fields below, and both channels */
    struct arx_rma *rma;       /* NULL if nothing goes by RMA */
    struct arx_client *client; /* NULL if there are no servers */
    arx_call_id last_call_id;
    bool is_profiled;

    /* These fields measure how long the lock has been held in total, for arx_router_seconds_in_rma.
     * They use the coarse clock, which costs almost nothing to read. Its rounding errors cancel out
     * over many measurements. */
    double locked_since;
    _Atomic double seconds_locked;
} router;

static void lock_router(void)
{
    arx_fair_lock(&router.lock);
    if (arx_fast_path.is_pure_rma)
        router.locked_since = arx_clock_read(CLOCK_MONOTONIC_COARSE);
}

/* Updates the flags in arx_fast_path, and releases the router's lock. After start-up the flags
 * change only here, so no other thread can see that nothing is pending before a fence has
 * finished. */
static void unlock_router(void)
{
    const bool rma_has_pending = router.rma && arx_rma_has_pending(router.rma, ARX_ALL_RANKS);

    if (arx_fast_path.is_pure_rma) {
        atomic_store_explicit(&router.seconds_locked,
                              arx_router_seconds_in_rma() +
                                  (arx_clock_read(CLOCK_MONOTONIC_COARSE) - router.locked_since),
                              memory_order_relaxed);
        atomic_store_explicit(&arx_fast_path.is_disabled, router.is_profiled || rma_has_pending,
                              memory_order_release);
    }
    atomic_store_explicit(&arx_fast_path.has_pending,
                          rma_has_pending || (router.client != NULL &&
                                              arx_client_has_pending(router.client, ARX_ALL_RANKS)),
                          memory_order_release);
    arx_fair_unlock(&router.lock);
}

/* Runs between two polls of a wait. The calling thread holds the router's lock, and briefly
 * releases it here so that other threads can use the channels. */
static void pause_between_polls(unsigned long round)
{
    arx_run_helper_or_yield(round);
    if (arx_has_several_threads()) {
        unlock_router();
        lock_router();
    }
}

static void begin_wait_for_servers(struct arx_wait *wait, struct arx_ranks ranks)
{
    static ARX_THREAD_LOCAL char description[64];
    const int proc =
        ARX_UNLIKELY(arx_waits_recorded)
            ? arx_client_describe_wait(router.client, ranks, description, sizeof description)
            : ARX_NO_PEER;

    arx_wait_begin(wait, description, proc);
}

static void wait_for_servers(struct arx_ranks ranks, arx_call_id call_id)
{
    struct arx_wait wait;

    begin_wait_for_servers(&wait, ranks);
    for (unsigned long round = 0; !arx_client_test(router.client, ranks, call_id, true); round++)
        pause_between_polls(round);
    arx_wait_end(&wait);
}

static void wait_for_server_fence(struct arx_ranks ranks, arx_call_id call_id)
{
    struct arx_wait wait;

    begin_wait_for_servers(&wait, ranks);
    for (unsigned long round = 0;
         !arx_client_test_fence(router.client, ranks, call_id, router.last_call_id); round++)
        pause_between_polls(round);
    arx_wait_end(&wait);
}

/* Returns whether the router must poll until the targets answer before it flushes. That is
 * necessary in a process with several threads and no servers. A flush then blocks until the target
 * calls MPI, and the flushing thread would hold the router's lock all that time. */
static bool must_poll_before_flush(void)
{
    return arx_fast_path.is_pure_rma && arx_has_several_threads();
}

static void poll_before_flush(struct arx_ranks ranks, arx_call_id call_id, bool is_fence)
{
    if (must_poll_before_flush())
        ARX_WAIT_BY(pause_between_polls, arx_rma_test(router.rma, ranks, call_id, is_fence),
                    "a target to call MPI", ranks.proc);
}

/* Completes the RMA operations on `ranks` at their targets. With several threads, the fence covers
 * only the calls made so far, so it does not wait for targets that other threads first use
 * later. */
static void fence_rma(struct arx_ranks ranks)
{
    if (must_poll_before_flush())
        poll_before_flush(ranks, router.last_call_id, true);
    else
        arx_rma_flush(router.rma, ranks);
}

void arx_router_start(struct arx_routing routing)
{
    arx_router_stop();
    if (routing.kind.has_rma)
        router.rma =
            arx_rma_create(routing.is_hardware, routing.servers != NULL, &router.last_call_id);
    if (routing.servers != NULL)
        router.client = arx_client_create(routing.servers);
    router.is_profiled = arx_settings[ARX_PROFILE];
    router.seconds_locked = 0;
    arx_fast_path.is_pure_rma = router.rma != NULL && router.client == NULL;
    arx_fast_path.is_disabled = router.is_profiled;
}

void arx_router_stop(void)
{
    if (router.rma != NULL)
        arx_rma_destroy(router.rma);
    if (router.client != NULL)
        arx_client_destroy(router.client);
    router.rma = NULL;
    router.client = NULL;
}

static bool attach_to_server(struct arx_window_part part, uint32_t *key, struct arx_reason *why)
{
    lock_router();
    const bool is_attached =
        arx_client_attach(router.client, ++router.last_call_id, part, key, why);
    unlock_router();
    return is_attached;
}

static void detach_from_server(uint32_t key)
{
    lock_router();
    arx_client_detach(router.client, ++router.last_call_id, key);
    unlock_router();
}

const struct arx_window_server *arx_router_window_server(void)
{
    static const struct arx_window_server server = {attach_to_server, detach_from_server};

    return router.client != NULL ? &server : NULL;
}

void arx_router_prepare_window(const struct arx_window *window)
{
    if (window->defers_operations)
        arx_rma_connect_to_members(window);
}

size_t arx_router_warm_up_bytes(void)
{
    return router.client != NULL ? 1 : 0;
}

void arx_router_start_warm_up(const struct arx_allocation *memory)
{
    if (router.rma != NULL)
        arx_rma_start_warm_up(router.rma, memory);
    else
        arx_client_time_network(router.client, ++router.last_call_id);
}

void arx_router_stop_warm_up(void)
{
    if (router.rma != NULL)
        arx_rma_stop_warm_up(router.rma);
}

struct arx_server_load arx_router_server_load(void)
{
    struct arx_server_load load = {0, 0};

    lock_router();
    if (router.client != NULL)
        load = arx_client_ask_for_load(router.client, ++router.last_call_id);
    unlock_router();
    return load;
}

double arx_router_seconds_in_rma(void)
{
    return atomic_load_explicit(&router.seconds_locked, memory_order_relaxed);
}

void arx_route_begin(struct arx_routed_call *call)
{
    if (call->is_direct &&
        !(arx_fast_path.is_pure_rma && arx_rma_has_unflushed_writes(router.rma, call->proc)))
        return;
    lock_router();
    call->id = ++router.last_call_id;
}

/* Returns whether a transfer goes to the target's server and not by RMA. A transfer that suits RMA
 * still goes to the server while the server has unacknowledged writes from this process, so that it
 * cannot overtake those writes. No such rule is needed for switching from RMA to the server,
 * because in a job with servers an RMA put counts as complete only when it has reached the
 * target. */
static bool goes_to_server(const struct arx_transfer *transfer)
{
    return router.client != NULL &&
           (router.rma == NULL || !arx_rma_hardware_can_complete(router.rma, transfer) ||
            arx_client_has_unacknowledged_writes(router.client, transfer->region->proc));
}

/* Routes a transfer in a job without servers. In such a job, a target on the caller's node gets
 * puts by plain stores but accumulates by RMA. To keep the two in order, a load or store that could
 * overtake earlier RMA is queued behind a flush. */
ARX_NOINLINE static void route_in_pure_rma(struct arx_routed_call *call,
                                           const struct arx_transfer *transfer)
{
    const bool is_direct = arx_route_is_direct(transfer->region, transfer->op);
    struct arx_transfer nonblocking;

    if (is_direct && !arx_rma_must_follow_flush(router.rma, transfer)) {
        arx_shm_transfer(transfer);
        return;
    }
    /* Pass a blocking transfer on as non-blocking if the router must poll before it flushes. The
     * RMA channel then queues the transfer instead of flushing at once, and arx_route_end waits for
     * it. */
    if (transfer->is_blocking && must_poll_before_flush()) {
        nonblocking = *transfer;
        nonblocking.is_blocking = false;
        transfer = &nonblocking;
    }
    call->used_rma = true;
    if (is_direct)
        arx_rma_queue_direct(router.rma, transfer);
    else if (transfer->is_aggregated && arx_rma_aggregate(router.rma, transfer))
        call->was_aggregated = true;
    else
        arx_rma_start(router.rma, transfer);
}

void arx_route_next(struct arx_routed_call *call, struct arx_transfer *transfer)
{
    transfer->call_id = call->id;
    transfer->is_aggregated = arx_handle_aggregates(call->handle);
    if (call->id != 0 && arx_fast_path.is_pure_rma) {
        route_in_pure_rma(call, transfer);
    } else if (arx_route_is_direct(transfer->region, transfer->op)) {
        arx_shm_transfer(transfer);
    } else if (goes_to_server(transfer)) {
        call->used_server = true;
        arx_client_add(router.client, transfer);
    } else {
        call->used_rma = true;
        arx_rma_start(router.rma, transfer);
    }
}

static bool has_pending(struct arx_ranks ranks)
{
    return (router.rma != NULL && arx_rma_has_pending(router.rma, ranks)) ||
           (router.client != NULL && arx_client_has_pending(router.client, ranks));
}

bool arx_router_has_pending_at(int proc)
{
    if (!arx_router_has_pending())
        return false;
    lock_router();
    const bool is_pending = has_pending(arx_one_rank(proc));
    unlock_router();
    return is_pending;
}

/* Records the call in its handle. If the handle names one earlier target at which nothing is
 * pending any more, the new target replaces it. Otherwise a handle with several targets stores them
 * as a mask, which can make a wait cover unrelated ranks too. */
static void record_in_handle(const struct arx_routed_call *call, enum arx_op op)
{
    const struct arx_ranks earlier_ranks = arx_handle_ranks(call->handle);
    const bool is_pending_at_earlier_ranks =
        earlier_ranks.proc >= 0 ? earlier_ranks.proc != call->proc && has_pending(earlier_ranks)
                                : earlier_ranks.mask != 0;

    arx_handle_add_call(call->handle, call->id, call->proc,
                        (op != ARX_GET ? ARX_HANDLE_HAS_WRITES : 0) |
                            (call->was_aggregated ? ARX_HANDLE_HAS_BATCHED : 0),
                        is_pending_at_earlier_ranks);
}

void arx_route_end(struct arx_routed_call *call, const struct arx_transfer *transfer)
{
    if (call->id == 0)
        return;
    if (call->used_server)
        arx_client_end_call(router.client, transfer);
    if (transfer->is_blocking && call->used_server)
        wait_for_servers(arx_one_rank(call->proc), call->id);
    if (transfer->is_blocking && call->used_rma) {
        /* The program may be polling by RMA for the effect of calls that have been held back. */
        if (router.client != NULL)
            arx_client_advance(router.client);
        poll_before_flush(arx_one_rank(call->proc), call->id, false);
        arx_rma_finish_call(router.rma, transfer->op, call->proc, call->id);
    }
    if (call->handle != NULL && (call->used_server || call->used_rma))
        record_in_handle(call, transfer->op);
    unlock_router();
}

ARX_FLATTEN void arx_route_transfer(struct arx_transfer *transfer, armci_hdl_t *handle)
{
    struct arx_routed_call call = {.proc = transfer->region->proc,
                                   .is_direct = arx_route_is_direct(transfer->region, transfer->op),
                                   .handle = handle};

    arx_route_begin(&call);
    arx_route_next(&call, transfer);
    arx_route_end(&call, transfer);
}

static bool complete_locally(struct arx_ranks ranks, arx_call_id call_id, bool may_wait,
                             bool has_writes)
{
    bool done = true;

    if (router.client != NULL && may_wait)
        wait_for_servers(ranks, call_id);
    else if (router.client != NULL)
        done = arx_client_test(router.client, ranks, call_id, false);
    if (may_wait)
        poll_before_flush(ranks, call_id, false);
    if (router.rma != NULL)
        done &= arx_rma_complete(router.rma, ranks, call_id, may_wait, has_writes);
    return done;
}

static void send_batches(struct arx_ranks ranks)
{
    if (arx_fast_path.is_pure_rma)
        arx_rma_send_batches(router.rma, ranks);
}

bool arx_router_complete_handle(armci_hdl_t *handle, bool may_wait)
{
    const struct arx_ranks ranks = arx_handle_ranks(handle);

    lock_router();
    arx_call_id call_id = arx_handle_call_id(handle, router.last_call_id);
    if (arx_handle_has_bits(handle, ARX_HANDLE_HAS_BATCHED) && arx_fast_path.is_pure_rma) {
        /* Send the aggregate batches. A batch gets a new call id when it is sent, so the handle
         * must now wait for that later id. */
        send_batches(ranks);
        call_id = arx_max(call_id, arx_rma_last_batch_call_id(router.rma, ranks));
        arx_handle_set_bits(handle, ARX_HANDLE_HAS_BATCHED, false);
        arx_handle_set_call_id(handle, call_id);
    }
    const bool done = complete_locally(ranks, call_id, may_wait,
                                       arx_handle_has_bits(handle, ARX_HANDLE_HAS_WRITES));
    unlock_router();
    if (done)
        arx_handle_set_bits(handle, ~ARX_HANDLE_AGGREGATES, false);
    return done;
}

void arx_router_complete(struct arx_ranks ranks)
{
    lock_router();
    send_batches(ranks);
    complete_locally(ranks, router.last_call_id, true, true);
    unlock_router();
}

/* Sends the messages of a fence without waiting for the answers, so that the round trips to
 * different targets overlap. */
static void start_fence(struct arx_ranks ranks)
{
    send_batches(ranks);
    if (router.client != NULL)
        arx_client_start_fence(router.client, ranks, router.last_call_id);
}

static void finish_fence(struct arx_ranks ranks, arx_call_id call_id)
{
    if (router.rma != NULL)
        fence_rma(ranks);
    if (router.client != NULL)
        wait_for_server_fence(ranks, call_id);
}

void arx_router_fence(struct arx_ranks ranks)
{
    lock_router();
    start_fence(ranks);
    finish_fence(ranks, router.last_call_id);
    unlock_router();
}

void arx_router_fence_group(const struct arx_group *group)
{
    lock_router();
    for (int member = 0; member < group->size; member++)
        start_fence(arx_one_rank(group->world_ranks[member]));
    const arx_call_id call_id = router.last_call_id;
    for (int member = 0; member < group->size; member++)
        finish_fence(arx_one_rank(group->world_ranks[member]), call_id);
    unlock_router();
}

void arx_router_advance(void)
{
    /* Return if another thread holds the lock. That thread may keep the lock for a long time, while
     * it waits for pending work to fall below a limit. Skipping this call is safe, because a later
     * wait or fence sends the same operations. */
    if (arx_fair_lock_is_taken(&router.lock))
        return;
    lock_router();
    send_batches(ARX_ALL_RANKS);
    if (router.rma != NULL)
        arx_rma_advance(router.rma);
    if (router.client != NULL)
        arx_client_advance(router.client);
    unlock_router();
}
