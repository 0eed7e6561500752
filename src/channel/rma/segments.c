/* Vector transfers by RMA: sorted, and sent as a few indexed operations. */
#include "channel/rma/internal.h"

#include "base/settings.h"

/* A get also fetches a gap of up to this size, which costs less than describing one more block. */
#define GAP_WORTH_FETCHING 64

/* Open MPI 4's pt2pt sends a datatype that does not fit its 8 KiB buffer in a message of its own,
 * and two ranks that do so at the same time can deadlock. */
#define MOST_BLOCKS_IF_DEFERRING 512

/* Up to this many segments go as separate operations. That is quicker than committing a datatype
 * for them, and MPICH 4.0 on UCX may leak 64 bytes at each commit. */
#define FEW_SEGMENTS 4

/* Turns sorted segments into the blocks of a datatype, until the operation is full, and returns how
 * many it took. Adjacent segments join into one block. Each segment's offset is replaced by its
 * position in the packed data, which is the same for segments with the same address. */
static size_t form_blocks(struct arx_rma_op *op, struct arx_segment *segments, size_t available,
                          size_t bytes, size_t max_blocks)
{
    const size_t gap = op->op == ARX_GET ? GAP_WORTH_FETCHING : 0;
    struct arx_blocks *blocks = &op->blocks;
    size_t packed = 0;
    size_t end = 0;
    size_t i;

    op->offset = segments[0].offset;
    for (i = 0; i < available; i++) {
        const size_t start = segments[i].offset - op->offset;
        const bool joins = i > 0 && start <= end + gap;
        const size_t growth = joins ? start + bytes - end : bytes;

        if (packed + growth > ARX_STAGING_PIECE || (!joins && (size_t)blocks->count == max_blocks))
            break;
        if (!joins) {
            blocks->displacements[blocks->count] = (MPI_Aint)start;
            blocks->lengths[blocks->count++] = 0;
        }
        blocks->lengths[blocks->count - 1] += (int)growth;
        packed += growth;
        segments[i].offset = packed - bytes;
        end = start + bytes;
    }
    if (blocks->count == 1)
        blocks->count = 0;
    op->reach = arx_reach_of_row(end);
    arx_shape_set_row(&op->shape, packed);
    return i;
}

/* The sort was stable, so of several puts to one address the caller's last is copied last. Several
 * accumulates to one address come here only if they are of integers, and are summed in advance. */
static void pack(const struct arx_transfer *transfer, const struct arx_segment *segments,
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

static size_t most_blocks(const struct arx_window *window)
{
    return arx_min((size_t)arx_quirks.max_blocks,
                   window->defers_operations ? MOST_BLOCKS_IF_DEFERRING : ARX_MAX_SEGMENTS);
}

/* Makes one operation of the leading segments, and returns how many it took. */
static size_t submit_blocks(struct arx_rma_submission *submission, struct arx_segment *segments,
                            size_t available)
{
    const struct arx_transfer *transfer = submission->transfer;
    struct arx_staging *staging = &submission->rma->staging;
    const size_t bytes = transfer->list->bytes;
    const size_t max_blocks = arx_min(available, most_blocks(transfer->region->window));
    struct arx_rma_op *op =
        arx_rma_begin_op(submission->rma, transfer, arx_min(available * bytes, ARX_STAGING_PIECE));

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
        pack(transfer, segments, count, op->staged);
    }
    arx_rma_submit(submission, op);
    return count;
}

static void submit_sorted(struct arx_rma_submission *submission, struct arx_segment *sorted,
                          size_t count)
{
    for (size_t done = 0; done < count;)
        done += submit_blocks(submission, sorted + done, count - done);
}

/* Floating-point accumulates to one address must be added at the target one after the other, or the
 * sum would round differently from one made within a node. So the k-th segment for each address
 * goes in the k-th layer, and a flush separates the layers. */
static void submit_in_layers(struct arx_rma_submission *submission, struct arx_segment *sorted,
                             struct arx_segment *layer, size_t count)
{
    while (count > 0) {
        size_t taken = 0;
        size_t left = 0;

        for (size_t i = 0; i < count; i++)
            if (taken > 0 && sorted[i].offset == layer[taken - 1].offset)
                sorted[left++] = sorted[i];
            else
                layer[taken++] = sorted[i];
        submit_sorted(submission, layer, taken);
        submission->next_follows_flush = arx_transfer_needs_order(submission->transfer);
        count = left;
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

/* The buffer has room for two lists, and the result lies in one half of it or the other. */
static struct arx_segment *sort_by_address(struct arx_segment *buffer, void *const *keys,
                                           uintptr_t base, const struct arx_segment_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        buffer[i] = (struct arx_segment){(uintptr_t)keys[i] - base, list->local[i]};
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

    /* Sorting keeps the caller's order only between writes to the very same address, so segments
     * that overlap in any other way go one by one. */
    if (overlap > (transfer->op == ARX_GET ? ARX_DISJOINT : ARX_DUPLICATES) ||
        list->bytes > ARX_STAGING_PIECE ||
        (list->count <= FEW_SEGMENTS && overlap == ARX_DISJOINT &&
         rma->vector_method == ARX_METHOD_AUTO) ||
        !arx_rma_may_use_datatypes(transfer, rma->vector_method, list->bytes))
        submit_one_by_one(submission,
                          overlap != ARX_DISJOINT && arx_transfer_needs_order(transfer));
    else if (overlap == ARX_DUPLICATES && transfer->op == ARX_ACC &&
             !arx_type_is_integer(transfer->scale.type))
        submit_in_layers(submission, sorted, sorted == buffer ? buffer + ARX_MAX_SEGMENTS : buffer,
                         list->count);
    else
        submit_sorted(submission, sorted, list->count);
}
