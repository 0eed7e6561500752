/* This file carries out vector transfers by RMA. It sorts the segments by target address, and sends
 * them as a few operations with indexed datatypes. */
#include "channel/rma/internal.h"

#include "base/settings.h"

/* If two segments of a get are at most this many bytes apart, the get also fetches the gap between
 * them. That costs less than one more block in the datatype. */
#define MAX_FETCHED_GAP_BYTES 64

/* The maximum number of blocks in a datatype, in a window whose MPI component defers operations, as
 * Open MPI 4's pt2pt does. If a datatype's description does not fit in pt2pt's 8 KiB buffer, pt2pt
 * sends the description in a separate message, and two ranks that send such messages at the same
 * time can deadlock. */
#define MAX_BLOCKS_IN_DEFERRING_WINDOW 512

/* A vector with at most this many segments is sent as one operation for each segment. That is
 * quicker than committing a datatype, and MPICH 4.0 on UCX may leak 64 bytes at each commit. */
#define MAX_SEGMENTS_SENT_SINGLY 4

/* Turns the leading entries of the sorted `segments` into the blocks of the operation's datatype,
 * until the operation is full. Returns the number of segments used. Adjacent segments are merged
 * into one block. The offset of each used segment is replaced by its position in the packed data;
 * segments with the same target address get the same position. */
static size_t form_blocks(struct arx_rma_op *op, struct arx_segment *segments, size_t available,
                          size_t bytes, size_t max_blocks)
{
    const size_t gap = op->op == ARX_GET ? MAX_FETCHED_GAP_BYTES : 0;
    struct arx_blocks *blocks = &op->blocks;
    size_t packed = 0;
    size_t end = 0;
    size_t i;

    op->offset = segments[0].offset;
    for (i = 0; i < available; i++) {
        const size_t start = segments[i].offset - op->offset;
        const bool extends_block = i > 0 && start <= end + gap;
        const size_t added_bytes = extends_block ? start + bytes - end : bytes;

        if (packed + added_bytes > ARX_MAX_STAGING_BUFFER_BYTES ||
            (!extends_block && (size_t)blocks->count == max_blocks))
            break;
        if (!extends_block) {
            blocks->displacements[blocks->count] = (MPI_Aint)start;
            blocks->lengths[blocks->count++] = 0;
        }
        blocks->lengths[blocks->count - 1] += (int)added_bytes;
        packed += added_bytes;
        segments[i].offset = packed - bytes;
        end = start + bytes;
    }
    if (blocks->count == 1)
        blocks->count = 0;
    op->reach = arx_byte_range_of_row(end);
    arx_shape_set_row(&op->shape, packed);
    return i;
}

/* Copies the segments' data into the buffer `packed`, and scales it for an accumulate. If several
 * puts have the same target address, the last in the program's order wins, because the sort was
 * stable. Several accumulates to the same address are summed here; only integer accumulates reach
 * this function with equal addresses, so the sum does not depend on the order. */
static void pack_segments(const struct arx_transfer *transfer, const struct arx_segment *segments,
                          size_t count, char *packed)
{
    const size_t bytes = transfer->list->bytes;

    for (size_t i = 0; i < count; i++)
        if (transfer->op == ARX_PUT)
            arx_copy_row(packed + segments[i].offset, segments[i].local, bytes);
        else if (i > 0 && segments[i].offset == segments[i - 1].offset)
            arx_add_row(packed + segments[i].offset, segments[i].local, bytes, transfer->scale);
        else
            arx_scale_row(packed + segments[i].offset, segments[i].local, bytes, transfer->scale);
}

static size_t max_datatype_blocks(const struct arx_window *window)
{
    return arx_min((size_t)arx_quirks.max_blocks,
                   window->defers_operations ? MAX_BLOCKS_IN_DEFERRING_WINDOW : ARX_MAX_SEGMENTS);
}

/* Submits one operation that covers as many of the leading `segments` as fit, and returns the
 * number of segments that it covers. */
static size_t submit_blocks(struct arx_rma_submission *submission, struct arx_segment *segments,
                            size_t available)
{
    const struct arx_transfer *transfer = submission->transfer;
    struct arx_staging *staging = &submission->rma->staging;
    const size_t bytes = transfer->list->bytes;
    const size_t max_blocks = arx_min(available, max_datatype_blocks(transfer->region->window));
    struct arx_rma_op *op = arx_rma_begin_op(
        submission->rma, transfer, arx_min(available * bytes, ARX_MAX_STAGING_BUFFER_BYTES));

    op->indices = arx_staging_acquire(staging, max_blocks * (sizeof(MPI_Aint) + sizeof(int)));
    op->blocks.displacements = op->indices;
    op->blocks.lengths = (int *)&op->blocks.displacements[max_blocks];
    const size_t count = form_blocks(op, segments, available, bytes, max_blocks);

    op->origin = op->staged = arx_staging_acquire(staging, op->shape.bytes);
    if (transfer->op == ARX_GET) {
        op->unpacking =
            arx_staging_acquire(staging, sizeof *op->unpacking + count * sizeof *segments);
        op->unpacking->shape.bytes = bytes;
        op->unpacking->count = count;
        memcpy(op->unpacking->segments, segments, count * sizeof *segments);
    } else {
        pack_segments(transfer, segments, count, op->staged);
    }
    arx_rma_submit(submission, op);
    return count;
}

static void submit_sorted_segments(struct arx_rma_submission *submission,
                                   struct arx_segment *sorted, size_t count)
{
    for (size_t done = 0; done < count;)
        done += submit_blocks(submission, sorted + done, count - done);
}

/* Submits a floating-point accumulate in which some segments have the same target address. Those
 * segments must be added at the target one after the other, or the sum would round differently from
 * the same call within a node. So the segments are sent in layers: layer k holds the k-th segment
 * for each address, and a flush separates the layers. */
static void submit_in_layers(struct arx_rma_submission *submission, struct arx_segment *sorted,
                             struct arx_segment *layer, size_t count)
{
    while (count > 0) {
        size_t layer_count = 0;
        size_t remaining = 0;

        for (size_t i = 0; i < count; i++)
            if (layer_count > 0 && sorted[i].offset == layer[layer_count - 1].offset)
                sorted[remaining++] = sorted[i];
            else
                layer[layer_count++] = sorted[i];
        submit_sorted_segments(submission, layer, layer_count);
        submission->next_follows_flush = arx_transfer_needs_order(submission->transfer);
        count = remaining;
    }
}

static void submit_one_by_one(struct arx_rma_submission *submission, bool in_order)
{
    const struct arx_segment_list *list = submission->transfer->list;
    struct arx_shape row;

    arx_shape_set_row(&row, list->bytes);
    for (size_t i = 0; i < list->count; i++) {
        arx_rma_submit_shape(submission,
                             arx_region_offset(submission->transfer->region, list->remote[i]),
                             list->local[i], &row);
        submission->next_follows_flush = in_order;
    }
}

/* Returns the segments of `list`, sorted by their addresses in `addresses`. Each segment's offset
 * is its address minus `base`. `buffer` must have room for 2 * ARX_MAX_SEGMENTS segments, and the
 * result lies in one of its two halves. */
static struct arx_segment *sort_by_address(struct arx_segment *buffer, void *const *addresses,
                                           uintptr_t base, const struct arx_segment_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        buffer[i] = (struct arx_segment){(uintptr_t)addresses[i] - base, list->local[i]};
    return arx_segments_sort(buffer, buffer + ARX_MAX_SEGMENTS, list->count);
}

void arx_rma_submit_segments(struct arx_rma_submission *submission)
{
    const struct arx_transfer *transfer = submission->transfer;
    const struct arx_segment_list *list = transfer->list;
    struct arx_rma *rma = submission->rma;
    enum arx_overlap overlap = ARX_DISJOINT;

    if (rma->sort_buffer == NULL)
        rma->sort_buffer = arx_new(2 * ARX_MAX_SEGMENTS, sizeof *rma->sort_buffer);
    struct arx_segment *buffer = rma->sort_buffer;
    if (transfer->op == ARX_GET)
        overlap = arx_segments_overlap(sort_by_address(buffer, list->local, 0, list), list->count,
                                       list->bytes);
    struct arx_segment *sorted =
        sort_by_address(buffer, list->remote, transfer->region->base, list);
    if (transfer->op != ARX_GET)
        overlap = arx_segments_overlap(sorted, list->count, list->bytes);

    /* Send the segments one by one if they overlap in a way that sorting could reorder. Sorting
     * keeps the program's order only between writes to exactly the same address. Also send the
     * segments one by one if they are very long or very few, or if datatypes must not be used. */
    if (overlap > (transfer->op == ARX_GET ? ARX_DISJOINT : ARX_DUPLICATES) ||
        list->bytes > ARX_MAX_STAGING_BUFFER_BYTES ||
        (list->count <= MAX_SEGMENTS_SENT_SINGLY && overlap == ARX_DISJOINT &&
         rma->vector_method == ARX_METHOD_AUTO) ||
        !arx_rma_may_use_datatypes(transfer, rma->vector_method, list->bytes))
        submit_one_by_one(submission,
                          overlap != ARX_DISJOINT && arx_transfer_needs_order(transfer));
    else if (overlap == ARX_DUPLICATES && transfer->op == ARX_ACC &&
             !arx_type_is_integer(transfer->scale.type))
        submit_in_layers(submission, sorted, sorted == buffer ? buffer + ARX_MAX_SEGMENTS : buffer,
                         list->count);
    else
        submit_sorted_segments(submission, sorted, list->count);
}
