/* A transfer is what the router hands to a channel: the part of one ARMCI call that lies in one
 * target region. Its bounds have been checked already. */
#pragma once

#include "memory/region.h"
#include "shape/op.h"
#include "shape/scale.h"

/* The most segments that one transfer lists. A longer vector becomes several transfers. */
#define ARX_MAX_SEGMENTS ((size_t)16384)

/* The most operations, or messages, that a channel leaves unfinished before it waits for them. They
 * pile up inside MPI: MPICH aborts near 250,000, and other MPIs take gigabytes of memory. */
#ifdef ARX_TINY_LIMITS
#define ARX_MAX_PENDING 16
#else
#define ARX_MAX_PENDING 1024
#endif

/* `count` segments of `bytes` each, with their addresses on the target and on the caller. */
struct arx_segment_list {
    void *const *remote;
    void *const *local;
    size_t count;
    size_t bytes;
};

/* The router numbers the calls of this process from 1. A handle stores the id of its last call, and
 * waiting for the handle completes every call up to that id. */
typedef uint64_t arx_call_id;
#define ARX_EVERY_CALL UINT64_MAX

/* A transfer is a read-modify-write if `op` says so, a strided transfer if it has a `shape`, and
 * otherwise a vector transfer with a `list`. The region, the scale, the shape and the list are
 * valid only during the call, so a channel copies whatever it needs later. */
struct arx_transfer {
    enum arx_op op;
    struct arx_scale scale;
    const struct arx_region *region;
    size_t offset;          /* from the start of the region; 0 for a list */
    struct arx_reach reach; /* the bytes around that offset that the transfer may touch */
    char *local; /* the caller's side of a shape, or where the old value of a word goes */
    const struct arx_shape *shape;
    const struct arx_segment_list *list;
    struct arx_rmw rmw;
    arx_call_id call_id;
    bool is_blocking;
    bool is_aggregated; /* the call has an aggregate handle, so it may wait for later calls */
    bool is_by_value;   /* the data at `local` is valid only during the call */
    /* Its segments come from separate non-blocking calls, so they may land in any order. */
    bool is_unordered;
    bool overlaps_call;  /* it may write where an earlier transfer of the same call wrote */
    bool awaits_turn;    /* it draws a mutex's ticket, so a server may delay the reply */
    bool ignores_result; /* the caller does not need the old value, so a server need not reply */
};

/* Sets the fields one by one. For an initialiser, compilers clear the whole struct with a string
 * instruction that takes longer to start than the rest of a small call takes to run. */
ARX_INLINE void arx_transfer_init(struct arx_transfer *transfer, enum arx_op op,
                                  const struct arx_region *region, size_t offset, void *local)
{
    transfer->op = op;
    transfer->scale = (struct arx_scale){ARX_INT, NULL};
    transfer->region = region;
    transfer->offset = offset;
    transfer->local = local;
    transfer->shape = NULL;
    transfer->list = NULL;
    transfer->rmw = (struct arx_rmw){.update = ARX_FETCH_ADD};
    transfer->is_blocking = transfer->is_aggregated = transfer->is_by_value = false;
    transfer->is_unordered = transfer->overlaps_call = false;
    transfer->awaits_turn = transfer->ignores_result = false;
}

/* Whether the result depends on the order in which the transfer's overlapping writes land. Integer
 * sums are the same in any order, but floating-point sums round differently. */
static inline bool arx_transfer_needs_order(const struct arx_transfer *transfer)
{
    return !transfer->is_unordered &&
           (transfer->op != ARX_ACC || !arx_type_is_integer(transfer->scale.type));
}

/* A set of ranks that fits in a handle: either one rank, or every rank whose number modulo
 * ARX_RANK_BITS has its bit in the mask. */
struct arx_ranks {
    int proc; /* the one rank, or -1 */
    uint32_t mask;
};

#define ARX_RANK_BITS 28
#define ARX_ALL_RANKS ((struct arx_ranks){-1, UINT32_MAX})

static inline uint32_t arx_rank_bit(int proc)
{
    return UINT32_C(1) << ((unsigned)proc % ARX_RANK_BITS);
}

static inline struct arx_ranks arx_one_rank(int proc)
{
    return (struct arx_ranks){proc, arx_rank_bit(proc)};
}

static inline bool arx_ranks_include(struct arx_ranks ranks, int proc)
{
    return ranks.proc >= 0 ? ranks.proc == proc : (ranks.mask & arx_rank_bit(proc)) != 0;
}
