/* This file cuts contiguous and strided transfers into pieces that one MPI operation can carry, and
 * submits each piece. */
#include "channel/rma/internal.h"

#include "base/settings.h"
#include "procs/group.h"
#include "procs/quirks.h"

/* The maximum number of bytes in one MPI operation. A limit is needed because MPI's counts are
 * ints. */
#define MAX_OPERATION_BYTES (1024 * ARX_MIB)

/* A write of up to this many bytes may be copied to a staging buffer, because copying it is cheaper
 * than waiting until MPI has finished with the caller's buffer. */
#define SMALL_WRITE_BYTES (16 * ARX_KIB)

/* A long accumulate is flushed each time it has sent this many bytes, because the target's MPI may
 * keep a copy of all the data that it has not added yet. */
#define MAX_UNFLUSHED_ACCUMULATE_BYTES (16 * ARX_MIB)

bool arx_rma_may_use_datatypes(const struct arx_transfer *transfer, long long method,
                               size_t row_bytes)
{
    if (method != ARX_METHOD_AUTO)
        return method == ARX_METHOD_DIRECT;
    return row_bytes < arx_quirks.row_by_row_min_bytes &&
           (transfer->op != ARX_ACC || arx_quirks.derived_type_accumulates_work);
}

static bool needs_staging(const struct arx_rma *rma, const struct arx_transfer *transfer,
                          const struct arx_shape *shape)
{
    /* A get needs a staging buffer only if its destination is strided and the window's MPI
     * component defers operations. That component leaks the origin's derived datatype at each get,
     * and a get into a contiguous staging buffer needs no such datatype. */
    if (transfer->op == ARX_GET)
        return transfer->region->window->defers_operations && !arx_shape_is_dense(shape, ARX_DST);
    if (transfer->is_by_value || !arx_shape_is_dense(shape, ARX_SRC) ||
        (shape->bytes <= SMALL_WRITE_BYTES && arx_quirks.sends_at_once && !rma->has_servers))
        return true;
    /* An accumulate needs a staging buffer if its scale factor is not 1, because MPI_Accumulate
     * cannot multiply. It also needs a buffer if the caller is its own target, because the source
     * may then overlap the destination. */
    return transfer->op == ARX_ACC &&
           (!arx_scale_is_one(transfer->scale) || transfer->region->proc == arx_world.rank);
}

static size_t max_piece_bytes(const struct arx_rma_submission *submission,
                              const struct arx_shape *shape, bool is_staged)
{
    const size_t limit = is_staged ? ARX_MAX_STAGING_BUFFER_BYTES : MAX_OPERATION_BYTES;
    const enum arx_op op = submission->transfer->op;
    const bool is_message_based =
        op == ARX_ACC || !arx_shape_is_dense(shape, arx_op_remote_side(op));

    return is_message_based ? arx_min(limit, arx_quirks.max_piece_bytes) : limit;
}

static struct arx_unpacking *new_unpacking(struct arx_staging *staging,
                                           const struct arx_shape *piece, char *local)
{
    struct arx_unpacking *unpacking = arx_staging_acquire(staging, sizeof *unpacking);

    unpacking->local = local;
    unpacking->shape = *piece;
    unpacking->count = 0;
    arx_shape_pack_side(&unpacking->shape, ARX_SRC);
    return unpacking;
}

static void submit_piece(struct arx_rma_submission *submission, size_t offset, char *local,
                         const struct arx_shape *piece, bool is_staged)
{
    const struct arx_transfer *transfer = submission->transfer;
    struct arx_staging *staging = &submission->rma->staging;
    struct arx_rma_op *op =
        arx_rma_begin_op(submission->rma, transfer, is_staged ? piece->bytes : 0);

    op->offset = offset;
    op->reach = arx_shape_byte_range(piece, arx_op_remote_side(transfer->op));
    op->shape = *piece;
    op->staged = is_staged ? arx_staging_acquire(staging, piece->bytes) : NULL;
    op->origin = is_staged ? op->staged : local;
    if (is_staged && transfer->op == ARX_GET)
        op->unpacking = new_unpacking(staging, piece, local);
    else if (is_staged)
        arx_pack_shape(transfer->op == ARX_ACC ? arx_kernels->scale[transfer->scale.type]
                                               : arx_kernels->copy,
                       transfer->scale.factor, piece, op->staged, local);
    if (is_staged && arx_shape_is_dense(piece, arx_op_remote_side(transfer->op)))
        arx_shape_set_row(&op->shape, piece->bytes);
    submission->unflushed_accumulate_bytes += transfer->op == ARX_ACC ? piece->bytes : 0;
    if (submission->unflushed_accumulate_bytes > MAX_UNFLUSHED_ACCUMULATE_BYTES) {
        submission->next_follows_flush = true;
        submission->unflushed_accumulate_bytes = piece->bytes;
    }
    arx_rma_submit(submission, op);
}

/* Submits a shape as one operation, or as several if it is too long. A datatype must be able to
 * describe each side of the shape: the side is either a single row, or has positive strides and no
 * overlapping rows. Only the source of a write is exempt, because it gets packed. */
static void submit_in_pieces(struct arx_rma_submission *submission, size_t offset, char *local,
                             const struct arx_shape *shape)
{
    const enum arx_op op = submission->transfer->op;
    const bool is_staged = needs_staging(submission->rma, submission->transfer, shape);
    const size_t limit = max_piece_bytes(submission, shape, is_staged);

    if (shape->bytes <= limit) {
        submit_piece(submission, offset, local, shape, is_staged);
        return;
    }
    struct arx_walk walk = arx_walk_start_bounded(shape, limit);
    do {
        struct arx_shape piece;

        arx_walk_piece(&walk, &piece);
        submit_piece(submission, offset + (size_t)walk.offset[arx_op_remote_side(op)],
                     local + walk.offset[arx_op_local_side(op)], &piece, is_staged);
    } while (arx_walk_next(&walk));
}

void arx_rma_submit_shape(struct arx_rma_submission *submission, size_t offset, char *local,
                          const struct arx_shape *shape)
{
    const struct arx_transfer *transfer = submission->transfer;
    /* A datatype can describe a side whose strides are positive and whose rows do not overlap. The
     * source of a write need not be checked, because it is packed into a staging buffer. */
    const bool fits_datatypes = arx_shape_is_regular(shape, ARX_DST) &&
                                (transfer->op != ARX_GET || arx_shape_is_regular(shape, ARX_SRC));

    if (shape->levels == 0 ||
        (fits_datatypes &&
         arx_rma_may_use_datatypes(transfer, submission->rma->strided_method, shape->count[0]))) {
        submit_in_pieces(submission, offset, local, shape);
        return;
    }
    const bool orders_rows =
        arx_shape_may_overlap(shape, ARX_DST) && arx_transfer_needs_order(transfer);
    struct arx_walk walk = arx_walk_start(shape, 1, 1);
    struct arx_shape row;

    arx_shape_set_row(&row, shape->count[0]);
    do {
        submit_in_pieces(submission, offset + (size_t)walk.offset[arx_op_remote_side(transfer->op)],
                         local + walk.offset[arx_op_local_side(transfer->op)], &row);
        submission->next_follows_flush = orders_rows;
    } while (arx_walk_next(&walk));
}
