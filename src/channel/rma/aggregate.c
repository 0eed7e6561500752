/* Aggregate handles in pure RMA. Small transfers of one kind and length in one region are collected
 * in a batch, which leaves as one vector transfer, and so as a few MPI operations. */
#include "channel/rma/internal.h"

#define MAX_SEGMENTS 2048

/* A longer transfer is not batched, because an operation of its own adds little to the cost of
 * moving its bytes. */
#define LARGEST_SEGMENT (2 * ARX_KIB)

struct arx_batch {
    enum arx_op op;
    struct arx_saved_scale scale;
    struct arx_region region;
    bool has_values;
    size_t bytes, count;
    void *remote[MAX_SEGMENTS];
    void *local[MAX_SEGMENTS];
    long values[MAX_SEGMENTS]; /* the data of puts by value */
};

/* Sends a batch under a new call id. The channel's records for a target must be in order of call
 * id, and later calls may have been recorded while the batch was open. */
static void send_batch(struct arx_rma *rma, int position)
{
    struct arx_batch *batch = rma->batches[position];
    const struct arx_segment_list list = {batch->remote, batch->local, batch->count, batch->bytes};
    const struct arx_transfer transfer = {.op = batch->op,
                                          .scale = arx_scale_restore(&batch->scale),
                                          .region = &batch->region,
                                          .reach = arx_reach_of_row(batch->region.size),
                                          .list = &list,
                                          .call_id = ++*rma->last_call_id,
                                          .is_by_value = batch->has_values,
                                          .is_unordered = true};

    rma->last_batch[batch->region.proc % ARX_RANK_BITS] = transfer.call_id;
    arx_rma_start(rma, &transfer);
    for (rma->batch_count--; position < rma->batch_count; position++)
        rma->batches[position] = rma->batches[position + 1];
    rma->batches[position] = batch;
}

void arx_rma_send_batches(struct arx_rma *rma, struct arx_ranks ranks)
{
    for (int position = rma->batch_count - 1; position >= 0; position--)
        if (arx_ranks_include(ranks, rma->batches[position]->region.proc))
            send_batch(rma, position);
}

arx_call_id arx_rma_last_batch(const struct arx_rma *rma, struct arx_ranks ranks)
{
    arx_call_id last = 0;

    for (int bit = 0; bit < ARX_RANK_BITS; bit++)
        if (ranks.mask >> bit & 1)
            last = arx_max(last, rma->last_batch[bit]);
    return last;
}

static bool can_join(const struct arx_batch *batch, const struct arx_transfer *transfer)
{
    return batch->region.proc == transfer->region->proc && batch->op == transfer->op &&
           batch->region.allocation == transfer->region->allocation &&
           batch->region.base == transfer->region->base && batch->bytes == transfer->shape->bytes &&
           (transfer->op != ARX_ACC || (batch->scale.type == transfer->scale.type &&
                                        memcmp(batch->scale.factor, transfer->scale.factor,
                                               arx_type_size(transfer->scale.type)) == 0));
}

/* Returns the position of the new batch. If all are open, the oldest leaves first. */
static int open_batch(struct arx_rma *rma, const struct arx_transfer *transfer)
{
    if (rma->batch_count == ARX_COUNT_OF(rma->batches))
        send_batch(rma, 0);
    if (rma->batches[rma->batch_count] == NULL)
        rma->batches[rma->batch_count] = arx_new(1, sizeof(struct arx_batch));
    struct arx_batch *batch = rma->batches[rma->batch_count];

    batch->op = transfer->op;
    batch->scale = arx_scale_save(transfer->scale);
    batch->region = *transfer->region;
    batch->has_values = false;
    batch->bytes = transfer->shape->bytes;
    batch->count = 0;
    return rma->batch_count++;
}

bool arx_rma_aggregate(struct arx_rma *rma, const struct arx_transfer *transfer)
{
    const struct arx_shape *shape = transfer->shape;
    int position = rma->batch_count - 1;

    if (shape == NULL || shape->levels > 0 || shape->bytes > LARGEST_SEGMENT)
        return false;
    while (position >= 0 && !can_join(rma->batches[position], transfer))
        position--;
    if (position < 0)
        position = open_batch(rma, transfer);
    struct arx_batch *batch = rma->batches[position];
    const size_t i = batch->count++;

    batch->remote[i] = (void *)(batch->region.base + transfer->offset);
    batch->local[i] = transfer->is_by_value
                          ? memcpy(&batch->values[i], transfer->local, batch->bytes)
                          : transfer->local;
    batch->has_values |= transfer->is_by_value;
    if (batch->count == MAX_SEGMENTS)
        send_batch(rma, position);
    return true;
}
