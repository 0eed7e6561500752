/* The records of what is pending: operations, streams and dirty targets. */
#include "channel/rma/internal.h"

#include <assert.h>

static void append(arx_rma_fifo *fifo, struct arx_rma_op *op, enum arx_rma_state state)
{
    assert(op->state == ARX_RMA_NEW && (fifo->head == NULL || fifo->tail->call_id <= op->call_id));
    op->state = state;
    ARX_FIFO_APPEND(*fifo, op);
}

static struct arx_rma_op *take_first(arx_rma_fifo *fifo, enum arx_rma_state expected)
{
    struct arx_rma_op *op = fifo->head;

    assert(op != NULL && op->state == expected);
    (void)expected;
    fifo->head = op->next;
    op->state = ARX_RMA_NEW;
    return op;
}

static struct arx_rma_target *make_dirty(struct arx_rma *rma, int proc)
{
    struct arx_rma_target *target = arx_rma_target_of(rma, proc);

    if (target == NULL) {
        target = arx_channel_add_target(&rma->channel, proc, sizeof *target);
        target->proc = proc;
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
                                      .low = SIZE_MAX,
                                      .probe = MPI_REQUEST_NULL};
    target->streams = stream;
    return stream;
}

struct arx_rma_op *arx_rma_op_new(struct arx_rma *rma, const struct arx_move *move)
{
    struct arx_rma_op *op = ARX_FREE_LIST_TAKE(rma->free_ops);

    assert(rma->channel.pending < ARX_MAX_PENDING);
    rma->channel.pending++;
    *op = (struct arx_rma_op){.op = move->op,
                              .call_id = move->call_id,
                              .region = *move->region,
                              .offset = move->offset,
                              .reach = move->reach,
                              .scale = arx_scale_save(move->scale),
                              .rmw = move->rmw,
                              .origin = move->local,
                              .request = MPI_REQUEST_NULL};
    return op;
}

struct arx_rma_target *arx_rma_op_queue(struct arx_rma *rma, struct arx_rma_op *op)
{
    struct arx_rma_target *target = make_dirty(rma, op->region.proc);

    assert(target->queue.head != NULL || op->follows_flush);
    /* Discard the old probe: the target may have left MPI since it answered. */
    for (struct arx_rma_stream *stream = target->streams; stream && target->queue.head == NULL;
         stream = stream->next)
        stream->probed_call_id = 0;
    append(&target->queue, op, ARX_RMA_QUEUED);
    return target;
}

struct arx_rma_op *arx_rma_op_dequeue(struct arx_rma_target *target)
{
    return take_first(&target->queue, ARX_RMA_QUEUED);
}

static uint64_t bit_of(const struct arx_allocation *allocation)
{
    return UINT64_C(1) << (allocation->serial % 64);
}

struct arx_rma_stream *arx_rma_op_track(struct arx_rma *rma, struct arx_rma_op *op, bool is_write,
                                        bool is_buffered)
{
    struct arx_rma_target *target = make_dirty(rma, op->region.proc);
    struct arx_rma_stream *stream = arx_rma_stream_open(rma, target, &op->region);
    const size_t offset = op->region.start + op->offset;

    if (is_buffered)
        append(&stream->buffered, op, ARX_RMA_BUFFERED);
    else
        append(&stream->in_flight, op, ARX_RMA_IN_FLIGHT);
    stream->last_op = op->op;
    stream->last_call_id = op->call_id;
    if (is_write) {
        stream->has_writes = true;
        stream->low = arx_min(stream->low, offset + (size_t)op->reach.low);
        stream->high = arx_max(stream->high, offset + (size_t)op->reach.high);
        stream->allocations |= bit_of(op->region.allocation);
        if (target->oldest_write[op->op] == 0)
            target->oldest_write[op->op] = op->call_id;
    }
    return stream;
}

bool arx_rma_may_overlap_write(const struct arx_rma_target *target, const struct arx_region *region,
                               size_t offset, struct arx_reach reach)
{
    const struct arx_rma_stream *stream =
        region->allocation != NULL ? find_stream(target, region) : NULL;

    if (stream == NULL || (stream->allocations & bit_of(region->allocation)) == 0)
        return false;
    offset += region->start;
    return offset + (size_t)reach.low < stream->high && stream->low < offset + (size_t)reach.high;
}

void arx_rma_settle(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, unsigned ops)
{
    ARX_RMA_FOR_TARGETS (target, rma, ranks) {
        _Atomic unsigned *settled = &rma->settled[target->proc];
        unsigned now = *settled;

        for (int op = 0; op < ARX_OPS; op++)
            if (target->oldest_write[op] != 0 && target->oldest_write[op] <= call_id)
                now |= ops & 1U << op;
        atomic_store_explicit(settled, now, memory_order_release);
    }
}

void arx_rma_op_retire(struct arx_rma *rma, struct arx_rma_op *op)
{
    assert(op->state == ARX_RMA_NEW && op->request == MPI_REQUEST_NULL);
    arx_unpack(&rma->channel.staging, op->unpacking, op->staged);
    arx_staging_release(&rma->channel.staging, op->staged);
    arx_staging_release(&rma->channel.staging, op->indices);
    ARX_FREE_LIST_PUT(rma->free_ops, op);
    rma->channel.pending--;
}

void arx_rma_stream_retire_first(struct arx_rma *rma, struct arx_rma_stream *stream)
{
    struct arx_rma_op *op = take_first(&stream->in_flight, ARX_RMA_IN_FLIGHT);

    if (op->op == ARX_PUT || op->op == ARX_ACC) {
        stream->retired_writes++;
        rma->channel.pending++;
    }
    arx_rma_op_retire(rma, op);
}

void arx_rma_stream_land(struct arx_rma *rma, struct arx_rma_stream *stream)
{
    assert(stream->in_flight.head == NULL && stream->probe == MPI_REQUEST_NULL);
    while (stream->buffered.head != NULL)
        arx_rma_op_retire(rma, take_first(&stream->buffered, ARX_RMA_BUFFERED));
    rma->channel.pending -= stream->retired_writes;
    *stream = (struct arx_rma_stream){.next = stream->next,
                                      .window = stream->window,
                                      .member = stream->member,
                                      .low = SIZE_MAX,
                                      .probe = MPI_REQUEST_NULL};
}

void arx_rma_target_prune(struct arx_rma *rma, struct arx_rma_target *target)
{
    bool has_writes = false;

    for (struct arx_rma_stream **link = &target->streams; *link != NULL;) {
        struct arx_rma_stream *stream = *link;

        has_writes |= stream->has_writes;
        if (stream->has_writes || stream->in_flight.head || stream->probe != MPI_REQUEST_NULL) {
            link = &stream->next;
        } else {
            *link = stream->next;
            ARX_FREE_LIST_PUT(rma->free_streams, stream);
        }
    }
    if (!has_writes) {
        memset(target->oldest_write, 0, sizeof target->oldest_write);
        atomic_store_explicit(&rma->settled[target->proc], 0, memory_order_release);
    }
    if (target->streams == NULL && target->queue.head == NULL)
        arx_channel_remove_target(&rma->channel, &target->dirty);
}
