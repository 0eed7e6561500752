/* What the files of the RMA channel share. doc/design.md has the table of states.
 *
 *   rma_shapes.c, rma_segments.c   cut a move into operations
 *   rma_queue.c      decides what needs a flush first, and holds it until then
 *   rma_issue.c      makes the MPI calls that move data
 *   rma_tracking.c   keeps the records below, and alone changes an operation's state
 *   rma_flush.c      completes operations, waiting if need be
 *   rma_probe.c      finds out whether a flush would wait
 */
#ifndef ARX_RMA_INTERNAL_H
#define ARX_RMA_INTERNAL_H

#include "path/datatypes.h"
#include "path/packing.h"
#include "path/rma.h"

/* Unflushed operations pile up inside MPI: MPICH aborts near 250,000, and others take gigabytes. */
#define ARX_RMA_MOST_PENDING 1024

enum arx_rma_state {
    ARX_RMA_NEW,       /* being filled in */
    ARX_RMA_QUEUED,    /* not issued: it, or one ahead of it, has to follow a flush */
    ARX_RMA_IN_FLIGHT, /* issued, and not complete locally */
    ARX_RMA_BUFFERED,  /* a write that has left, but whose staging buffer MPI may still read */
};

/* One MPI operation, or a direct move that waits in the queue. */
struct arx_rma_op {
    struct arx_rma_op *next;
    enum arx_rma_state state;
    enum arx_op op;
    arx_call_id call_id;
    bool follows_flush;
    bool needs_target; /* even to be issued, so it is queued as if it followed a flush */
    bool is_direct;

    struct arx_place place;
    size_t offset;
    struct arx_reach reach;
    struct arx_saved_scale scale;
    struct arx_rmw rmw;
    struct arx_shape shape;       /* a row of all the bytes, if there are blocks */
    struct arx_blocks blocks;     /* the target's side, if `count` is not 0 */
    struct arx_segment_list list; /* of a direct move, if `count` is not 0 */

    char *origin;  /* the caller's memory, or `staged` */
    void *staged;  /* packed data, or NULL */
    void *indices; /* the buffer behind `blocks` or `list`, or NULL */
    struct arx_unpacking *unpacking;
    MPI_Request request; /* of a get that needs no flush */
};

struct arx_rma_fifo {
    struct arx_rma_op *head, *tail;
};

/* What has been issued to one target in one window since the last full flush. */
struct arx_rma_stream {
    struct arx_rma_stream *next;
    const struct arx_window *window;
    int member;
    struct arx_rma_fifo in_flight, buffered;
    size_t retired_writes; /* complete locally, but MPI may still hold them */
    enum arx_op last_op;
    arx_call_id last_call_id;

    bool has_writes;
    bool has_puts;     /* by MPI_Put */
    bool has_results;  /* that a local flush has to bring */
    bool has_messages; /* see arx_quirks.has_two_channels */
    bool needs_local_flush;
    bool distrusts_local_flush;

    /* Covers the writes: a range of the window, and one bit for each allocation modulo 64. */
    size_t low, high;
    uint64_t allocations;

    /* A one-byte get behind the operations up to `probed_call_id`. */
    MPI_Request probe;
    arx_call_id probed_call_id;
    char probed_byte, read_back_byte;
};

/* A rank at which something is pending. */
struct arx_rma_target {
    struct arx_rma_target *next, *previous;
    int proc;
    struct arx_rma_stream *streams;
    struct arx_rma_fifo queue;         /* its head always follows a flush */
    arx_call_id oldest_write[ARX_OPS]; /* unflushed, by kind; 0 if there is none */
};

/* By world rank. Both are read without the lock. */
struct arx_rma_peer {
    struct arx_rma_target *_Atomic target;
    _Atomic unsigned settled; /* a set of 1 << op */
};

struct arx_rma {
    struct arx_rma_policy policy;
    struct arx_rma_peer *peers;
    struct arx_rma_target *targets;
    int target_count;
    size_t pending; /* operations, with the retired writes */

    struct arx_rma_op *spare_ops;
    struct arx_rma_stream *spare_streams;
    struct arx_rma_target *spare_targets;
    struct arx_staging staging;
    struct arx_segment *sort_buffer;
    struct arx_datatypes datatypes;
};

static inline struct arx_rma_target *arx_rma_target_of(const struct arx_rma *rma, int proc)
{
    return atomic_load_explicit(&rma->peers[proc].target, memory_order_acquire);
}

static inline MPI_Aint arx_rma_tail_of(const struct arx_rma_stream *stream)
{
    return arx_member_tail(&stream->window->members[stream->member]);
}

static inline void arx_rma_observe(const struct arx_rma *rma, enum arx_op op, int proc)
{
    if (ARX_UNLIKELY(rma->policy.observer != NULL))
        rma->policy.observer(op, proc);
}

/* Visits the dirty targets among `ranks`. The body may release the current one. */
#define ARX_RMA_FOR_TARGETS(target, rma, ranks)                                               \
    for (struct arx_rma_target * following,                                                   \
         *target = (ranks).proc >= 0 ? arx_rma_target_of(rma, (ranks).proc) : (rma)->targets; \
         target != NULL && (following = (ranks).proc >= 0 ? NULL : target->next, true);       \
         target = following)                                                                  \
        if (arx_ranks_include(ranks, target->proc))

/* rma_shapes.c and rma_segments.c */

/* A move on its way to becoming operations. */
struct arx_rma_transfer {
    struct arx_rma *rma;
    const struct arx_move *move;
    bool next_follows_flush; /* the next operation may overwrite what an earlier one wrote */
    size_t unflushed_sums;   /* in bytes */
};

bool arx_rma_may_use_datatypes(const struct arx_move *move, long long method, size_t row_bytes);
void arx_rma_move_shape(struct arx_rma_transfer *transfer, size_t offset, char *local,
                        const struct arx_shape *shape);
void arx_rma_move_segments(struct arx_rma_transfer *transfer);

/* rma_queue.c */

/* Flushes everything first if one more operation, with `staged_bytes`, would exceed a limit. */
struct arx_rma_op *arx_rma_begin_op(struct arx_rma *rma, const struct arx_move *move,
                                    size_t staged_bytes);
void arx_rma_submit(struct arx_rma_transfer *transfer, struct arx_rma_op *op);

/* After a flush of the target: issues its queue up to the next operation that needs one. */
void arx_rma_release_queue(struct arx_rma *rma, struct arx_rma_target *target);

/* rma_issue.c */

void arx_rma_issue(struct arx_rma *rma, struct arx_rma_op *op);

/* rma_tracking.c */

struct arx_rma_op *arx_rma_op_new(struct arx_rma *rma, const struct arx_move *move);
struct arx_rma_target *arx_rma_op_queue(struct arx_rma *rma, struct arx_rma_op *op);
struct arx_rma_op *arx_rma_op_dequeue(struct arx_rma_target *target);

struct arx_rma_stream *arx_rma_stream_open(struct arx_rma *rma, struct arx_rma_target *target,
                                           const struct arx_place *place);

/* Records an operation that is about to be issued. */
struct arx_rma_stream *arx_rma_op_track(struct arx_rma *rma, struct arx_rma_op *op, bool is_write,
                                        bool is_buffered);

/* Ends an operation that is in no list: unpacks its data, and frees it. */
void arx_rma_op_retire(struct arx_rma *rma, struct arx_rma_op *op);

/* The first operation in flight has completed locally. */
void arx_rma_stream_retire_first(struct arx_rma *rma, struct arx_rma_stream *stream);

/* The stream's writes have landed. Needs nothing in flight. */
void arx_rma_stream_land(struct arx_rma *rma, struct arx_rma_stream *stream);

bool arx_rma_may_overlap_write(const struct arx_rma_target *target, const struct arx_place *place,
                               size_t offset, struct arx_reach reach);

/* Drops what is finished; that may release the target itself. */
void arx_rma_target_prune(struct arx_rma *rma, struct arx_rma_target *target);

/* rma_flush.c */

/* Completes at the target what has been issued, and leaves its queue alone. */
void arx_rma_flush_issued(struct arx_rma *rma, struct arx_rma_target *target);

/* rma_probe.c */

/* Whether the target has answered what the stream has issued up to `call_id`. Never waits. */
bool arx_rma_probe(struct arx_rma_stream *stream, int proc, arx_call_id call_id);

/* Whether the head of the target's queue can be issued without waiting. */
bool arx_rma_probe_queue(struct arx_rma *rma, struct arx_rma_target *target);

/* Before the stream's records start afresh. */
void arx_rma_probe_finish(struct arx_rma_stream *stream, int proc);

#endif
