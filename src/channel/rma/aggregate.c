/* This file implements aggregate handles in a job without servers. Small transfers of the same kind
 * and length to the same target region are collected in a batch. The batch is sent as one vector
 * transfer, which takes only a few MPI operations. */
#include "channel/rma/internal.h"

#define MAX_BATCH_SEGMENTS 2048

/* Only transfers of up to this many bytes are batched. For a longer transfer, a separate MPI
 * operation adds little to the cost of moving the data. */
#define MAX_BATCHED_BYTES (2 * ARX_KIB)

/* Small transfers that wait to be sent together, as `count` segments of `bytes` bytes each. */
struct arx_batch {
    enum arx_op op;
    struct arx_saved_scale scale;
    struct arx_region region;
    bool has_values; /* some segment's data lies in `values` */
    size_t bytes, count;
    void *remote[MAX_BATCH_SEGMENTS];
    void *local[MAX_BATCH_SEGMENTS];
    /* Copies of the data of puts by value, whose source is valid only during the call. */
    long values[MAX_BATCH_SEGMENTS];
};

/* Sends the batch at `position`, and keeps its memory for reuse. The batch gets a new call id,
 * because the channel's records for a target must be in order of call id, and later calls may have
 * been recorded while the batch was being filled. */
static void send_batch(struct arx_rma *rma, int position)
{
    struct arx_batch *batch = rma->batches[position];
    const struct arx_segment_list list = {batch->remote, batch->local, batch->count, batch->bytes};
    const struct arx_transfer transfer = {.op = batch->op,
                                          .scale = arx_scale_restore(&batch->scale),
                                          .region = &batch->region,
                                          .reach = arx_byte_range_of_row(batch->region.size),
                                          .list = &list,
                                          .call_id = ++*rma->last_call_id,
                                          .is_by_value = batch->has_values,
                                          .is_unordered = true};

    rma->last_batch_call_ids[batch->region.proc % ARX_RANK_MASK_BITS] = transfer.call_id;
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

arx_call_id arx_rma_last_batch_call_id(const struct arx_rma *rma, struct arx_ranks ranks)
{
    arx_call_id last = 0;

    for (int bit = 0; bit < ARX_RANK_MASK_BITS; bit++)
        if (ranks.mask >> bit & 1)
            last = arx_max(last, rma->last_batch_call_ids[bit]);
    return last;
}

static bool can_join_batch(const struct arx_batch *batch, const struct arx_transfer *transfer)
{
    return batch->region.proc == transfer->region->proc && batch->op == transfer->op &&
           batch->region.allocation == transfer->region->allocation &&
           batch->region.base == transfer->region->base && batch->bytes == transfer->shape->bytes &&
           (transfer->op != ARX_ACC || (batch->scale.type == transfer->scale.type &&
                                        memcmp(batch->scale.factor, transfer->scale.factor,
                                               arx_type_size(transfer->scale.type)) == 0));
}

/* Starts an empty batch for transfers like `transfer`, and returns its index in `rma->batches`. If
 * every batch is in use, the oldest is sent first. */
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

    if (shape == NULL || shape->levels > 0 || shape->bytes > MAX_BATCHED_BYTES)
        return false;
    while (position >= 0 && !can_join_batch(rma->batches[position], transfer))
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
    if (batch->count == MAX_BATCH_SEGMENTS)
        send_batch(rma, position);
    return true;
}
