/* This file keeps the records of pending RMA operations. They are grouped by target, and within a
 * target by window; the operations on one target in one window are called a stream. */
#include "channel/rma/internal.h"

#include <assert.h>

static void append_op(arx_rma_fifo *fifo, struct arx_rma_op *op, enum arx_rma_state state)
{
    assert(op->state == ARX_RMA_NEW && (fifo->head == NULL || fifo->tail->call_id <= op->call_id));
    op->state = state;
    ARX_FIFO_APPEND(*fifo, op);
}

static struct arx_rma_op *take_first_op(arx_rma_fifo *fifo, enum arx_rma_state expected)
{
    struct arx_rma_op *op = fifo->head;

    assert(op != NULL && op->state == expected);
    (void)expected;
    fifo->head = op->next;
    op->state = ARX_RMA_NEW;
    return op;
}

static struct arx_rma_target *open_target(struct arx_rma *rma, int proc)
{
    struct arx_rma_target *target = rma->target_of[proc];

    if (target == NULL) {
        target = rma->target_of[proc] = ARX_FREE_LIST_TAKE(rma->free_targets);
        *target = (struct arx_rma_target){.proc = proc};
        LIST_INSERT_HEAD(&rma->targets, target, link);
        rma->target_count++;
    }
    return target;
}

static struct arx_rma_stream *find_stream(const struct arx_rma_target *target,
                                          const struct arx_region *region)
{
    struct arx_rma_stream *stream = target->streams;

    while (stream != NULL && stream->window != region->window)
        stream = stream->next;
    return stream;
}

struct arx_rma_stream *arx_rma_stream_open(struct arx_rma *rma, struct arx_rma_target *target,
                                           const struct arx_region *region)
{
    struct arx_rma_stream *stream = find_stream(target, region);

    if (stream != NULL)
        return stream;
    stream = ARX_FREE_LIST_TAKE(rma->free_streams);
    *stream = (struct arx_rma_stream){.next = target->streams,
                                      .window = region->window,
                                      .member = region->member,
                                      .written_low = SIZE_MAX,
                                      .ping = MPI_REQUEST_NULL};
    target->streams = stream;
    return stream;
}

/* This function sets the record's fields one by one. Clearing the whole record, with its large
 * `shape`, would be a good part of the cost of a small operation. */
struct arx_rma_op *arx_rma_op_new(struct arx_rma *rma, const struct arx_transfer *transfer)
{
    struct arx_rma_op *op = ARX_FREE_LIST_TAKE(rma->free_ops);

    assert(rma->pending < ARX_MAX_PENDING);
    rma->pending++;
    op->state = ARX_RMA_NEW;
    op->op = transfer->op;
    op->call_id = transfer->call_id;
    op->is_direct = false;
    op->region = *transfer->region;
    op->offset = transfer->offset;
    op->reach = transfer->reach;
    op->scale = arx_scale_save(transfer->scale);
    op->rmw = transfer->rmw;
    op->blocks.count = 0;
    op->list.count = 0;
    op->origin = transfer->local;
    op->staged = op->indices = op->unpacking = NULL;
    op->request = MPI_REQUEST_NULL;
    return op;
}

struct arx_rma_target *arx_rma_op_queue(struct arx_rma *rma, struct arx_rma_op *op)
{
    struct arx_rma_target *target = open_target(rma, op->region.proc);

    assert(target->queue.head != NULL || op->follows_flush);
    /* If this is the first queued operation, forget that the target has answered earlier pings (the
     * one-byte gets of flush.c). The target may have left MPI since then, so only a new answer
     * shows that a flush will not block. */
    for (struct arx_rma_stream *stream = target->streams; stream && target->queue.head == NULL;
         stream = stream->next)
        stream->pinged_call_id = 0;
    append_op(&target->queue, op, ARX_RMA_QUEUED);
    return target;
}

struct arx_rma_op *arx_rma_op_dequeue(struct arx_rma_target *target)
{
    return take_first_op(&target->queue, ARX_RMA_QUEUED);
}

static uint64_t allocation_bit(const struct arx_allocation *allocation)
{
    return UINT64_C(1) << (allocation->serial % 64);
}

struct arx_rma_stream *arx_rma_op_track(struct arx_rma *rma, struct arx_rma_op *op, bool is_write,
                                        bool is_buffered)
{
    struct arx_rma_target *target = open_target(rma, op->region.proc);
    struct arx_rma_stream *stream = arx_rma_stream_open(rma, target, &op->region);
    const size_t offset = op->region.start + op->offset;

    if (is_buffered)
        append_op(&stream->buffered, op, ARX_RMA_BUFFERED);
    else
        append_op(&stream->in_flight, op, ARX_RMA_IN_FLIGHT);
    stream->last_op = op->op;
    stream->last_call_id = op->call_id;
    if (is_write) {
        stream->has_writes = true;
        stream->written_low = arx_min(stream->written_low, offset + (size_t)op->reach.low);
        stream->written_high = arx_max(stream->written_high, offset + (size_t)op->reach.high);
        stream->written_allocations |= allocation_bit(op->region.allocation);
        if (target->oldest_write_call_id[op->op] == 0)
            target->oldest_write_call_id[op->op] = op->call_id;
    }
    return stream;
}

bool arx_rma_may_overlap_write(const struct arx_rma_target *target, const struct arx_region *region,
                               size_t offset, struct arx_byte_range reach)
{
    const struct arx_rma_stream *stream =
        region->allocation != NULL ? find_stream(target, region) : NULL;

    if (stream == NULL || (stream->written_allocations & allocation_bit(region->allocation)) == 0)
        return false;
    offset += region->start;
    return offset + (size_t)reach.low < stream->written_high &&
           stream->written_low < offset + (size_t)reach.high;
}

void arx_rma_order_later_ops_after(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                                   unsigned ops)
{
    ARX_RMA_FOR_TARGETS (target, rma, ranks) {
        _Atomic unsigned *kinds = &rma->unflushed_writes[target->proc];
        unsigned new_kinds = *kinds;

        for (int op = 0; op < ARX_OP_COUNT; op++)
            if (target->oldest_write_call_id[op] != 0 &&
                target->oldest_write_call_id[op] <= call_id)
                new_kinds |= ops & 1U << op;
        atomic_store_explicit(kinds, new_kinds, memory_order_release);
    }
}

static void unpack_get(const struct arx_unpacking *unpacking, const char *packed)
{
    if (unpacking->count == 0)
        arx_kernel_run(arx_kernels->copy, NULL, &unpacking->shape, unpacking->local, packed);
    for (size_t i = 0; i < unpacking->count; i++)
        arx_copy_row(unpacking->segments[i].local, packed + unpacking->segments[i].offset,
                     unpacking->shape.bytes);
}

void arx_rma_op_finish(struct arx_rma *rma, struct arx_rma_op *op)
{
    assert(op->state == ARX_RMA_NEW && op->request == MPI_REQUEST_NULL);
    if (op->unpacking != NULL)
        unpack_get(op->unpacking, op->staged);
    arx_staging_release(&rma->staging, op->unpacking);
    arx_staging_release(&rma->staging, op->staged);
    arx_staging_release(&rma->staging, op->indices);
    ARX_FREE_LIST_PUT(rma->free_ops, op);
    rma->pending--;
}

void arx_rma_stream_finish_first(struct arx_rma *rma, struct arx_rma_stream *stream)
{
    struct arx_rma_op *op = take_first_op(&stream->in_flight, ARX_RMA_IN_FLIGHT);

    if (op->op == ARX_PUT || op->op == ARX_ACC) {
        stream->locally_complete_writes++;
        rma->pending++;
    }
    arx_rma_op_finish(rma, op);
}

void arx_rma_stream_reset(struct arx_rma *rma, struct arx_rma_stream *stream)
{
    assert(stream->in_flight.head == NULL && stream->ping == MPI_REQUEST_NULL);
    while (stream->buffered.head != NULL)
        arx_rma_op_finish(rma, take_first_op(&stream->buffered, ARX_RMA_BUFFERED));
    rma->pending -= stream->locally_complete_writes;
    *stream = (struct arx_rma_stream){.next = stream->next,
                                      .window = stream->window,
                                      .member = stream->member,
                                      .written_low = SIZE_MAX,
                                      .ping = MPI_REQUEST_NULL};
}

void arx_rma_target_prune(struct arx_rma *rma, struct arx_rma_target *target)
{
    bool has_writes = false;

    for (struct arx_rma_stream **link = &target->streams; *link != NULL;) {
        struct arx_rma_stream *stream = *link;

        has_writes |= stream->has_writes;
        if (stream->has_writes || stream->in_flight.head || stream->ping != MPI_REQUEST_NULL) {
            link = &stream->next;
        } else {
            *link = stream->next;
            ARX_FREE_LIST_PUT(rma->free_streams, stream);
        }
    }
    if (!has_writes) {
        memset(target->oldest_write_call_id, 0, sizeof target->oldest_write_call_id);
        atomic_store_explicit(&rma->unflushed_writes[target->proc], 0, memory_order_release);
    }
    if (target->streams == NULL && target->queue.head == NULL) {
        LIST_REMOVE(target, link);
        rma->target_of[target->proc] = NULL;
        rma->target_count--;
        ARX_FREE_LIST_PUT(rma->free_targets, target);
    }
}
