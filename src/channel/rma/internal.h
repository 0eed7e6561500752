/* What the files of the RMA channel share. Each file calls only those below it in this list.
 *
 *   aggregate.c            collects small transfers on aggregate handles into batches
 *   channel.c              creates the channel, and passes each transfer on
 *   segments.c, shapes.c   cut a transfer into MPI operations
 *   submit.c               decides which operations must follow a flush, and queues those
 *   flush.c                completes operations, and finds out whether that would wait
 *   issue.c                makes the MPI calls that carry data
 *   tracking.c             keeps the records below, and is alone in changing an operation's state
 */
#pragma once

#include "base/lists.h"
#include "channel/rma/datatypes.h"
#include "channel/rma/rma.h"
#include "channel/staging.h"
#include "procs/quirks.h"
#include "profile/record.h"
#include "shape/kernels.h"
#include "shape/segments.h"

#include <sys/queue.h>

enum arx_rma_state {
    ARX_RMA_NEW,       /* being filled in */
    ARX_RMA_QUEUED,    /* not issued, because it or an operation ahead of it must follow a flush */
    ARX_RMA_IN_FLIGHT, /* issued, and not complete locally */
    ARX_RMA_BUFFERED,  /* a write that has left, but whose staging buffer MPI may still read */
};

/* Where the data of a staged get belongs once it has arrived. If `count` is 0, the data goes into
 * `shape` at `local`. Otherwise it goes into `count` segments of `shape.bytes` each, and a
 * segment's offset says where its bytes lie in the staged data. */
struct arx_unpacking {
    char *local;
    struct arx_shape shape;
    size_t count;
    struct arx_segment segments[];
};

/* One MPI operation, or a transfer by load and store that waits in the queue. */
struct arx_rma_op {
    struct arx_rma_op *next;
    enum arx_rma_state state;
    enum arx_op op;
    arx_call_id call_id;
    bool follows_flush;
    /* Even issuing this operation would make MPI wait for the target, so the operation is queued
     * like one that must follow a flush. */
    bool needs_target;
    bool is_direct; /* carried out by load and store, without MPI */

    struct arx_region region;
    size_t offset;
    struct arx_reach reach;
    struct arx_saved_scale scale;
    struct arx_rmw rmw;
    struct arx_shape shape;       /* with blocks, this is one row of all their bytes */
    struct arx_blocks blocks;     /* the target's side of a vector, if `count` is not 0 */
    struct arx_segment_list list; /* a vector by load and store, if `count` is not 0 */

    char *origin; /* the caller's memory, or `staged` */

    /* Each of these is a staging buffer, or NULL. */
    void *staged;
    void *indices; /* holds the arrays of `blocks` or of `list` */
    struct arx_unpacking *unpacking;

    MPI_Request request; /* of a get that needs no flush */
};

typedef ARX_FIFO(struct arx_rma_op) arx_rma_fifo;

/* A stream is everything that has been issued to one target in one window since the last full
 * flush. MPI's flushes complete exactly that much. */
struct arx_rma_stream {
    struct arx_rma_stream *next;
    const struct arx_window *window;
    int member;
    arx_rma_fifo in_flight, buffered;
    size_t locally_complete_writes; /* MPI may still hold them, so they count as pending */
    enum arx_op last_op;
    arx_call_id last_call_id;

    bool has_writes;
    bool has_puts;     /* by MPI_Put */
    bool has_results;  /* The stream has results that only a local flush is sure to deliver. */
    bool has_messages; /* see arx_quirks.has_two_channels */
    bool needs_local_flush;
    bool distrusts_local_flush;

    /* The writes lie within this range of the window, and in these allocations (one bit for each
     * serial number modulo 64). A get outside them needs no flush first. */
    size_t low, high;
    uint64_t allocations;

    /* A ping is a get of one byte, issued after the operations up to `pinged_call_id`. Its answer
     * shows that a flush is unlikely to wait; see flush.c. */
    MPI_Request ping;
    arx_call_id pinged_call_id;
    char ping_byte, read_back_byte;
};

/* A rank at which something is pending. */
struct arx_rma_target {
    struct arx_rma_target *next; /* in the free list */
    LIST_ENTRY(arx_rma_target) link;
    int proc;
    struct arx_rma_stream *streams;
    arx_rma_fifo queue;                /* its first operation always follows a flush */
    arx_call_id oldest_write[ARX_OPS]; /* the first unflushed one of each kind, or 0 */
};

struct arx_rma {
    bool is_hardware, is_beside_servers;
    bool orders_accumulates; /* ARMCI_ORDERING=strict */
    bool may_flush_windows;  /* all targets in one call, which hides them from the profile */
    long long strided_method, vector_method;

    LIST_HEAD(, arx_rma_target) targets;
    struct arx_rma_target **target_of; /* by world rank; NULL if nothing is pending there */
    int target_count;
    size_t pending; /* operations, which ARX_MAX_PENDING limits */

    /* By world rank: the kinds of write, as bits 1 << op, that the caller has seen complete locally
     * but that have not been flushed. Later operations must not overtake those. */
    _Atomic unsigned *unflushed_writes;

    struct arx_batch *batches[33]; /* the first `batch_count` are open, oldest first */
    int batch_count;
    arx_call_id *last_call_id;
    arx_call_id last_batch[ARX_RANK_BITS]; /* by the bit of the batch's target */

    struct arx_warm_up *warm_up; /* or NULL */
    struct arx_rma_op *free_ops;
    struct arx_rma_stream *free_streams;
    struct arx_rma_target *free_targets;
    struct arx_segment *sort_buffer;
    struct arx_staging staging;
    struct arx_datatypes datatypes;
};

/* Returns the displacement of a byte in the target's window that no program uses. */
static inline MPI_Aint arx_rma_tail_of(const struct arx_rma_stream *stream)
{
    return arx_member_tail(arx_window_member(stream->window, (size_t)stream->member));
}

/* Visits the targets among `ranks` at which something is pending. The body may remove the current
 * one. */
#define ARX_RMA_FOR_TARGETS(target, rma, ranks)                                                    \
    for (struct arx_rma_target * following, *target = (ranks).proc >= 0                            \
                                                          ? (rma)->target_of[(ranks).proc]         \
                                                          : LIST_FIRST(&(rma)->targets);           \
         target != NULL && (following = (ranks).proc >= 0 ? NULL : LIST_NEXT(target, link), true); \
         target = following)                                                                       \
        if (arx_ranks_include(ranks, target->proc))

/* On Slingshot no flush is sure to wait for a put that is short enough to be injected. */
static inline bool arx_put_may_be_missed(enum arx_op op, size_t bytes)
{
    return arx_quirks.gets_overtake_puts && op == ARX_PUT && bytes <= ARX_LARGEST_INJECTED;
}

/* shapes.c and segments.c */

/* A transfer that is being cut into operations. */
struct arx_rma_submission {
    struct arx_rma *rma;
    const struct arx_transfer *transfer;
    bool next_follows_flush;      /* the next operation may overwrite what an earlier one wrote */
    size_t unflushed_accumulates; /* in bytes */
};

bool arx_rma_may_use_datatypes(const struct arx_transfer *transfer, long long method,
                               size_t row_bytes);
void arx_rma_submit_shape(struct arx_rma_submission *submission, size_t offset, char *local,
                          const struct arx_shape *shape);
void arx_rma_submit_segments(struct arx_rma_submission *submission);

/* submit.c */

/* Returns a new operation. It flushes everything first if one more operation, or `staged_bytes`
 * more of staged data, would exceed a limit. */
struct arx_rma_op *arx_rma_begin_op(struct arx_rma *rma, const struct arx_transfer *transfer,
                                    size_t staged_bytes);

/* Issues the operation, or queues it if it must follow a flush. */
void arx_rma_submit(struct arx_rma_submission *submission, struct arx_rma_op *op);

/* flush.c */

/* Flushes what has been issued to the target, and then issues its queue up to the next operation
 * that must follow a flush. */
void arx_rma_flush_and_release_queue(struct arx_rma *rma, struct arx_rma_target *target);

/* issue.c */

/* Hands an operation to MPI, or carries it out by load and store. */
void arx_rma_issue(struct arx_rma *rma, struct arx_rma_op *op);

/* tracking.c */

struct arx_rma_op *arx_rma_op_new(struct arx_rma *rma, const struct arx_transfer *transfer);
/* Appends the operation to its target's queue, and returns that target. */
struct arx_rma_target *arx_rma_op_queue(struct arx_rma *rma, struct arx_rma_op *op);
struct arx_rma_op *arx_rma_op_dequeue(struct arx_rma_target *target);

/* Returns the target's stream for the window of `region`, and creates the stream if there is
 * none. */
struct arx_rma_stream *arx_rma_stream_open(struct arx_rma *rma, struct arx_rma_target *target,
                                           const struct arx_region *region);

/* Records an operation that is about to be issued. */
struct arx_rma_stream *arx_rma_op_track(struct arx_rma *rma, struct arx_rma_op *op, bool is_write,
                                        bool is_buffered);

/* Ends an operation that is in no list: unpacks its data, and frees it. */
void arx_rma_op_finish(struct arx_rma *rma, struct arx_rma_op *op);

/* Records that the stream's first operation in flight has completed locally. */
void arx_rma_stream_finish_first(struct arx_rma *rma, struct arx_rma_stream *stream);

/* Records that the stream's writes have landed. Nothing may be in flight. */
void arx_rma_stream_reset(struct arx_rma *rma, struct arx_rma_stream *stream);

bool arx_rma_may_overlap_write(const struct arx_rma_target *target, const struct arx_region *region,
                               size_t offset, struct arx_reach reach);

/* Records that the caller has seen its writes up to `call_id` complete locally, so that later
 * operations must follow them. `ops` has a bit 1 << op for each kind of write that is meant. */
void arx_rma_order_after(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                         unsigned ops);

/* Frees the streams that have nothing pending, and then perhaps the target itself. */
void arx_rma_target_prune(struct arx_rma *rma, struct arx_rma_target *target);
