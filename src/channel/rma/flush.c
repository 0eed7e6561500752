/* Local and remote completion.
 *
 * MPI has no flush that returns without waiting. To find out whether a flush would wait, we send a
 * ping: a get of one byte behind the pending operations. Its return shows that the target is
 * answering. A flush must still follow, because some MPIs complete the ping before earlier data has
 * arrived. */
#include "channel/rma/internal.h"

#include "procs/group.h"

#include <assert.h>

/* The ping must travel the same way as the operations before it, or it could overtake them. */
static void send_ping(struct arx_rma_stream *stream, int proc)
{
    MPI_Win window = stream->window->rma;

    if (stream->has_messages && arx_quirks.has_two_channels)
        ARX_MPI_WITH(proc, MPI_Rget_accumulate, NULL, 0, MPI_BYTE, &stream->ping_byte, 1, MPI_BYTE,
                     stream->member, arx_rma_tail_of(stream), 1, MPI_BYTE, MPI_NO_OP, window,
                     &stream->ping);
    else
        ARX_MPI_WITH(proc, MPI_Rget, &stream->ping_byte, 1, MPI_BYTE, stream->member,
                     arx_rma_tail_of(stream), 1, MPI_BYTE, window, &stream->ping);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    stream->pinged_call_id = stream->last_call_id;
}

static bool ping_is_back(struct arx_rma_stream *stream, int proc)
{
    int done;

    ARX_MPI_WITH(proc, MPI_Test, &stream->ping, &done, MPI_STATUS_IGNORE);
    return done;
}

/* Whether the target has answered what the stream has issued up to `call_id`. Never waits. */
static bool stream_is_answered(struct arx_rma_stream *stream, int proc, arx_call_id call_id)
{
    if (proc == arx_world.rank)
        return true;
    if (!ping_is_back(stream, proc))
        return false;
    if (stream->pinged_call_id >= arx_min(call_id, stream->last_call_id))
        return true;
    send_ping(stream, proc);
    return ping_is_back(stream, proc);
}

static bool target_is_answered(struct arx_rma_target *target, arx_call_id call_id)
{
    bool answered = true;

    for (struct arx_rma_stream *stream = target->streams; stream != NULL; stream = stream->next)
        answered &= stream_is_answered(stream, target->proc, call_id);
    return answered;
}

/* Whether the head of the target's queue can be issued without waiting. */
static bool can_release_queue(struct arx_rma *rma, struct arx_rma_target *target)
{
    const struct arx_rma_op *head = target->queue.head;

    if (target->streams == NULL && head->needs_target)
        arx_rma_stream_open(rma, target, &head->region)->last_call_id = head->call_id;
    return target_is_answered(target, ARX_EVERY_CALL);
}

/* Finishes the stream's operations in flight, after a flush. Their MPI requests are complete by
 * then, but must still be freed. */
static void finish_in_flight(struct arx_rma *rma, struct arx_rma_stream *stream, int proc)
{
    for (struct arx_rma_op *op; (op = stream->in_flight.head) != NULL;) {
        if (op->request != MPI_REQUEST_NULL)
            ARX_MPI_WITH(proc, MPI_Wait, &op->request, MPI_STATUS_IGNORE);
        arx_rma_stream_finish_first(rma, stream);
    }
    if (stream->ping != MPI_REQUEST_NULL)
        ARX_MPI_WITH(proc, MPI_Wait, &stream->ping, MPI_STATUS_IGNORE);
    stream->needs_local_flush = stream->has_results = false;
}

/* In a window that defers operations (see arx_quirks.deferring_windows), a local flush of one
 * target hangs on unsent gets to other targets. So there we flush all targets. */
static void flush_locally(const struct arx_rma *rma, const struct arx_rma_stream *stream, int proc)
{
    if (stream->window->defers_operations && rma->target_count > 1)
        ARX_MPI_WITH(proc, MPI_Win_flush_local_all, stream->window->rma);
    else
        ARX_MPI_WITH(proc, MPI_Win_flush_local, stream->member, stream->window->rma);
    arx_counter_add(ARX_LOCAL_FLUSHES, 1);
}

/* Some flushes return before small puts have landed, but they do wait for a get behind the puts. */
static void read_back_puts(struct arx_rma_stream *stream, int proc)
{
    if (!stream->has_puts || !arx_quirks.flush_misses_puts)
        return;
    ARX_MPI_WITH(proc, MPI_Get, &stream->read_back_byte, 1, MPI_BYTE, stream->member,
                 arx_rma_tail_of(stream), 1, MPI_BYTE, stream->window->rma);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    stream->has_puts = false;
    stream->has_results = true;
}

/* Records that MPI has flushed the stream's writes. In a window that defers operations, a full
 * flush does not wait for results, so a local flush must follow it. */
static void note_full_flush(struct arx_rma_stream *stream, int proc)
{
    stream->has_writes = false;
    stream->needs_local_flush =
        stream->window->defers_operations && stream->has_results && proc != arx_world.rank;
}

static void flush_stream(struct arx_rma *rma, struct arx_rma_stream *stream, int proc)
{
    arx_profile_blame(stream->last_op, proc);
    if (stream->has_writes) {
        read_back_puts(stream, proc);
        ARX_MPI_WITH(proc, MPI_Win_flush, stream->member, stream->window->rma);
        arx_counter_add(ARX_FLUSHES, 1);
        note_full_flush(stream, proc);
    }
    if (stream->needs_local_flush)
        flush_locally(rma, stream, proc);
    finish_in_flight(rma, stream, proc);
    arx_rma_stream_reset(rma, stream);
}

/* Completes at the target what has been issued, and leaves its queue alone. */
static void flush_issued(struct arx_rma *rma, struct arx_rma_target *target)
{
    for (struct arx_rma_stream *stream = target->streams; stream != NULL; stream = stream->next)
        flush_stream(rma, stream, target->proc);
    /* Loads and stores may follow, on memory that MPI has just written. */
    atomic_thread_fence(memory_order_seq_cst);
    arx_rma_target_prune(rma, target);
}

void arx_rma_flush_and_release_queue(struct arx_rma *rma, struct arx_rma_target *target)
{
    assert(target->queue.head->follows_flush);
    flush_issued(rma, target);
    do
        arx_rma_issue(rma, arx_rma_op_dequeue(target));
    while (target->queue.head != NULL && !target->queue.head->follows_flush);
}

/* Whether a write counts as complete locally only once it has landed. That is so if the MPI's local
 * flush cannot be trusted, and if the caller is its own target, because its plain loads must see
 * the write. It is also so in a job with servers, where a write must arrive without any later call,
 * which MPI promises only after a full flush. */
static bool needs_full_flush(const struct arx_rma *rma, const struct arx_rma_stream *stream,
                             int proc)
{
    return stream->distrusts_local_flush || proc == arx_world.rank || rma->is_beside_servers;
}

/* Completes the first operation in flight, and perhaps later ones with it. */
static bool complete_first(struct arx_rma *rma, struct arx_rma_stream *stream, int proc,
                           arx_call_id call_id, bool may_wait)
{
    struct arx_rma_op *op = stream->in_flight.head;
    int done = true;

    arx_profile_blame(op->op, proc);
    if (op->request != MPI_REQUEST_NULL) {
        if (may_wait)
            ARX_MPI_WITH(proc, MPI_Wait, &op->request, MPI_STATUS_IGNORE);
        else
            ARX_MPI_WITH(proc, MPI_Test, &op->request, &done, MPI_STATUS_IGNORE);
        if (done)
            arx_rma_stream_finish_first(rma, stream);
    } else if (!may_wait && !stream_is_answered(stream, proc, call_id)) {
        done = false;
    } else if (needs_full_flush(rma, stream, proc)) {
        flush_stream(rma, stream, proc);
    } else {
        flush_locally(rma, stream, proc);
        finish_in_flight(rma, stream, proc);
    }
    return done;
}

static bool drain_queue(struct arx_rma *rma, struct arx_rma_target *target, arx_call_id call_id,
                        bool may_wait)
{
    while (target->queue.head != NULL && target->queue.head->call_id <= call_id) {
        if (!may_wait && !can_release_queue(rma, target))
            return false;
        arx_rma_flush_and_release_queue(rma, target);
    }
    return true;
}

static bool complete_target(struct arx_rma *rma, struct arx_rma_target *target, arx_call_id call_id,
                            bool may_wait)
{
    bool done = drain_queue(rma, target, call_id, may_wait);

    for (struct arx_rma_stream *stream = target->streams; stream != NULL; stream = stream->next) {
        bool answered = true;

        while (answered && stream->in_flight.head && stream->in_flight.head->call_id <= call_id)
            answered = complete_first(rma, stream, target->proc, call_id, may_wait);
        done &= answered;
    }
    atomic_thread_fence(memory_order_seq_cst);
    arx_rma_target_prune(rma, target);
    return done;
}

bool arx_rma_complete(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                      bool may_wait, bool has_writes)
{
    bool done = true;

    ARX_RMA_FOR_TARGETS (target, rma, ranks)
        done &= complete_target(rma, target, call_id, may_wait);
    if (done && has_writes)
        arx_rma_order_after(rma, ranks, call_id, ~0U);
    return done;
}

static bool has_unflushed_write(const struct arx_rma_target *target, arx_call_id call_id)
{
    bool has_one = false;

    for (int op = 0; op < ARX_OPS; op++)
        has_one |= target->oldest_write[op] != 0 && target->oldest_write[op] <= call_id;
    return has_one;
}

bool arx_rma_test(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, bool is_fence)
{
    bool is_done = arx_rma_complete(rma, ranks, call_id, false, false);

    ARX_RMA_FOR_TARGETS (target, rma, ranks) {
        if (!is_fence || !has_unflushed_write(target, call_id))
            continue;
        if (target_is_answered(target, call_id))
            flush_issued(rma, target);
        else
            is_done = false;
    }
    return is_done;
}

/* Whether a blocking call has to wait for this target. A small write may be complete locally as
 * soon as it is issued. Its call then returns without waiting for earlier calls to the same
 * target. */
static bool call_is_pending(const struct arx_rma_target *target, arx_call_id call_id)
{
    bool is_pending = target->queue.head != NULL;

    for (const struct arx_rma_stream *stream = target->streams; stream; stream = stream->next)
        is_pending |= stream->in_flight.head != NULL && stream->in_flight.tail->call_id >= call_id;
    return is_pending;
}

void arx_rma_finish_call(struct arx_rma *rma, enum arx_op op, int proc, arx_call_id call_id)
{
    struct arx_rma_target *target = rma->target_of[proc];

    /* Some MPIs send the old value before they update the word, and programs load that word after
     * nothing more than an MPI_Barrier. */
    if (op == ARX_RMW) {
        arx_rma_flush(rma, arx_one_rank(proc));
        return;
    }
    if (target != NULL && call_is_pending(target, call_id))
        complete_target(rma, target, call_id, true);
    arx_rma_order_after(rma, arx_one_rank(proc), call_id, 1U << op);
}

/* Whether a flush that follows an answered ping can finish without the target's help. An MPI with
 * the quirk `sends_at_once` acknowledges its messages without being asked, so such a flush has
 * nothing left to wait for. On other MPIs, and after a put, the flush needs the target once
 * more. */
static bool flushes_without_asking(const struct arx_rma_target *target)
{
    bool is_unasked = arx_quirks.sends_at_once;

    for (const struct arx_rma_stream *stream = target->streams; stream; stream = stream->next)
        is_unasked &= !stream->has_puts;
    return is_unasked;
}

void arx_rma_advance(struct arx_rma *rma)
{
    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        if (target->queue.head != NULL && flushes_without_asking(target) &&
            can_release_queue(rma, target)) {
            arx_rma_flush_and_release_queue(rma, target);
            arx_rma_target_prune(rma, target);
        }
}

/* The target's stream in that window, if it has writes; otherwise NULL. */
static struct arx_rma_stream *writes_in(const struct arx_rma_target *target,
                                        const struct arx_window *window)
{
    struct arx_rma_stream *stream = target->streams;

    while (stream != NULL && (stream->window != window || !stream->has_writes))
        stream = stream->next;
    return stream;
}

/* MPI_Win_flush_all overlaps the round trips to a window's targets. But it may look at every
 * member, and in a window that defers operations it even waits for each. So it pays only if enough
 * members have been written to. */
static void flush_window_if_many_written(struct arx_rma *rma, const struct arx_window *window)
{
    const int others = window->group->size - 1;
    int written = 0;

    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        written += target->proc != arx_world.rank && writes_in(target, window) != NULL;
    if (written < 2 || written < (window->defers_operations ? others : others / 64))
        return;
    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        if (writes_in(target, window) != NULL)
            read_back_puts(writes_in(target, window), target->proc);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_flush_all, window->rma);
    arx_counter_add(ARX_FLUSHES, 1);
    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        if (writes_in(target, window) != NULL)
            note_full_flush(writes_in(target, window), target->proc);
}

void arx_rma_flush(struct arx_rma *rma, struct arx_ranks ranks)
{
    ARX_RMA_FOR_TARGETS (target, rma, ranks)
        drain_queue(rma, target, ARX_EVERY_CALL, true);
    /* Programs tend to write to the same arrays on every target, so we look only at the windows
     * that the first target has. */
    if (ranks.mask == ARX_ALL_RANKS.mask && rma->target_count > 1 && rma->may_flush_windows)
        for (struct arx_rma_stream *stream = LIST_FIRST(&rma->targets)->streams; stream != NULL;
             stream = stream->next)
            flush_window_if_many_written(rma, stream->window);
    ARX_RMA_FOR_TARGETS (target, rma, ranks)
        flush_issued(rma, target);
}
