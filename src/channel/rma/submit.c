/* Ordering. MPI orders nothing, so an operation that must see an earlier write follows a flush.
 * That flush may wait for the target, so the operation is queued until somebody waits for it. */
#include "channel/rma/internal.h"

#include "procs/group.h"

static bool follows_settled_write(const struct arx_rma *rma, enum arx_op op,
                                  const struct arx_region *region, size_t offset,
                                  struct arx_reach reach)
{
    const unsigned settled = rma->settled[region->proc];

    if (settled == 0 || (op == ARX_ACC && settled == 1U << op && !rma->orders_accumulates))
        return false;
    return op != ARX_GET ||
           arx_rma_may_overlap_write(arx_rma_target_of(rma, region->proc), region, offset, reach);
}

static bool has_queue(const struct arx_rma *rma, int proc)
{
    const struct arx_rma_target *target = arx_rma_target_of(rma, proc);

    return target != NULL && target->queue.head != NULL;
}

static bool is_counter(enum arx_op op, struct arx_rmw rmw)
{
    return op == ARX_RMW && rmw.update == ARX_COUNT;
}

bool arx_rma_must_precede(struct arx_channel *channel, const struct arx_move *move)
{
    const struct arx_rma *rma = (struct arx_rma *)channel;

    if (move->overlaps_call && has_queue(rma, move->region->proc))
        return true;
    return !is_counter(move->op, move->rmw) &&
           follows_settled_write(rma, move->op, move->region, move->offset, move->reach);
}

struct arx_rma_op *arx_rma_begin_op(struct arx_rma *rma, const struct arx_move *move,
                                    size_t staged_bytes)
{
    arx_channel_throttle(&rma->channel, staged_bytes);
    return arx_rma_op_new(rma, move);
}

static bool is_reached_by_hardware(const struct arx_rma *rma, int proc)
{
    return rma->is_hardware && !arx_world_is_on_node(proc);
}

/* Whether MPI would wait for the target inside the call that issues the operation. */
static bool issues_only_with_target(const struct arx_rma *rma, const struct arx_rma_op *op)
{
    return op->op == ARX_ACC && !op->is_direct && op->region.window->accumulate_blocks &&
           op->region.proc != arx_world.rank && !is_reached_by_hardware(rma, op->region.proc);
}

/* Where the network completes all that is pending by itself, a flush does not need the target. */
static bool flushes_without_target(const struct arx_rma *rma, const struct arx_rma_target *target)
{
    bool alone = is_reached_by_hardware(rma, target->proc);

    for (const struct arx_rma_stream *stream = target->streams; stream; stream = stream->next)
        alone &= !stream->has_messages;
    return alone;
}

void arx_rma_submit(struct arx_rma_transfer *transfer, struct arx_rma_op *op)
{
    struct arx_rma *rma = transfer->rma;
    const int proc = op->region.proc;
    struct arx_rma_target *target = arx_rma_target_of(rma, proc);
    /* What is settled has been issued, so the flush at the head of a queue covers it. */
    const bool joins_queue = has_queue(rma, proc);

    op->follows_flush = target != NULL &&
                        (transfer->next_follows_flush ||
                         (!joins_queue && !is_counter(op->op, op->rmw) &&
                          follows_settled_write(rma, op->op, &op->region, op->offset, op->reach)));
    transfer->next_follows_flush = false;
    op->needs_target = !transfer->move->is_blocking && issues_only_with_target(rma, op);
    op->follows_flush |= op->needs_target && !joins_queue;
    if (!joins_queue && !op->follows_flush) {
        arx_rma_start(rma, op);
        return;
    }
    target = arx_rma_op_queue(rma, op);
    if (!joins_queue && (transfer->move->is_blocking || flushes_without_target(rma, target))) {
        arx_rma_flush_issued(rma, target);
        arx_rma_release_queue(rma, target);
        arx_rma_target_prune(rma, target);
    }
}

void arx_rma_queue_direct(struct arx_rma *rma, const struct arx_move *move)
{
    const size_t count = move->shape == NULL ? move->list->count : 0;
    struct arx_rma_op *op = arx_rma_begin_op(rma, move, 2 * count * sizeof(void *));

    op->is_direct = true;
    if (move->shape == NULL) {
        void **pointers = arx_staging_acquire(&rma->channel.staging, 2 * count * sizeof *pointers);

        op->indices = (void *)pointers;
        memcpy((void *)pointers, (const void *)move->list->remote, count * sizeof *pointers);
        memcpy((void *)&pointers[count], (const void *)move->list->local, count * sizeof *pointers);
        op->list = (struct arx_segment_list){pointers, &pointers[count], count, move->list->bytes};
    } else {
        op->shape = *move->shape;
    }
    if (move->is_by_value) {
        op->staged = arx_staging_acquire(&rma->channel.staging, op->shape.bytes);
        op->origin = memcpy(op->staged, move->local, op->shape.bytes);
    }
    arx_rma_submit(&(struct arx_rma_transfer){rma, move, false, 0}, op);
}
