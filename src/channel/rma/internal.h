/* What the files of the RMA channel share. doc/design.md has the table of states.
 *
 *   rma.c       fills in the channel's interface
 *   segments.c, shapes.c   cut a move into operations
 *   submit.c    decides what needs a flush first, and holds it until then
 *   flush.c     completes operations, waiting if need be
 *   issue.c     makes the MPI calls that move data
 *   probe.c     finds out whether a flush would wait
 *   tracking.c  keeps the records below, and alone changes an operation's state
 *
 * Each calls only those below it. */
#pragma once

#include "channel/channel.h"
#include "channel/packing.h"
#include "channel/rma/datatypes.h"
#include "procs/quirks.h"
#include "profile/record.h"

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

    struct arx_region region;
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

typedef ARX_FIFO(struct arx_rma_op) arx_rma_fifo;

/* What has been issued to one target in one window since the last full flush. */
struct arx_rma_stream {
    struct arx_rma_stream *next;
    const struct arx_window *window;
    int member;
    arx_rma_fifo in_flight, buffered;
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
    struct arx_target dirty;
    int proc;
    struct arx_rma_stream *streams;
    arx_rma_fifo queue;                /* its head always follows a flush */
    arx_call_id oldest_write[ARX_OPS]; /* unflushed, by kind; 0 if there is none */
};

struct arx_rma {
    struct arx_channel channel; /* `pending` counts operations, with the retired writes */
    bool is_hardware;
    bool orders_accumulates; /* ARMCI_ORDERING=strict */
    bool may_flush_windows;  /* nothing else is pending in them, and no profile wants targets */
    long long strided_method, vector_method;

    _Atomic unsigned *settled;     /* by world rank: a set of 1 << op; read without the lock */
    struct arx_contacts *contacts; /* or NULL */
    struct arx_rma_op *free_ops;
    struct arx_rma_stream *free_streams;
    struct arx_segment *sort_buffer;
    struct arx_datatypes datatypes;
};

static inline struct arx_rma_target *arx_rma_target_of(const struct arx_rma *rma, int proc)
{
    return (void *)atomic_load_explicit(&rma->channel.by_slot[proc], memory_order_acquire);
}

static inline MPI_Aint arx_rma_tail_of(const struct arx_rma_stream *stream)
{
    return arx_member_tail(arx_window_member(stream->window, (size_t)stream->member));
}

#define ARX_RMA_FOR_TARGETS(target, rma, ranks) \
    ARX_FOR_TARGETS (arx_rma_target, target, &(rma)->channel, ranks)

/* shapes.c and segments.c */

/* A move on its way to becoming operations. */
struct arx_rma_transfer {
    struct arx_rma *rma;
    const struct arx_move *move;
    bool next_follows_flush;      /* the next operation may overwrite what an earlier one wrote */
    size_t unflushed_accumulates; /* in bytes */
};

bool arx_rma_may_use_datatypes(const struct arx_move *move, long long method, size_t row_bytes);
void arx_rma_move_shape(struct arx_rma_transfer *transfer, size_t offset, char *local,
                        const struct arx_shape *shape);
void arx_rma_move_segments(struct arx_rma_transfer *transfer);

/* submit.c */

bool arx_rma_must_precede(struct arx_channel *channel, const struct arx_move *move);
void arx_rma_queue_direct(struct arx_rma *rma, const struct arx_move *move);

/* Flushes everything first if one more operation, with `staged_bytes`, would exceed a limit. */
struct arx_rma_op *arx_rma_begin_op(struct arx_rma *rma, const struct arx_move *move,
                                    size_t staged_bytes);
void arx_rma_submit(struct arx_rma_transfer *transfer, struct arx_rma_op *op);

/* issue.c */

/* Issues an operation, or carries out a direct one. */
void arx_rma_start(struct arx_rma *rma, struct arx_rma_op *op);

/* After a flush of the target: issues its queue up to the next operation that needs one. */
void arx_rma_release_queue(struct arx_rma *rma, struct arx_rma_target *target);

/* tracking.c */

struct arx_rma_op *arx_rma_op_new(struct arx_rma *rma, const struct arx_move *move);
struct arx_rma_target *arx_rma_op_queue(struct arx_rma *rma, struct arx_rma_op *op);
struct arx_rma_op *arx_rma_op_dequeue(struct arx_rma_target *target);

struct arx_rma_stream *arx_rma_stream_open(struct arx_rma *rma, struct arx_rma_target *target,
                                           const struct arx_region *region);

/* Records an operation that is about to be issued. */
struct arx_rma_stream *arx_rma_op_track(struct arx_rma *rma, struct arx_rma_op *op, bool is_write,
                                        bool is_buffered);

/* Ends an operation that is in no list: unpacks its data, and frees it. */
void arx_rma_op_retire(struct arx_rma *rma, struct arx_rma_op *op);

/* The first operation in flight has completed locally. */
void arx_rma_stream_retire_first(struct arx_rma *rma, struct arx_rma_stream *stream);

/* The stream's writes have landed. Needs nothing in flight. */
void arx_rma_stream_land(struct arx_rma *rma, struct arx_rma_stream *stream);

bool arx_rma_may_overlap_write(const struct arx_rma_target *target, const struct arx_region *region,
                               size_t offset, struct arx_reach reach);

/* The caller has seen its writes up to `call_id` complete locally, so later operations are ordered
 * after them. `ops` is a set of 1 << op. */
void arx_rma_settle(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, unsigned ops);

/* Drops what is finished; that may release the target itself. */
void arx_rma_target_prune(struct arx_rma *rma, struct arx_rma_target *target);

/* flush.c */

void arx_rma_finish_call(struct arx_channel *channel, enum arx_op op, int proc,
                         arx_call_id call_id);
bool arx_rma_complete(struct arx_channel *channel, struct arx_ranks ranks, arx_call_id call_id,
                      bool may_wait, bool has_writes);
void arx_rma_flush(struct arx_channel *channel, struct arx_ranks ranks);
void arx_rma_advance(struct arx_channel *channel);

/* Completes at the target what has been issued, and leaves its queue alone. */
void arx_rma_flush_issued(struct arx_rma *rma, struct arx_rma_target *target);

/* probe.c */

/* Whether the target has answered what the stream has issued up to `call_id`. Never waits. */
bool arx_rma_probe(struct arx_rma_stream *stream, int proc, arx_call_id call_id);

/* Whether the head of the target's queue can be issued without waiting. */
bool arx_rma_probe_queue(struct arx_rma *rma, struct arx_rma_target *target);

/* Before the stream's records start afresh. */
void arx_rma_probe_finish(struct arx_rma_stream *stream, int proc);

static inline bool arx_put_may_be_missed(enum arx_op op, size_t bytes)
{
    return arx_quirks.gets_overtake_puts && op == ARX_PUT && bytes <= ARX_LARGEST_INJECTED;
}
