/* This file completes RMA operations, both locally and at their targets.
 *
 * MPI has no flush that returns without waiting. To find out whether a flush would block, the
 * channel sends a *ping*, which is a get of one byte issued after the pending operations. When the
 * ping completes, the target is known to be answering. A flush must still follow, because some MPIs
 * complete the ping before earlier data has arrived. */
#include "channel/rma/internal.h"

#include "procs/group.h"

#include <assert.h>

/* Issues a get of one byte, to learn when the target answers. Some MPIs send atomic operations and
 * derived datatypes by a different route from plain gets. After such operations the byte is read
 * with MPI_Rget_accumulate, which takes the same route as they did, and so shows that the target is
 * answering on that route. */
static void send_ping(struct arx_rma_stream *stream, int proc)
{
    MPI_Win window = stream->window->rma;

    if (stream->has_message_based_ops && arx_quirks.has_two_rma_routes)
        ARX_MPI_WITH(proc, MPI_Rget_accumulate, NULL, 0, MPI_BYTE, &stream->ping_byte, 1, MPI_BYTE,
                     stream->member, arx_rma_tail_displacement(stream), 1, MPI_BYTE, MPI_NO_OP,
                     window, &stream->ping);
    else
        ARX_MPI_WITH(proc, MPI_Rget, &stream->ping_byte, 1, MPI_BYTE, stream->member,
                     arx_rma_tail_displacement(stream), 1, MPI_BYTE, window, &stream->ping);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    stream->pinged_call_id = stream->last_call_id;
}

static bool ping_has_completed(struct arx_rma_stream *stream, int proc)
{
    int done;

    ARX_MPI_WITH(proc, MPI_Test, &stream->ping, &done, MPI_STATUS_IGNORE);
    return done;
}

/* Returns whether the target has answered a ping (a get of one byte) that was issued after the
 * stream's operations up to `call_id`. This function sends such a ping if necessary, and never
 * blocks. */
static bool target_has_answered_stream(struct arx_rma_stream *stream, int proc, arx_call_id call_id)
{
    if (proc == arx_world.rank)
        return true;
    if (!ping_has_completed(stream, proc))
        return false;
    if (stream->pinged_call_id >= arx_min(call_id, stream->last_call_id))
        return true;
    send_ping(stream, proc);
    return ping_has_completed(stream, proc);
}

static bool target_has_answered(struct arx_rma_target *target, arx_call_id call_id)
{
    bool answered = true;

    for (struct arx_rma_stream *stream = target->streams; stream != NULL; stream = stream->next)
        answered &= target_has_answered_stream(stream, target->proc, call_id);
    return answered;
}

/* Returns whether the target is answering, so that a flush and the first operation in the target's
 * queue are unlikely to block. If nothing has been issued to the target yet, a stream is opened
 * just to carry the ping. */
static bool can_release_queue(struct arx_rma *rma, struct arx_rma_target *target)
{
    const struct arx_rma_op *head = target->queue.head;

    if (target->streams == NULL && head->needs_target)
        arx_rma_stream_open(rma, target, &head->region)->last_call_id = head->call_id;
    return target_has_answered(target, ARX_EVERY_CALL);
}

/* Finishes all of the stream's operations that were in flight when a flush was made. Their MPI
 * requests are complete after the flush, but MPI_Wait must still free them. */
static void finish_in_flight_ops(struct arx_rma *rma, struct arx_rma_stream *stream, int proc)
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

/* Completes the stream's operations locally. In a window whose MPI component defers operations (see
 * arx_quirks.message_queue_component), a local flush of one target hangs if there are unsent gets
 * to other targets. In such a window all targets are flushed together. */
static void flush_locally(const struct arx_rma *rma, const struct arx_rma_stream *stream, int proc)
{
    if (stream->window->defers_operations && rma->target_count > 1)
        ARX_MPI_WITH(proc, MPI_Win_flush_local_all, stream->window->rma);
    else
        ARX_MPI_WITH(proc, MPI_Win_flush_local, stream->member, stream->window->rma);
    arx_counter_add(ARX_LOCAL_FLUSHES, 1);
}

/* Issues a get of one byte after the stream's puts, on an MPI whose flush may return before small
 * puts have reached the target. The flush does wait for the get, and the get completes only after
 * the puts. */
static void read_back_puts(struct arx_rma_stream *stream, int proc)
{
    if (!stream->has_puts || !arx_quirks.flush_misses_puts)
        return;
    ARX_MPI_WITH(proc, MPI_Get, &stream->read_back_byte, 1, MPI_BYTE, stream->member,
                 arx_rma_tail_displacement(stream), 1, MPI_BYTE, stream->window->rma);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    stream->has_puts = false;
    stream->has_results = true;
}

/* Records that MPI_Win_flush or MPI_Win_flush_all has completed the stream's writes. In a window
 * whose MPI component defers operations, those calls do not wait for the results of gets and
 * atomics, so a local flush is still needed. */
static void record_full_flush(struct arx_rma_stream *stream, int proc)
{
    stream->has_writes = false;
    stream->needs_local_flush =
        stream->window->defers_operations && stream->has_results && proc != arx_world.rank;
}

static void flush_stream(struct arx_rma *rma, struct arx_rma_stream *stream, int proc)
{
    arx_profile_note_wait(stream->last_op, proc);
    if (stream->has_writes) {
        read_back_puts(stream, proc);
        ARX_MPI_WITH(proc, MPI_Win_flush, stream->member, stream->window->rma);
        arx_counter_add(ARX_FLUSHES, 1);
        record_full_flush(stream, proc);
    }
    if (stream->needs_local_flush)
        flush_locally(rma, stream, proc);
    finish_in_flight_ops(rma, stream, proc);
    arx_rma_stream_reset(rma, stream);
}

/* Completes at the target all operations that have been issued to it. Queued operations stay in the
 * queue. */
static void flush_issued_ops(struct arx_rma *rma, struct arx_rma_target *target)
{
    for (struct arx_rma_stream *stream = target->streams; stream != NULL; stream = stream->next)
        flush_stream(rma, stream, target->proc);
    /* Order the flushed RMA before any later loads and stores on the same memory. */
    atomic_thread_fence(memory_order_seq_cst);
    arx_rma_target_prune(rma, target);
}

void arx_rma_flush_and_release_queue(struct arx_rma *rma, struct arx_rma_target *target)
{
    assert(target->queue.head->follows_flush);
    flush_issued_ops(rma, target);
    do
        arx_rma_issue(rma, arx_rma_op_dequeue(target));
    while (target->queue.head != NULL && !target->queue.head->follows_flush);
}

/* Returns whether the stream's writes count as complete locally only once they have reached the
 * target. That is so in three cases. First, MPI's local flush may be unreliable for this stream.
 * Second, the caller may be its own target, and its plain loads must see the write. Third, in a job
 * with servers a write must arrive without any later call, which MPI promises only after a full
 * flush. */
static bool needs_full_flush(const struct arx_rma *rma, const struct arx_rma_stream *stream,
                             int proc)
{
    return stream->distrusts_local_flush || proc == arx_world.rank || rma->has_servers;
}

/* Completes the stream's oldest operation in flight locally, and returns true. If that takes a
 * flush, the later operations complete too. If `may_wait` is false and the target has not answered,
 * the function returns false instead of waiting. */
static bool complete_oldest_op(struct arx_rma *rma, struct arx_rma_stream *stream, int proc,
                               arx_call_id call_id, bool may_wait)
{
    struct arx_rma_op *op = stream->in_flight.head;
    int done = true;

    arx_profile_note_wait(op->op, proc);
    if (op->request != MPI_REQUEST_NULL) {
        if (may_wait)
            ARX_MPI_WITH(proc, MPI_Wait, &op->request, MPI_STATUS_IGNORE);
        else
            ARX_MPI_WITH(proc, MPI_Test, &op->request, &done, MPI_STATUS_IGNORE);
        if (done)
            arx_rma_stream_finish_first(rma, stream);
    } else if (!may_wait && !target_has_answered_stream(stream, proc, call_id)) {
        done = false;
    } else if (needs_full_flush(rma, stream, proc)) {
        flush_stream(rma, stream, proc);
    } else {
        flush_locally(rma, stream, proc);
        finish_in_flight_ops(rma, stream, proc);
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
            answered = complete_oldest_op(rma, stream, target->proc, call_id, may_wait);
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
        arx_rma_order_later_ops_after(rma, ranks, call_id, ~0U);
    return done;
}

static bool has_unflushed_write(const struct arx_rma_target *target, arx_call_id call_id)
{
    bool has_write = false;

    for (int op = 0; op < ARX_OP_COUNT; op++)
        has_write |=
            target->oldest_write_call_id[op] != 0 && target->oldest_write_call_id[op] <= call_id;
    return has_write;
}

bool arx_rma_test(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, bool is_fence)
{
    bool is_done = arx_rma_complete(rma, ranks, call_id, false, false);

    ARX_RMA_FOR_TARGETS (target, rma, ranks) {
        if (!is_fence || !has_unflushed_write(target, call_id))
            continue;
        if (target_has_answered(target, call_id))
            flush_issued_ops(rma, target);
        else
            is_done = false;
    }
    return is_done;
}

/* Returns whether the blocking call `call_id` may still have operations queued or in flight at the
 * target. A small write can be complete locally as soon as it is issued. Its call then need not
 * wait for earlier calls to the same target. */
static bool call_may_be_pending(const struct arx_rma_target *target, arx_call_id call_id)
{
    bool is_pending = target->queue.head != NULL;

    for (const struct arx_rma_stream *stream = target->streams; stream; stream = stream->next)
        is_pending |= stream->in_flight.head != NULL && stream->in_flight.tail->call_id >= call_id;
    return is_pending;
}

void arx_rma_finish_call(struct arx_rma *rma, enum arx_op op, int proc, arx_call_id call_id)
{
    struct arx_rma_target *target = rma->target_of[proc];

    /* Complete a read-modify-write at the target too. Some MPIs return the old value before they
     * update the word, and programs expect to load the new value after nothing more than an
     * MPI_Barrier. */
    if (op == ARX_RMW) {
        arx_rma_flush(rma, arx_one_rank(proc));
        return;
    }
    if (target != NULL && call_may_be_pending(target, call_id))
        complete_target(rma, target, call_id, true);
    arx_rma_order_later_ops_after(rma, arx_one_rank(proc), call_id, 1U << op);
}

/* Returns whether a flush can finish without further help from the target, once the target has
 * answered a ping. An MPI with the property `sends_at_once` acknowledges its messages without being
 * asked, so the flush then has nothing left to wait for. On other MPIs, and after an MPI_Put, the
 * flush needs another answer from the target. */
static bool flush_needs_no_more_answers(const struct arx_rma_target *target)
{
    bool needs_no_answer = arx_quirks.sends_at_once;

    for (const struct arx_rma_stream *stream = target->streams; stream; stream = stream->next)
        needs_no_answer &= !stream->has_puts;
    return needs_no_answer;
}

void arx_rma_advance(struct arx_rma *rma)
{
    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        if (target->queue.head != NULL && flush_needs_no_more_answers(target) &&
            can_release_queue(rma, target)) {
            arx_rma_flush_and_release_queue(rma, target);
            arx_rma_target_prune(rma, target);
        }
}

/* Returns the target's stream in `window` if that stream has unflushed writes, and otherwise
 * NULL. */
static struct arx_rma_stream *find_written_stream(const struct arx_rma_target *target,
                                                  const struct arx_window *window)
{
    struct arx_rma_stream *stream = target->streams;

    while (stream != NULL && (stream->window != window || !stream->has_writes))
        stream = stream->next;
    return stream;
}

/* Flushes the whole window with MPI_Win_flush_all, if enough of its members have been written to.
 * That call overlaps the round trips to the targets. But it may visit every member of the window,
 * and where MPI defers operations it even waits for each member, so it is slower than separate
 * flushes when the targets are few. */
static void flush_window_if_many_written(struct arx_rma *rma, const struct arx_window *window)
{
    const int other_members = window->group->size - 1;
    int written_members = 0;

    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        written_members +=
            target->proc != arx_world.rank && find_written_stream(target, window) != NULL;
    if (written_members < 2 ||
        written_members < (window->defers_operations ? other_members : other_members / 64))
        return;
    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        if (find_written_stream(target, window) != NULL)
            read_back_puts(find_written_stream(target, window), target->proc);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_flush_all, window->rma);
    arx_counter_add(ARX_FLUSHES, 1);
    ARX_RMA_FOR_TARGETS (target, rma, ARX_ALL_RANKS)
        if (find_written_stream(target, window) != NULL)
            record_full_flush(find_written_stream(target, window), target->proc);
}

void arx_rma_flush(struct arx_rma *rma, struct arx_ranks ranks)
{
    ARX_RMA_FOR_TARGETS (target, rma, ranks)
        drain_queue(rma, target, ARX_EVERY_CALL, true);
    /* When fencing all ranks, try to flush whole windows first. Only the windows of the first
     * target are considered, because programs tend to write to the same arrays on every target. */
    if (ranks.mask == ARX_ALL_RANKS.mask && rma->target_count > 1 && rma->may_flush_windows)
        for (struct arx_rma_stream *stream = LIST_FIRST(&rma->targets)->streams; stream != NULL;
             stream = stream->next)
            flush_window_if_many_written(rma, stream->window);
    ARX_RMA_FOR_TARGETS (target, rma, ranks)
        flush_issued_ops(rma, target);
}
