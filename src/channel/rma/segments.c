/* Vector transfers by RMA: sorted, and sent as a few indexed operations. */
#include "channel/rma/internal.h"

#include "procs/quirks.h"

/* Fetching a gap of this size costs less than describing one more block. */
#define GAP_WORTH_FETCHING 64

/* Takes sorted segments until the blocks or the bytes run out, and returns how many. Neighbours
 * join into one block. Each segment's offset becomes its position in the packed data, which
 * duplicates share. */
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

/* The sort was stable, so of duplicate puts the last is copied last. Duplicate accumulates that
 * come here are of integers, and are summed. */
static void pack(const struct arx_move *move, const struct arx_segment *segments, size_t count,
                 char *packed)
{
    const size_t bytes = move->list->bytes;

    for (size_t i = 0; i < count; i++)
        if (move->op == ARX_PUT)
            arx_copy_row(packed + segments[i].offset, segments[i].local, bytes);
        else if (i > 0 && segments[i].offset == segments[i - 1].offset)
            arx_add_row(packed + segments[i].offset, segments[i].local, bytes, move->scale);
        else
            arx_scale_row(packed + segments[i].offset, segments[i].local, bytes, move->scale);
}

/* Makes one operation of the leading segments; returns how many it took. */
static size_t move_batch(struct arx_rma_transfer *transfer, struct arx_segment *segments,
                         size_t available)
{
    const struct arx_move *move = transfer->move;
    struct arx_staging *staging = &transfer->rma->channel.staging;
    const size_t bytes = move->list->bytes;
    const size_t max_blocks = arx_min(available, (size_t)arx_quirks.max_blocks);
    struct arx_rma_op *op =
        arx_rma_begin_op(transfer->rma, move, arx_min(available * bytes, ARX_STAGING_PIECE));

    op->indices = arx_staging_acquire(staging, max_blocks * (sizeof(MPI_Aint) + sizeof(int)));
    op->blocks.displacements = op->indices;
    op->blocks.lengths = (int *)&op->blocks.displacements[max_blocks];
    const size_t count = form_blocks(op, segments, available, bytes, max_blocks);

    op->origin = op->staged = arx_staging_acquire(staging, op->shape.bytes);
    if (move->op == ARX_GET) {
        op->unpacking = arx_unpacking_of_segments(staging, count, bytes);
        memcpy(op->unpacking->segments, segments, count * sizeof *segments);
    } else {
        pack(move, segments, count, op->staged);
    }
    arx_rma_submit(transfer, op);
    return count;
}

static void move_sorted(struct arx_rma_transfer *transfer, struct arx_segment *sorted, size_t count)
{
    for (size_t done = 0; done < count;)
        done += move_batch(transfer, sorted + done, count - done);
}

/* Floating-point duplicates must reach the target one by one, or they would round otherwise than
 * within a node. So the k-th of each address goes in the k-th layer, with a flush between layers.
 */
static void move_in_layers(struct arx_rma_transfer *transfer, struct arx_segment *sorted,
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
        move_sorted(transfer, layer, taken);
        transfer->next_follows_flush = arx_move_needs_order(transfer->move);
        count = left;
    }
}

static void move_one_by_one(struct arx_rma_transfer *transfer, bool in_order)
{
    const struct arx_segment_list *list = transfer->move->list;
    struct arx_shape row;

    arx_shape_set_row(&row, list->bytes);
    for (size_t i = 0; i < list->count; i++) {
        arx_rma_move_shape(transfer, arx_region_offset(transfer->move->region, list->remote[i]),
                           list->local[i], &row);
        transfer->next_follows_flush = in_order;
    }
}

/* The result lies in one half of the buffer. */
static struct arx_segment *sort_by_address(struct arx_segment *buffer, void *const *keys,
                                           uintptr_t base, const struct arx_segment_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        buffer[i] = (struct arx_segment){(uintptr_t)keys[i] - base, list->local[i]};
    return arx_segments_sort(buffer, buffer + ARX_MAX_SEGMENTS, list->count);
}

void arx_rma_move_segments(struct arx_rma_transfer *transfer)
{
    const struct arx_move *move = transfer->move;
    const struct arx_segment_list *list = move->list;
    struct arx_rma *rma = transfer->rma;
    enum arx_overlap overlap = ARX_DISJOINT;

    if (rma->sort_buffer == NULL)
        rma->sort_buffer = arx_new(2 * ARX_MAX_SEGMENTS, sizeof *rma->sort_buffer);
    struct arx_segment *buffer = rma->sort_buffer;
    if (move->op == ARX_GET)
        overlap = arx_segments_overlap(sort_by_address(buffer, list->local, 0, list), list->count,
                                       list->bytes);
    struct arx_segment *sorted = sort_by_address(buffer, list->remote, move->region->base, list);
    if (move->op != ARX_GET)
        overlap = arx_segments_overlap(sorted, list->count, list->bytes);

    /* Sorting loses the caller's order, except between writes to the same address. */
    if (overlap > (move->op == ARX_GET ? ARX_DISJOINT : ARX_DUPLICATES) ||
        list->bytes > ARX_STAGING_PIECE ||
        !arx_rma_may_use_datatypes(move, rma->vector_method, list->bytes))
        move_one_by_one(transfer, overlap != ARX_DISJOINT && arx_move_needs_order(move));
    else if (overlap == ARX_DUPLICATES && move->op == ARX_ACC &&
             !arx_type_is_integer(move->scale.type))
        move_in_layers(transfer, sorted, sorted == buffer ? buffer + ARX_MAX_SEGMENTS : buffer,
                       list->count);
    else
        move_sorted(transfer, sorted, list->count);
}
