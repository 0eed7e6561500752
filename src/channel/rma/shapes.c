/* Contiguous and strided transfers by RMA: cut into pieces that MPI can describe. */
#include "channel/rma/internal.h"

#include "base/settings.h"
#include "procs/group.h"
#include "procs/quirks.h"

/* MPI counts in ints. */
#define LARGEST_OPERATION (1024 * ARX_MIB)

/* Copying this little is cheaper than waiting until MPI has done with the caller's buffer. */
#define SMALL_WRITE (16 * ARX_KIB)

/* The target may keep a copy of each accumulate until it has added it. */
#define MAX_UNFLUSHED_ACCUMULATES (16 * ARX_MIB)

bool arx_rma_may_use_datatypes(const struct arx_move *move, long long method, size_t row_bytes)
{
    if (method != ARX_METHOD_AUTO)
        return method == ARX_METHOD_DIRECT;
    return row_bytes < arx_quirks.long_row && (move->op != ARX_ACC || arx_quirks.typed_accumulates);
}

static bool needs_staging(const struct arx_move *move, const struct arx_shape *shape)
{
    /* A deferring window leaks the origin's datatype at each get. */
    if (move->op == ARX_GET)
        return move->region->window->defers_operations && !arx_shape_is_dense(shape, ARX_DST);
    if (move->is_by_value || !arx_shape_is_dense(shape, ARX_SRC) ||
        (shape->bytes <= SMALL_WRITE && arx_quirks.sends_at_once))
        return true;
    /* On the caller itself, the source may overlap the destination. */
    return move->op == ARX_ACC &&
           (!arx_scale_is_one(move->scale) || move->region->proc == arx_world.rank);
}

static size_t largest_piece(const struct arx_rma_transfer *transfer, const struct arx_shape *shape,
                            bool is_staged)
{
    const size_t limit = is_staged ? ARX_STAGING_PIECE : LARGEST_OPERATION;
    const bool is_message = transfer->move->op == ARX_ACC;

    if (!arx_shape_is_dense(shape, arx_op_remote_side(transfer->move->op)))
        return arx_min(limit, arx_quirks.typed_piece);
    return is_message ? arx_min(limit, arx_quirks.message_piece) : limit;
}

static void move_piece(struct arx_rma_transfer *transfer, size_t offset, char *local,
                       const struct arx_shape *piece, bool is_staged)
{
    const struct arx_move *move = transfer->move;
    struct arx_staging *staging = &transfer->rma->channel.staging;
    struct arx_rma_op *op = arx_rma_begin_op(transfer->rma, move, is_staged ? piece->bytes : 0);

    op->offset = offset;
    op->reach = arx_shape_reach(piece, arx_op_remote_side(move->op));
    op->shape = *piece;
    op->staged = is_staged ? arx_staging_acquire(staging, piece->bytes) : NULL;
    op->origin = is_staged ? op->staged : local;
    if (is_staged && move->op == ARX_GET)
        op->unpacking = arx_unpacking_of_shape(staging, piece, local);
    else if (is_staged)
        arx_pack_shape(move->op == ARX_ACC ? arx_kernels->scale[move->scale.type]
                                           : arx_kernels->copy,
                       move->scale.factor, piece, op->staged, local);
    if (is_staged && arx_shape_is_dense(piece, arx_op_remote_side(move->op)))
        arx_shape_set_row(&op->shape, piece->bytes);
    transfer->unflushed_accumulates += move->op == ARX_ACC ? piece->bytes : 0;
    if (transfer->unflushed_accumulates > MAX_UNFLUSHED_ACCUMULATES) {
        transfer->next_follows_flush = true;
        transfer->unflushed_accumulates = piece->bytes;
    }
    arx_rma_submit(transfer, op);
}

/* Needs sides that MPI can describe: one row, or regular ones. */
static void move_in_pieces(struct arx_rma_transfer *transfer, size_t offset, char *local,
                           const struct arx_shape *shape)
{
    const enum arx_op op = transfer->move->op;
    const bool is_staged = needs_staging(transfer->move, shape);
    const size_t limit = largest_piece(transfer, shape, is_staged);

    if (shape->bytes <= limit) {
        move_piece(transfer, offset, local, shape, is_staged);
        return;
    }
    struct arx_walk walk = arx_walk_start_bounded(shape, limit);
    do {
        struct arx_shape piece;

        arx_walk_piece(&walk, &piece);
        move_piece(transfer, offset + (size_t)walk.offset[arx_op_remote_side(op)],
                   local + walk.offset[arx_op_local_side(op)], &piece, is_staged);
    } while (arx_walk_next(&walk));
}

void arx_rma_move_shape(struct arx_rma_transfer *transfer, size_t offset, char *local,
                        const struct arx_shape *shape)
{
    const struct arx_move *move = transfer->move;
    /* The source of a write gets packed, so it may have any strides. */
    const bool describable = arx_shape_is_regular(shape, ARX_DST) &&
                             (move->op != ARX_GET || arx_shape_is_regular(shape, ARX_SRC));

    if (shape->levels == 0 ||
        (describable &&
         arx_rma_may_use_datatypes(move, transfer->rma->strided_method, shape->count[0]))) {
        move_in_pieces(transfer, offset, local, shape);
        return;
    }
    const bool orders_rows = arx_shape_may_overlap(shape, ARX_DST) && arx_move_needs_order(move);
    struct arx_walk walk = arx_walk_start(shape, 1, 1);
    struct arx_shape row;

    arx_shape_set_row(&row, shape->count[0]);
    do {
        move_in_pieces(transfer, offset + (size_t)walk.offset[arx_op_remote_side(move->op)],
                       local + walk.offset[arx_op_local_side(move->op)], &row);
        transfer->next_follows_flush = orders_rows;
    } while (arx_walk_next(&walk));
}
