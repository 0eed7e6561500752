/* This header defines the transfer, which is the unit of work that the router hands to a channel. A
 * transfer is the part of one ARMCI call that lies in one target region, and a region is one rank's
 * part of one allocation. The bounds of a transfer have been checked before it reaches the
 * router. */
#pragma once

#include "memory/region.h"
#include "shape/op.h"
#include "shape/scale.h"

/* The maximum number of segments in one transfer. A vector call with more segments is split into
 * several transfers. */
#define ARX_MAX_SEGMENTS ((size_t)16384)

/* The maximum number of operations or messages that a channel leaves unfinished. At this limit the
 * channel waits for them, because they pile up inside MPI: MPICH aborts near 250,000, and other
 * MPIs take gigabytes of memory. */
#ifdef ARX_TINY_LIMITS
#define ARX_MAX_PENDING 16
#else
#define ARX_MAX_PENDING 1024
#endif

/* The segments of a vector transfer. There are `count` segments of `bytes` bytes each. Segment i
 * lies at remote[i] on the target and at local[i] on the caller. */
struct arx_segment_list {
    void *const *remote;
    void *const *local;
    size_t count;
    size_t bytes;
};

/* A call id identifies one ARMCI call of this process. The router hands out the ids in increasing
 * order, starting at 1. A handle stores the id of its last call, and waiting for the handle
 * completes every call to the handle's targets up to that id. */
typedef uint64_t arx_call_id;
#define ARX_EVERY_CALL UINT64_MAX

/* A transfer is a read-modify-write if `op` says so, a strided transfer if it has a `shape`, and
 * otherwise a vector transfer with a `list`. The region, the scale, the shape and the list are
 * valid only during the call, so a channel copies whatever it needs later. */
struct arx_transfer {
    enum arx_op op;
    struct arx_scale scale;
    const struct arx_region *region;
    size_t offset; /* the target's offset from the start of the region; 0 for a vector */
    struct arx_byte_range
        reach; /* the range of bytes, relative to `offset`, that may be accessed */
    /* The caller's buffer of a strided transfer, or the place for the old value of a
     * read-modify-write. */
    char *local;
    const struct arx_shape *shape;
    const struct arx_segment_list *list;
    struct arx_rmw rmw;
    arx_call_id call_id;
    bool is_blocking;
    /* The call has an aggregate handle, so it may be held back and sent together with later
     * calls. */
    bool is_aggregated;
    bool is_by_value; /* the data at `local` is valid only during the call */
    /* The transfer's segments come from separate non-blocking calls, so they may take effect in any
     * order. */
    bool is_unordered;
    /* The transfer may write to bytes that an earlier transfer of the same call has written. */
    bool overlaps_earlier_transfer;
    /* The transfer draws a ticket for a mutex, so a server may delay its reply until the caller's
     * turn. */
    bool awaits_turn;
    bool ignores_result; /* the caller does not need the old value, so a server need not reply */
};

/* Initialises a transfer with default values. The fields are set one by one for speed: with an
 * initialiser, compilers clear the whole struct with a string instruction that takes longer to
 * start than the rest of a small call takes to run. */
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
    transfer->is_unordered = transfer->overlaps_earlier_transfer = false;
    transfer->awaits_turn = transfer->ignores_result = false;
}

/* Returns whether the transfer's overlapping writes must take effect in order. Integer accumulates
 * need no order, because their sum is the same in any order. Floating-point accumulates do, because
 * the order changes the rounding. */
static inline bool arx_transfer_needs_order(const struct arx_transfer *transfer)
{
    return !transfer->is_unordered &&
           (transfer->op != ARX_ACC || !arx_type_is_integer(transfer->scale.type));
}

/* A set of ranks that is small enough to store in a handle. If `proc` is not negative, the set
 * holds only that rank. Otherwise it holds every rank r for which bit r % ARX_RANK_MASK_BITS of
 * `mask` is set. */
struct arx_ranks {
    int proc; /* the only rank in the set, or -1 if the set is given by `mask` */
    uint32_t mask;
};

#define ARX_RANK_MASK_BITS 28
#define ARX_ALL_RANKS ((struct arx_ranks){-1, UINT32_MAX})

static inline uint32_t arx_rank_bit(int proc)
{
    return UINT32_C(1) << ((unsigned)proc % ARX_RANK_MASK_BITS);
}

static inline struct arx_ranks arx_one_rank(int proc)
{
    return (struct arx_ranks){proc, arx_rank_bit(proc)};
}

static inline bool arx_ranks_include(struct arx_ranks ranks, int proc)
{
    return ranks.proc >= 0 ? ranks.proc == proc : (ranks.mask & arx_rank_bit(proc)) != 0;
}
