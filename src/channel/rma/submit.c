/* This file keeps the RMA operations on one target in order. MPI does not order operations, so an
 * operation that must see an earlier write is issued only after a flush. That flush may wait for
 * the target, so a non-blocking operation is queued until the program waits for it. */
#include "channel/rma/internal.h"

#include "procs/group.h"

bool arx_rma_has_unflushed_writes(const struct arx_rma *rma, int proc)
{
    return atomic_load_explicit(&rma->unflushed_writes[proc], memory_order_acquire) != 0;
}

/* Returns whether an operation could overtake an unflushed write that the program has seen complete
 * locally. Three cases need no order: an accumulate after other accumulates, unless strict ordering
 * is on; a get that overlaps no write; and an update of one of the library's own counters
 * (ARX_ADD_TO_COUNTER). */
static bool could_overtake_write(const struct arx_rma *rma, enum arx_op op, enum arx_update update,
                                 const struct arx_region *region, size_t offset,
                                 struct arx_byte_range reach)
{
    const unsigned earlier = rma->unflushed_writes[region->proc];

    if (earlier == 0 || (op == ARX_RMW && update == ARX_ADD_TO_COUNTER) ||
        (op == ARX_ACC && earlier == 1U << op && !rma->orders_accumulates))
        return false;
    return op != ARX_GET ||
           arx_rma_may_overlap_write(rma->target_of[region->proc], region, offset, reach);
}

static bool has_queue(const struct arx_rma *rma, int proc)
{
    const struct arx_rma_target *target = rma->target_of[proc];

    return target != NULL && target->queue.head != NULL;
}

bool arx_rma_must_follow_flush(const struct arx_rma *rma, const struct arx_transfer *transfer)
{
    return (transfer->overlaps_earlier_transfer && has_queue(rma, transfer->region->proc)) ||
           could_overtake_write(rma, transfer->op, transfer->rmw.update, transfer->region,
                                transfer->offset, transfer->reach);
}

struct arx_rma_op *arx_rma_begin_op(struct arx_rma *rma, const struct arx_transfer *transfer,
                                    size_t staged_bytes)
{
    if (rma->pending >= ARX_MAX_PENDING ||
        arx_staging_would_exceed_limit(&rma->staging, staged_bytes))
        arx_rma_flush(rma, ARX_ALL_RANKS);
    return arx_rma_op_new(rma, transfer);
}

static bool is_reached_by_hardware(const struct arx_rma *rma, int proc)
{
    return rma->is_hardware && !arx_world_is_on_node(proc);
}

/* Whether MPI would wait for the target inside the call that issues the operation. */
static bool issuing_needs_target(const struct arx_rma *rma, const struct arx_rma_op *op)
{
    return arx_op_is_atomic(op->op) && !op->is_direct && op->region.window->accumulate_blocks &&
           op->region.proc != arx_world.rank && !is_reached_by_hardware(rma, op->region.proc);
}

/* Returns whether a flush can finish without the target's help. That is so if the network hardware
 * completes all the operations that are pending at the target. */
static bool flushes_without_target(const struct arx_rma *rma, const struct arx_rma_target *target)
{
    bool is_all_hardware = is_reached_by_hardware(rma, target->proc);

    for (const struct arx_rma_stream *stream = target->streams; stream; stream = stream->next)
        is_all_hardware &= !stream->has_message_based_ops;
    return is_all_hardware;
}

void arx_rma_submit(struct arx_rma_submission *submission, struct arx_rma_op *op)
{
    struct arx_rma *rma = submission->rma;
    const bool is_blocking = submission->transfer->is_blocking;
    const int proc = op->region.proc;
    /* If the target already has a queue, the operation joins it, and needs no flush of its own to
     * follow earlier calls. Every write that is complete locally has been issued, so the flush at
     * the head of the queue covers that write. */
    const bool joins_queue = has_queue(rma, proc);

    op->follows_flush =
        rma->target_of[proc] != NULL &&
        (submission->next_follows_flush ||
         (!joins_queue &&
          could_overtake_write(rma, op->op, op->rmw.update, &op->region, op->offset, op->reach)));
    submission->next_follows_flush = false;
    op->needs_target = !is_blocking && issuing_needs_target(rma, op);
    op->follows_flush |= op->needs_target && !joins_queue;
    if (!joins_queue && !op->follows_flush) {
        arx_rma_issue(rma, op);
        return;
    }
    struct arx_rma_target *target = arx_rma_op_queue(rma, op);

    if (!joins_queue && (is_blocking || flushes_without_target(rma, target))) {
        arx_rma_flush_and_release_queue(rma, target);
        arx_rma_target_prune(rma, target);
    }
}

void arx_rma_queue_direct(struct arx_rma *rma, const struct arx_transfer *transfer)
{
    const struct arx_segment_list *list = transfer->list;
    const size_t array_bytes = list != NULL ? list->count * sizeof(void *) : 0;
    struct arx_rma_op *op = arx_rma_begin_op(rma, transfer, 2 * array_bytes);

    op->is_direct = true;
    if (list != NULL) {
        char *arrays = op->indices = arx_staging_acquire(&rma->staging, 2 * array_bytes);

        op->list = *list;
        op->list.remote = memcpy(arrays, (const void *)list->remote, array_bytes);
        op->list.local = memcpy(arrays + array_bytes, (const void *)list->local, array_bytes);
    } else if (transfer->shape != NULL) {
        op->shape = *transfer->shape;
    }
    if (transfer->is_by_value) {
        op->staged = arx_staging_acquire(&rma->staging, op->shape.bytes);
        op->origin = memcpy(op->staged, transfer->local, op->shape.bytes);
    }
    arx_rma_submit(&(struct arx_rma_submission){rma, transfer, false, 0}, op);
}
