/* What every channel to other processes provides, and what they all keep. One thread at a time
 * uses a channel; the router's lock sees to that. */
#pragma once

#include "base/lists.h"
#include "channel/move.h"
#include "channel/staging.h"

/* Pending operations pile up inside MPI: MPICH aborts near 250,000, and others take gigabytes. */
#define ARX_MAX_PENDING 1024

/* What start-up has found. */
struct arx_routing {
    struct arx_window_kind kind;
    struct arx_directory *servers; /* NULL for none */
    bool is_hardware; /* the network completes plain puts and gets without the target */
};

/* A channel's constructor, which is collective. It gives NULL if the job has no use for it. */
typedef struct arx_channel *arx_channel_create(const struct arx_routing *routing);

/* A process at which something is pending. It is the first member, `dirty`, of the channel's own
 * record of that process. */
struct arx_target {
    struct arx_target *next, *previous;
    int slot;
    uint32_t rank_bits; /* if a slot stands for several ranks, the channel adds theirs */
};

/* It begins the channel's own context. */
struct arx_channel {
    const struct arx_channel_ops *ops;
    const int *slot_of;                  /* by world rank; NULL if a rank's slot is its number */
    struct arx_target *_Atomic *by_slot; /* the dirty ones; read without the lock */
    struct arx_target *targets, *free_targets;
    int target_count;
    size_t pending; /* what counts against ARX_MAX_PENDING */
    struct arx_staging staging;
};

struct arx_channel_ops {
    /* Whether the channel wants a move; NULL for one that is always last in the router's list. An
     * earlier channel takes no move to a mapped region, and its fence must not need the target,
     * since non-blocking calls may make it. */
    bool (*takes)(struct arx_channel *channel, const struct arx_move *move);

    /* Whether the move, if it went another way, could overtake a write that it must follow. */
    bool (*must_precede)(struct arx_channel *channel, const struct arx_move *move);

    /* Starts a move, or queues it. It waits only at the limits of flow control, or to complete
     * a blocking move at once; then it returns false, and the call needs no finishing. */
    bool (*move)(struct arx_channel *channel, const struct arx_move *move);

    /* Completes locally a blocking call, which is the latest. */
    void (*finish_call)(struct arx_channel *channel, enum arx_op op, int proc, arx_call_id call_id);

    /* Completes locally the calls up to `call_id`. Unless it may wait, it returns false where that
     * needs an answer. With `has_writes`, later moves are ordered after those calls' writes. */
    bool (*complete)(struct arx_channel *channel, struct arx_ranks ranks, arx_call_id call_id,
                     bool may_wait, bool has_writes);

    /* Asks for the answers that a fence will need, so that they travel side by side; or NULL. */
    void (*start_fence)(struct arx_channel *channel, struct arx_ranks ranks);

    /* Completes everything at the targets. */
    void (*fence)(struct arx_channel *channel, struct arx_ranks ranks);

    /* Starts what is queued, where that needs no waiting. */
    void (*advance)(struct arx_channel *channel);

    /* See arx_window_server; both NULL if the channel reaches memory without help. */
    bool (*attach)(struct arx_channel *channel, struct arx_window_part part, uint32_t *key,
                   struct arx_reason *why);
    void (*detach)(struct arx_channel *channel, uint32_t key);

    /* Needs everything fenced. Frees the context too. */
    void (*destroy)(struct arx_channel *channel);
};

void arx_channel_init(struct arx_channel *channel, const struct arx_channel_ops *ops, int slots);
void arx_channel_free(struct arx_channel *channel);

/* NULL unless `proc` is dirty. Needs no lock: a target goes only after its fence has finished. */
ARX_INLINE void *arx_channel_target(const struct arx_channel *channel, int proc)
{
    const int slot = channel->slot_of != NULL ? channel->slot_of[proc] : proc;

    return atomic_load_explicit(&channel->by_slot[slot], memory_order_acquire);
}

/* Makes `proc` dirty. Its record has `bytes`, and is zeroed behind the arx_target. */
void *arx_channel_add_target(struct arx_channel *channel, int proc, size_t bytes);

ARX_INLINE void arx_channel_remove_target(struct arx_channel *channel, struct arx_target *target)
{
    *(target->previous != NULL ? &target->previous->next : &channel->targets) = target->next;
    if (target->next != NULL)
        target->next->previous = target->previous;
    channel->target_count--;
    atomic_store_explicit(&channel->by_slot[target->slot], NULL, memory_order_release);
    ARX_FREE_LIST_PUT(channel->free_targets, target);
}

/* Visits the dirty targets among `ranks`, as records of `type`. The body may remove the current. */
#define ARX_FOR_TARGETS(type, target, channel, ranks)                                       \
    for (struct type * following, *target = (ranks).proc >= 0                               \
                                                ? arx_channel_target(channel, (ranks).proc) \
                                                : (void *)(channel)->targets;               \
         target != NULL &&                                                                  \
         (following = (ranks).proc >= 0 ? NULL : (void *)target->dirty.next, true);         \
         target = following)                                                                \
        if ((ranks).proc >= 0 || (target->dirty.rank_bits & (ranks).mask) != 0)

/* Fences everything first if one more operation, with `staged_bytes`, would exceed a limit. */
ARX_INLINE void arx_channel_throttle(struct arx_channel *channel, size_t staged_bytes)
{
    if (channel->pending >= ARX_MAX_PENDING ||
        arx_staging_is_short(&channel->staging, staged_bytes))
        channel->ops->fence(channel, ARX_ALL_RANKS);
}
