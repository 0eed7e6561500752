/* This header declares the records and functions that the files of the RMA channel share. Each file
 * calls only the files below it in this list.
 *
 *   aggregate.c            collects small transfers on aggregate handles into batches
 *   channel.c              creates the channel, and dispatches each transfer by its form
 *   segments.c, shapes.c   cut a transfer into MPI operations
 *   submit.c               decides which operations must follow a flush, and queues them
 *   flush.c                completes operations, and tests whether a flush would block
 *   issue.c                makes the MPI calls that carry data
 *   tracking.c             keeps the records; no other file changes an operation's state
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
    ARX_RMA_NEW, /* in no list: still being filled in, or just taken off a list */
    /* Not issued, because it or an operation ahead of it must follow a flush or would block in MPI.
     */
    ARX_RMA_QUEUED,
    ARX_RMA_IN_FLIGHT, /* issued, and not complete locally */
    /* A write that counts as complete locally, but whose staging buffer MPI may still read. */
    ARX_RMA_BUFFERED,
};

/* Says how to copy the data of a get from its staging buffer into the caller's memory. If `count`
 * is 0, the destination is the strided `shape` at `local`. Otherwise the destination is `count`
 * segments of `shape.bytes` bytes each, and each segment's offset says where its data lies in the
 * staging buffer. */
struct arx_unpacking {
    char *local;
    struct arx_shape shape;
    size_t count;
    struct arx_segment segments[];
};

/* The record of one MPI operation. It can also stand for a transfer by loads and stores that has
 * been queued behind a flush. */
struct arx_rma_op {
    struct arx_rma_op *next;
    enum arx_rma_state state;
    enum arx_op op;
    arx_call_id call_id;
    bool follows_flush; /* may be issued only after a flush of its target */
    /* True if the MPI call that issues this operation would itself wait for the target. Such an
     * operation is queued as if it had to follow a flush. */
    bool needs_target;
    bool is_direct; /* carried out by load and store, without MPI */

    struct arx_region region;
    size_t offset;               /* the target's offset from the start of `region` */
    struct arx_byte_range reach; /* the target bytes accessed, relative to `offset` */
    struct arx_saved_scale scale;
    struct arx_rmw rmw;
    /* For a vector with `blocks`, the shape is a single row with the total length of the blocks. */
    struct arx_shape shape;
    /* The target's side of a vector that goes by RMA. It is unused if `blocks.count` is 0. */
    struct arx_blocks blocks;
    /* The segments of a vector that goes by loads and stores. It is unused if `list.count` is 0. */
    struct arx_segment_list list;

    char *origin; /* the origin buffer, which is either the caller's memory or `staged` */

    /* Each of the next three fields is a staging buffer or NULL. */
    void *staged;
    void *indices; /* holds the arrays of `blocks` or of `list` */
    struct arx_unpacking *unpacking;

    MPI_Request request; /* the request of an MPI_Rget, or MPI_REQUEST_NULL */
};

typedef ARX_FIFO(struct arx_rma_op) arx_rma_fifo;

/* A stream records the operations that have been issued to one target in one window since the last
 * MPI_Win_flush. Operations are grouped this way because MPI_Win_flush takes one target and one
 * window. */
struct arx_rma_stream {
    struct arx_rma_stream *next;
    const struct arx_window *window;
    int member; /* the target's rank in the window's group */
    arx_rma_fifo in_flight, buffered;
    /* The number of unflushed writes whose records have been freed. They still count towards the
     * limit on pending operations, because MPI may still hold them. */
    size_t locally_complete_writes;
    enum arx_op last_op;
    arx_call_id last_call_id;

    bool has_writes;
    bool has_puts; /* some of the writes were issued with MPI_Put */
    /* The stream has gets or read-modify-writes whose results only a local flush is sure to
     * deliver. */
    bool has_results;
    /* The stream has atomic operations or operations with derived datatypes. Some MPIs send those
     * as messages that the target has to answer; see arx_quirks.has_two_rma_routes. */
    bool has_message_based_ops;
    bool needs_local_flush;
    /* A local flush may miss some of the stream's operations, so a full flush must be used instead;
     * see arx_quirks.local_flush_unreliable_after_put. */
    bool distrusts_local_flush;

    /* The stream's writes all lie between the window offsets `written_low` and `written_high`, and
     * in the allocations whose bits are set in `written_allocations`. An allocation's bit is its
     * serial number modulo 64. A get outside that range or those allocations need not follow a
     * flush. */
    size_t written_low, written_high;
    uint64_t written_allocations;

    /* A ping is a get of one byte, issued after the operations up to `pinged_call_id`. Once the
     * ping has completed, the target is known to be answering, so a flush is unlikely to block. */
    MPI_Request ping;
    arx_call_id pinged_call_id;
    /* The buffers that receive the one-byte gets. Their values are never used. */
    char ping_byte, read_back_byte;
};

/* The record of a target rank at which operations are pending. */
struct arx_rma_target {
    struct arx_rma_target *next; /* the next record in the free list */
    LIST_ENTRY(arx_rma_target) link;
    int proc;
    struct arx_rma_stream *streams;
    /* The operations that have not been issued yet. The first of them is always waiting for a
     * flush. */
    arx_rma_fifo queue;
    /* For each kind of operation, the call id of the oldest unflushed write of that kind, or 0. */
    arx_call_id oldest_write_call_id[ARX_OP_COUNT];
};

struct arx_rma {
    /* `is_hardware` is true if the network completes puts and gets without the target's help. */
    bool is_hardware, has_servers;
    bool orders_accumulates; /* ARMCI_ORDERING=strict asks for order between accumulates too */
    /* Whether a fence may use MPI_Win_flush_all. It may not in a job with servers. Nor may it in a
     * profiled job, because the profile could not tell which target caused the wait. */
    bool may_flush_windows;
    /* Whether strided and vector transfers use derived datatypes, as ARX_METHOD_ constants. */
    long long strided_method, vector_method;

    LIST_HEAD(, arx_rma_target) targets;
    /* Indexed by world rank. An entry is NULL if nothing is pending at that rank. */
    struct arx_rma_target **target_of;
    int target_count;
    size_t pending; /* the number of pending operations, which ARX_MAX_PENDING limits */

    /* For each world rank, the kinds of write that the program has seen complete locally but that
     * have not been flushed. Each kind `op` is the bit 1 << op. Later operations must not overtake
     * those writes. */
    _Atomic unsigned *unflushed_writes;

    /* The aggregate batches. The first `batch_count` entries are being filled, oldest first, and
     * the other entries are kept for reuse. */
    struct arx_batch *batches[33];
    int batch_count;
    arx_call_id *last_call_id; /* the router's counter of calls */
    /* The call id of the last batch that was sent, indexed by the target's rank modulo
     * ARX_RANK_MASK_BITS. */
    arx_call_id last_batch_call_ids[ARX_RANK_MASK_BITS];

    struct arx_warm_up *warm_up; /* NULL unless the connection warm-up is running */
    struct arx_rma_op *free_ops;
    struct arx_rma_stream *free_streams;
    struct arx_rma_target *free_targets;
    struct arx_segment *sort_buffer; /* scratch space for sorting a vector's segments */
    struct arx_staging staging;
    struct arx_datatypes datatypes;
};

/* Returns the displacement of a byte in the target's window that lies after the program's data. The
 * channel can read that byte at any time without conflicting with the program. */
static inline MPI_Aint arx_rma_tail_displacement(const struct arx_rma_stream *stream)
{
    return arx_member_tail_displacement(arx_window_member(stream->window, (size_t)stream->member));
}

/* Loops over the targets among `ranks` at which operations are pending. The loop's body may free
 * the current target. */
#define ARX_RMA_FOR_TARGETS(target, rma, ranks)                                                    \
    for (struct arx_rma_target * following, *target = (ranks).proc >= 0                            \
                                                          ? (rma)->target_of[(ranks).proc]         \
                                                          : LIST_FIRST(&(rma)->targets);           \
         target != NULL && (following = (ranks).proc >= 0 ? NULL : LIST_NEXT(target, link), true); \
         target = following)                                                                       \
        if (arx_ranks_include(ranks, target->proc))

/* Returns whether the operation is a put that a flush may fail to wait for. That can happen on
 * Slingshot, if the put is short enough for libfabric to send inline. */
static inline bool arx_put_may_be_missed(enum arx_op op, size_t bytes)
{
    return arx_quirks.gets_overtake_puts && op == ARX_PUT && bytes <= ARX_MAX_INJECTED_PUT_BYTES;
}

/* The declarations below belong to shapes.c and segments.c. */

/* The state that is kept while one transfer is being cut into MPI operations. */
struct arx_rma_submission {
    struct arx_rma *rma;
    const struct arx_transfer *transfer;
    /* The next operation must follow a flush, usually because it may overwrite what an earlier
     * operation of the same call wrote. */
    bool next_follows_flush;
    /* the bytes that the transfer has accumulated since its last flush */
    size_t unflushed_accumulate_bytes;
};

bool arx_rma_may_use_datatypes(const struct arx_transfer *transfer, long long method,
                               size_t row_bytes);
void arx_rma_submit_shape(struct arx_rma_submission *submission, size_t offset, char *local,
                          const struct arx_shape *shape);
void arx_rma_submit_segments(struct arx_rma_submission *submission);

/* The functions below are defined in submit.c. */

/* Returns a new operation record for `transfer`. If one more operation, or `staged_bytes` more
 * bytes of staging buffers, would exceed a limit, all targets are flushed first. */
struct arx_rma_op *arx_rma_begin_op(struct arx_rma *rma, const struct arx_transfer *transfer,
                                    size_t staged_bytes);

/* Issues the operation, or queues it if it must follow a flush. */
void arx_rma_submit(struct arx_rma_submission *submission, struct arx_rma_op *op);

/* The function below is defined in flush.c. */

/* Flushes what has been issued to the target, and then issues its queue up to the next operation
 * that must follow a flush. */
void arx_rma_flush_and_release_queue(struct arx_rma *rma, struct arx_rma_target *target);

/* The function below is defined in issue.c. */

/* Hands an operation to MPI, or carries it out by load and store. */
void arx_rma_issue(struct arx_rma *rma, struct arx_rma_op *op);

/* The functions below are defined in tracking.c. */

struct arx_rma_op *arx_rma_op_new(struct arx_rma *rma, const struct arx_transfer *transfer);
/* Appends the operation to its target's queue, and returns that target. */
struct arx_rma_target *arx_rma_op_queue(struct arx_rma *rma, struct arx_rma_op *op);
struct arx_rma_op *arx_rma_op_dequeue(struct arx_rma_target *target);

/* Returns the target's stream for the window of `region`, and creates the stream if there is
 * none. */
struct arx_rma_stream *arx_rma_stream_open(struct arx_rma *rma, struct arx_rma_target *target,
                                           const struct arx_region *region);

/* Adds an operation that is about to be issued to its stream, and returns that stream. */
struct arx_rma_stream *arx_rma_op_track(struct arx_rma *rma, struct arx_rma_op *op, bool is_write,
                                        bool is_buffered);

/* Frees a completed operation's record and buffers, after unpacking the data if it is a staged get.
 * The operation must not be in any list. */
void arx_rma_op_finish(struct arx_rma *rma, struct arx_rma_op *op);

/* Records that the stream's first operation in flight has completed locally. */
void arx_rma_stream_finish_first(struct arx_rma *rma, struct arx_rma_stream *stream);

/* Records that a flush has completed the stream's writes at the target, and empties the stream. No
 * operation of the stream may still be in flight. */
void arx_rma_stream_reset(struct arx_rma *rma, struct arx_rma_stream *stream);

bool arx_rma_may_overlap_write(const struct arx_rma_target *target, const struct arx_region *region,
                               size_t offset, struct arx_byte_range reach);

/* Records that the program has seen its writes to `ranks` up to `call_id` complete locally, so that
 * later operations must not overtake them. `ops` selects the kinds of write to record, with the bit
 * 1 << op for each kind. */
void arx_rma_order_later_ops_after(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                                   unsigned ops);

/* Frees the target's streams that have nothing pending. If no stream and no queued operation
 * remains, it frees the target too. */
void arx_rma_target_prune(struct arx_rma *rma, struct arx_rma_target *target);
