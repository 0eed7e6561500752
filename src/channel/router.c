#include "channel/router.h"

#include "base/clock.h"
#include "base/locks.h"
#include "base/settings.h"
#include "channel/bundles.h"
#include "channel/client/client.h"
#include "channel/client/protocol.h"
#include "channel/rma/rma.h"
#include "channel/shm/shm.h"

/* In the order in which they are offered a move. */
enum { RMA, CLIENT, MAX_CHANNELS };
static arx_channel_create *const constructors[MAX_CHANNELS] = {
    [RMA] = arx_rma_create, [CLIENT] = arx_client_create};

#define BUNDLED (1U << MAX_CHANNELS)

#define FOR_CHANNELS(channel)                                                                    \
    for (struct arx_channel *const *link = router.channels, *channel; (channel = *link) != NULL; \
         link++)

struct arx_fast_path arx_fast_path;

static struct {
    /* One thread at a time uses the channels, so none can hide another's write behind its fence. */
    pthread_mutex_t lock;
    arx_call_id last_call_id;
    struct arx_bundles *bundles;
    arx_call_id last_bundle[ARX_RANK_BITS]; /* by the bit of its target */
    bool is_profiled;

    /* In pure RMA. The coarse clock costs next to nothing, and is right on average. */
    double locked_since, seconds_locked;

    /* Ends with NULL. The first that wants a move gets it, and the last takes any. */
    struct arx_channel *channels[MAX_CHANNELS + 1];
    struct arx_channel *named[MAX_CHANNELS]; /* the same; NULL for one that the job lacks */
} router = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void start_timing(void)
{
    if (arx_fast_path.uses_mpi_atomics)
        router.locked_since = arx_clock_read(CLOCK_MONOTONIC_COARSE);
}

static void lock(void)
{
    arx_thread_lock(&router.lock);
    start_timing();
}

/* A fence clears the fast path's flags only after it has finished. */
static void unlock(void)
{
    bool is_dirty = false;

    if (arx_fast_path.uses_mpi_atomics)
        router.seconds_locked += arx_clock_read(CLOCK_MONOTONIC_COARSE) - router.locked_since;
    FOR_CHANNELS (channel)
        is_dirty |= channel->targets != NULL;
    atomic_store_explicit(&arx_fast_path.is_disabled,
                          router.is_profiled || (is_dirty && arx_fast_path.uses_mpi_atomics),
                          memory_order_release);
    atomic_store_explicit(&arx_fast_path.has_pending,
                          is_dirty || arx_bundles_are_open(router.bundles), memory_order_release);
    arx_thread_unlock(&router.lock);
}

void arx_router_start(struct arx_routing routing)
{
    struct arx_channel **next = router.channels;

    arx_router_stop();
    lock();
    for (int name = 0; name < MAX_CHANNELS; name++)
        if ((router.named[name] = constructors[name](&routing)) != NULL)
            *next++ = router.named[name];
    *next = NULL;
    router.bundles = arx_bundles_create();
    router.is_profiled = arx_settings[ARX_PROFILE];
    arx_fast_path.uses_mpi_atomics = router.named[RMA] != NULL && router.named[CLIENT] == NULL;
    router.seconds_locked = 0;
    start_timing();
    unlock();
}

void arx_router_stop(void)
{
    FOR_CHANNELS (channel)
        channel->ops->destroy(channel);
    if (router.bundles != NULL)
        arx_bundles_destroy(router.bundles);
    router.channels[0] = NULL;
    memset((void *)router.named, 0, sizeof router.named);
    router.bundles = NULL;
}

static struct arx_channel *attaching_channel(void)
{
    FOR_CHANNELS (channel)
        if (channel->ops->attach != NULL)
            return channel;
    return NULL;
}

static bool attach(struct arx_window_part part, uint32_t *key, struct arx_reason *why)
{
    lock();
    const bool is_attached = attaching_channel()->ops->attach(attaching_channel(), part, key, why);
    unlock();
    return is_attached;
}

static void detach(uint32_t key)
{
    lock();
    attaching_channel()->ops->detach(attaching_channel(), key);
    unlock();
}

const struct arx_window_server *arx_router_window_server(void)
{
    static const struct arx_window_server server = {attach, detach};

    return attaching_channel() != NULL ? &server : NULL;
}

void arx_router_connect(const struct arx_window *window)
{
    if (window->defers_operations)
        arx_rma_touch_members(window);
}

size_t arx_router_memory_needed(void)
{
    return router.named[CLIENT] != NULL ? sizeof(struct arx_outbox) : 0;
}

void arx_router_open(const struct arx_allocation *memory)
{
    lock();
    arx_client_open(router.named[CLIENT], memory);
    if (router.named[RMA] != NULL)
        arx_rma_use_contacts(router.named[RMA], memory);
    unlock();
}

void arx_router_close(void)
{
    if (router.named[RMA] != NULL && router.named[CLIENT] != NULL)
        arx_rma_use_contacts(router.named[RMA], NULL);
}

struct arx_server_load arx_router_server_load(void)
{
    struct arx_server_load load = {0, 0};

    lock();
    if (router.named[CLIENT] != NULL)
        load = arx_client_ask_for_load(router.named[CLIENT]);
    unlock();
    return load;
}

double arx_router_seconds_in_rma(void)
{
    return router.seconds_locked;
}

bool arx_router_is_dirty(int proc)
{
    /* Check the bundles first: another thread only moves work from them to the channels, so none is
     * missed. */
    bool is_dirty = arx_bundles_are_open(router.bundles);

    FOR_CHANNELS (channel)
        is_dirty = is_dirty || arx_channel_target(channel, proc) != NULL;
    return is_dirty;
}

static bool is_held_back_by(struct arx_channel *const *others, const struct arx_move *move)
{
    while (*others != NULL && !(*others)->ops->must_precede(*others, move))
        others++;
    return *others != NULL;
}

/* A move stays behind its target's writes. It follows them into a later channel, which keeps order
 * without a fence, and fences an earlier one, which needs only the network for that. */
ARX_INLINE unsigned send_remotely(const struct arx_move *move)
{
    struct arx_channel *const *chosen = router.channels;

    for (; chosen[1] != NULL; chosen++) {
        if (!is_held_back_by(chosen + 1, move) && (*chosen)->ops->takes(*chosen, move))
            break;
        if ((*chosen)->ops->must_precede(*chosen, move))
            (*chosen)->ops->fence(*chosen, arx_one_rank(move->region->proc));
    }
    return (unsigned)(*chosen)->ops->move(*chosen, move) << (chosen - router.channels);
}

/* Without servers, one neighbour can receive both stores and RMA accumulates. */
ARX_NOINLINE static unsigned send_directly(struct arx_move *move)
{
    if (arx_fast_path.uses_mpi_atomics &&
        router.named[RMA]->ops->must_precede(router.named[RMA], move)) {
        if (!move->is_blocking) {
            struct arx_move queued = *move;

            queued.is_direct = true;
            return send_remotely(&queued);
        }
        router.named[RMA]->ops->fence(router.named[RMA], arx_one_rank(move->region->proc));
    }
    arx_shm_move(move);
    return 0;
}

/* It takes a new call id. Only calls of one move are bundled, so ids still reach a channel in
 * order. */
static void send_bundle(int position)
{
    struct arx_segment_list list;
    struct arx_move move = arx_bundle_move(router.bundles, position, &list);

    move.call_id = router.last_bundle[move.region->proc % ARX_RANK_BITS] = ++router.last_call_id;
    send_remotely(&move);
    arx_bundle_close(router.bundles, position);
}

static void send_bundles(struct arx_ranks ranks)
{
    for (int position; (position = arx_bundles_find(router.bundles, ranks)) >= 0;)
        send_bundle(position);
}

ARX_NOINLINE static unsigned bundle(const struct arx_move *move)
{
    const int full = arx_bundles_add(router.bundles, move);

    if (full >= 0)
        send_bundle(full);
    return BUNDLED;
}

static void note_in_handle(const struct arx_routed_call *call)
{
    const struct arx_ranks earlier = arx_handle_ranks(call->handle);

    arx_handle_add(call->handle, router.last_call_id, call->proc,
                   (call->op != ARX_GET ? ARX_HANDLE_HAS_WRITES : 0) |
                       (call->used & BUNDLED ? ARX_HANDLE_HAS_BUNDLED : 0),
                   earlier.proc >= 0
                       ? earlier.proc != call->proc && arx_router_is_dirty(earlier.proc)
                       : earlier.mask != 0);
}

void arx_route_begin(struct arx_routed_call *call)
{
    if (call->is_direct &&
        !(arx_fast_path.uses_mpi_atomics && arx_rma_has_settled(router.named[RMA], call->proc)))
        return;
    lock();
    call->id = ++router.last_call_id;
}

void arx_route_next(struct arx_routed_call *call, struct arx_move *move)
{
    move->call_id = call->id;
    if (call->id == 0)
        arx_shm_move(move);
    else if (arx_route_is_direct(move->region, move->op))
        call->used |= send_directly(move);
    else if (arx_handle_aggregates(call->handle) && arx_bundles_take(move))
        call->used |= bundle(move);
    else
        call->used |= send_remotely(move);
}

void arx_route_end(struct arx_routed_call *call)
{
    if (call->id == 0)
        return;
    /* A blocking call has no handle, so it is never bundled. */
    for (unsigned left = call->is_blocking ? call->used : 0; left != 0; left &= left - 1) {
        struct arx_channel *channel = router.channels[__builtin_ctz(left)];

        channel->ops->finish_call(channel, call->op, call->proc, call->id);
    }
    if (!call->is_blocking && call->handle != NULL && call->used != 0)
        note_in_handle(call);
    unlock();
}

ARX_FLATTEN void arx_route_move(struct arx_move *move, armci_hdl_t *handle)
{
    struct arx_routed_call call = {move->op, move->region->proc, move->is_blocking,
                                   arx_route_is_direct(move->region, move->op), .handle = handle};

    arx_route_begin(&call);
    arx_route_next(&call, move);
    arx_route_end(&call);
}

static bool complete(struct arx_ranks ranks, arx_call_id call_id, bool may_wait, bool has_writes)
{
    bool done = true;

    FOR_CHANNELS (channel)
        done &= channel->ops->complete(channel, ranks, call_id, may_wait, has_writes);
    return done;
}

/* A handle's bundles have left by now, but it does not know as which calls. */
static void cover_bundles(armci_hdl_t *handle, struct arx_ranks ranks)
{
    arx_call_id call_id = arx_handle_call_id(handle, router.last_call_id);

    for (int bit = 0; bit < ARX_RANK_BITS; bit++)
        if (ranks.mask >> bit & 1)
            call_id = arx_max(call_id, router.last_bundle[bit]);
    arx_handle_set(handle, ARX_HANDLE_HAS_BUNDLED, false);
    arx_handle_set_call_id(handle, call_id);
}

bool arx_router_complete_handle(armci_hdl_t *handle, bool may_wait)
{
    const struct arx_ranks ranks = arx_handle_ranks(handle);

    lock();
    if (arx_handle_has(handle, ARX_HANDLE_HAS_BUNDLED)) {
        send_bundles(ranks);
        cover_bundles(handle, ranks);
    }
    const bool done = complete(ranks, arx_handle_call_id(handle, router.last_call_id), may_wait,
                               arx_handle_has(handle, ARX_HANDLE_HAS_WRITES));
    unlock();
    if (done)
        arx_handle_set(handle, ~ARX_HANDLE_AGGREGATES, false);
    return done;
}

void arx_router_complete(struct arx_ranks ranks)
{
    lock();
    send_bundles(ranks);
    complete(ranks, ARX_EVERY_CALL, true, true);
    unlock();
}

static void start_fence(struct arx_ranks ranks)
{
    send_bundles(ranks);
    FOR_CHANNELS (channel)
        if (channel->ops->start_fence != NULL)
            channel->ops->start_fence(channel, ranks);
}

static void finish_fence(struct arx_ranks ranks)
{
    FOR_CHANNELS (channel)
        channel->ops->fence(channel, ranks);
}

void arx_router_fence(struct arx_ranks ranks)
{
    lock();
    start_fence(ranks);
    finish_fence(ranks);
    unlock();
}

void arx_router_fence_group(const struct arx_group *group)
{
    lock();
    for (int member = 0; member < group->size; member++)
        start_fence(arx_one_rank(group->world_ranks[member]));
    for (int member = 0; member < group->size; member++)
        finish_fence(arx_one_rank(group->world_ranks[member]));
    unlock();
}

void arx_router_advance(void)
{
    if (arx_threaded && pthread_mutex_trylock(&router.lock) != 0)
        return;
    start_timing();
    send_bundles(ARX_ALL_RANKS);
    FOR_CHANNELS (channel)
        channel->ops->advance(channel);
    unlock();
}
