/* What routing hands to a channel: the part of a call that lies in one region, already checked. */
#pragma once

#include "memory/region.h"
#include "shape/op.h"
#include "shape/scale.h"

/* The most segments in one move that leaves the direct path. */
#define ARX_MAX_SEGMENTS ((size_t)16384)

/* `count` segments of `bytes` each. */
struct arx_segment_list {
    void *const *remote;
    void *const *local;
    size_t count;
    size_t bytes;
};

/* Numbers the calls of this process from 1. A handle remembers that of its last call. */
typedef uint64_t arx_call_id;
#define ARX_EVERY_CALL UINT64_MAX

/* A read-modify-write, a shape, or else a list of segments. What its pointers lead to, other than
 * the data, dies with the call. */
struct arx_move {
    enum arx_op op;
    struct arx_scale scale;
    const struct arx_region *region;
    size_t offset;          /* in the region; 0 for a list */
    struct arx_reach reach; /* from that offset */
    char *local;            /* the local side of a shape, or where an old value goes. */
    const struct arx_shape *shape;
    const struct arx_segment_list *list;
    struct arx_rmw rmw;

    arx_call_id call_id;
    bool is_blocking;
    bool awaits_turn;    /* it draws a mutex's ticket, so a server may hold the reply */
    bool ignores_result; /* of a read-modify-write, so a server need not answer */
    bool is_direct;   /* by loads and stores, once the channel has completed what must precede it */
    bool is_by_value; /* the data dies with the call too */
    bool is_unordered;  /* its segments come from separate non-blocking calls */
    bool overlaps_call; /* it may write where an earlier move of this call wrote */
};

/* Field by field, since compilers would clear all of it by an instruction that is slow to start. */
ARX_INLINE void arx_move_init(struct arx_move *move, enum arx_op op,
                              const struct arx_region *region, size_t offset, void *local)
{
    move->op = op;
    move->scale = (struct arx_scale){ARX_INT, NULL};
    move->region = region;
    move->offset = offset;
    move->local = local;
    move->shape = NULL;
    move->list = NULL;
    move->rmw = (struct arx_rmw){ARX_FETCH_ADD, 0, 0};
    move->is_blocking = move->awaits_turn = move->ignores_result = move->is_direct = false;
    move->is_by_value = move->is_unordered = move->overlaps_call = false;
}

/* Whether it matters in which order a move's overlapping writes land. Integer sums commute, but
 * floating-point ones round. */
static inline bool arx_move_needs_order(const struct arx_move *move)
{
    return !move->is_unordered && (move->op != ARX_ACC || !arx_type_is_integer(move->scale.type));
}

/* A set of ranks: one, or all those whose bit is in a mask. */
struct arx_ranks {
    int proc; /* or -1 */
    uint32_t mask;
};

#define ARX_RANK_BITS 28
#define ARX_ALL_RANKS ((struct arx_ranks){-1, UINT32_MAX})

static inline uint32_t arx_rank_bit(int proc)
{
    return UINT32_C(1) << (proc % ARX_RANK_BITS);
}

static inline struct arx_ranks arx_one_rank(int proc)
{
    return (struct arx_ranks){proc, arx_rank_bit(proc)};
}

static inline bool arx_ranks_include(struct arx_ranks ranks, int proc)
{
    return ranks.proc >= 0 ? ranks.proc == proc : (ranks.mask & arx_rank_bit(proc)) != 0;
}
