/* Contiguous and strided transfers by RMA: cut into pieces that MPI can describe. */
#include "channel/rma/internal.h"

#include "base/settings.h"
#include "procs/group.h"
#include "procs/quirks.h"

/* MPI's counts are ints, so a longer transfer is cut into pieces. */
#define LARGEST_OPERATION (1024 * ARX_MIB)

/* Copying a write of this size is cheaper than waiting until MPI has finished with the caller's
 * buffer. */
#define SMALL_WRITE (16 * ARX_KIB)

/* The target may keep a copy of each accumulate until it has added it, so a long accumulate is
 * flushed after this many bytes. */
#define MAX_UNFLUSHED_ACCUMULATES (16 * ARX_MIB)

bool arx_rma_may_use_datatypes(const struct arx_transfer *transfer, long long method,
                               size_t row_bytes)
{
    if (method != ARX_METHOD_AUTO)
        return method == ARX_METHOD_DIRECT;
    return row_bytes < arx_quirks.long_row &&
           (transfer->op != ARX_ACC || arx_quirks.typed_accumulates);
}

static bool needs_staging(const struct arx_rma *rma, const struct arx_transfer *transfer,
                          const struct arx_shape *shape)
{
    /* In a window that defers operations, MPI leaks the origin's datatype at each get. A staged get
     * needs no such datatype. */
    if (transfer->op == ARX_GET)
        return transfer->region->window->defers_operations && !arx_shape_is_dense(shape, ARX_DST);
    if (transfer->is_by_value || !arx_shape_is_dense(shape, ARX_SRC) ||
        (shape->bytes <= SMALL_WRITE && arx_quirks.sends_at_once && !rma->is_beside_servers))
        return true;
    /* MPI_Accumulate cannot multiply by a factor, so scaled data is staged. So is an accumulate to
     * the caller itself, whose source may overlap its destination. */
    return transfer->op == ARX_ACC &&
           (!arx_scale_is_one(transfer->scale) || transfer->region->proc == arx_world.rank);
}

static size_t largest_piece(const struct arx_rma_submission *submission,
                            const struct arx_shape *shape, bool is_staged)
{
    const size_t limit = is_staged ? ARX_STAGING_PIECE : LARGEST_OPERATION;
    const enum arx_op op = submission->transfer->op;
    const bool is_message = op == ARX_ACC || !arx_shape_is_dense(shape, arx_op_remote_side(op));

    return is_message ? arx_min(limit, arx_quirks.message_piece) : limit;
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
    op->reach = arx_shape_reach(piece, arx_op_remote_side(transfer->op));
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
    submission->unflushed_accumulates += transfer->op == ARX_ACC ? piece->bytes : 0;
    if (submission->unflushed_accumulates > MAX_UNFLUSHED_ACCUMULATES) {
        submission->next_follows_flush = true;
        submission->unflushed_accumulates = piece->bytes;
    }
    arx_rma_submit(submission, op);
}

/* Both sides must be such that a datatype can describe them: one row, or a regular shape. */
static void submit_in_pieces(struct arx_rma_submission *submission, size_t offset, char *local,
                             const struct arx_shape *shape)
{
    const enum arx_op op = submission->transfer->op;
    const bool is_staged = needs_staging(submission->rma, submission->transfer, shape);
    const size_t limit = largest_piece(submission, shape, is_staged);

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
    /* The source of a write gets packed, so it may have any strides. */
    const bool describable = arx_shape_is_regular(shape, ARX_DST) &&
                             (transfer->op != ARX_GET || arx_shape_is_regular(shape, ARX_SRC));

    if (shape->levels == 0 ||
        (describable &&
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
