/* This file issues operations: it chooses the MPI one-sided call for each operation, and makes that
 * call. */
#include "channel/rma/internal.h"

#include "channel/shm/shm.h"
#include "procs/group.h"
#include "procs/quirks.h"

/* The arguments of one MPI call. */
struct mpi_arguments {
    void *origin;
    struct arx_layout local, remote;
    int proc, member;
    MPI_Aint displacement;
    MPI_Win window;
};

static bool is_contiguous(const struct arx_rma_op *op)
{
    return op->blocks.count == 0 && op->shape.levels == 0;
}

/* Returns the widest integer type that suits the length and alignment of a put that is sent as
 * MPI_Accumulate. MPI_REPLACE may store each element separately. With bytes as the elements, a
 * target that polls a flag could see a partly written word. */
static struct arx_element widest_element(const struct arx_rma_op *op, MPI_Aint displacement)
{
    const size_t alignment_bits = op->shape.bytes | (size_t)displacement | (uintptr_t)op->origin;

    return alignment_bits % 8 == 0   ? arx_element_of(ARX_LONG)
           : alignment_bits % 4 == 0 ? arx_element_of(ARX_INT)
                                     : arx_byte_element();
}

static void choose_datatypes(struct arx_rma *rma, struct arx_rma_op *op, struct arx_element element,
                             struct mpi_arguments *call)
{
    call->local = op->staged != NULL ? arx_layout_of_row(op->shape.bytes, element)
                                     : arx_layout_of(&rma->datatypes, &op->shape,
                                                     arx_op_local_side(op->op), element);
    call->remote = op->blocks.count > 0 ? arx_layout_of_blocks(&op->blocks, element)
                                        : arx_layout_of(&rma->datatypes, &op->shape,
                                                        arx_op_remote_side(op->op), element);
}

static void issue_get(struct arx_rma *rma, struct arx_rma_op *op, const struct mpi_arguments *call)
{
    struct arx_rma_stream *stream = arx_rma_op_track(rma, op, false, false);

    stream->has_message_based_ops |= !is_contiguous(op);
    /* Use MPI_Rget only for contiguous data. With a derived datatype, some MPIs complete the
     * request before the data has arrived. */
    if (arx_quirks.prefers_rget && is_contiguous(op)) {
        ARX_MPI_WITH(call->proc, MPI_Rget, call->origin, call->local.count, call->local.type,
                     call->member, call->displacement, call->remote.count, call->remote.type,
                     call->window, &op->request);
    } else {
        stream->has_results = stream->needs_local_flush = true;
        ARX_MPI_WITH(call->proc, MPI_Get, call->origin, call->local.count, call->local.type,
                     call->member, call->displacement, call->remote.count, call->remote.type,
                     call->window);
    }
}

static void issue_write(struct arx_rma *rma, struct arx_rma_op *op,
                        const struct mpi_arguments *call, bool by_accumulate)
{
    /* A write whose data has been copied to a staging buffer can count as complete locally at once,
     * because the caller's buffer is free again. This shortcut is taken only if MPI sends the write
     * without waiting for a flush. */
    const bool is_buffered = op->staged != NULL && arx_quirks.sends_at_once &&
                             call->proc != arx_world.rank && !rma->has_servers;
    const bool is_put = op->op == ARX_PUT && !by_accumulate;
    struct arx_rma_stream *stream = arx_rma_op_track(rma, op, true, is_buffered);

    stream->has_message_based_ops |= !is_put || !is_contiguous(op);
    stream->has_puts |= is_put;
    stream->distrusts_local_flush |=
        is_put && stream->needs_local_flush && arx_quirks.local_flush_unreliable_after_put;
    stream->needs_local_flush |= !is_buffered;
    if (is_put)
        ARX_MPI_WITH(call->proc, MPI_Put, call->origin, call->local.count, call->local.type,
                     call->member, call->displacement, call->remote.count, call->remote.type,
                     call->window);
    else
        ARX_MPI_WITH(call->proc, MPI_Accumulate, call->origin, call->local.count, call->local.type,
                     call->member, call->displacement, call->remote.count, call->remote.type,
                     op->op == ARX_PUT ? MPI_REPLACE : MPI_SUM, call->window);
}

static void issue_rmw(struct arx_rma *rma, struct arx_rma_op *op, const struct mpi_arguments *call)
{
    const struct arx_rmw rmw = op->rmw;
    const bool is_counter = rmw.update == ARX_ADD_TO_COUNTER;
    /* In a window whose MPI component defers operations, an update of one of the library's counters
     * is not recorded as a write, because flushing a write would cost a second round trip. Waiting
     * for the old value is enough. The target sends that value just before it updates the word, no
     * other atomic operation can come between the two steps, and only atomic operations access a
     * counter. */
    const bool is_write = !is_counter || !op->region.window->defers_operations;
    struct arx_rma_stream *stream = arx_rma_op_track(rma, op, is_write, false);
    MPI_Datatype type = rmw.bytes == sizeof(long) ? MPI_LONG : MPI_INT;
    MPI_Op update = rmw.update == ARX_FETCH_SWAP     ? MPI_REPLACE
                    : is_counter && rmw.operand == 0 ? MPI_NO_OP
                                                     : MPI_SUM;

    stream->has_message_based_ops = stream->has_results = stream->needs_local_flush = true;
    /* Store each operand as an int or a long, to match the target word. The operands stay in `op`,
     * because MPI may read them at any time until the flush. */
    arx_word_store(&op->rmw.operand, rmw.bytes, rmw.operand);
    arx_word_store(&op->rmw.comparand, rmw.bytes, rmw.comparand);
    if (rmw.update == ARX_COMPARE_SWAP)
        ARX_MPI_WITH(call->proc, MPI_Compare_and_swap, &op->rmw.operand, &op->rmw.comparand,
                     call->origin, type, call->member, call->displacement, call->window);
    else
        ARX_MPI_WITH(call->proc, MPI_Fetch_and_op, &op->rmw.operand, call->origin, type,
                     call->member, call->displacement, update, call->window);
}

static void issue_mpi_call(struct arx_rma *rma, struct arx_rma_op *op)
{
    const struct arx_region *region = &op->region;
    struct mpi_arguments call = {.origin = op->origin,
                                 .proc = region->proc,
                                 .member = region->member,
                                 .displacement =
                                     arx_region_displacement(region) + (MPI_Aint)op->offset,
                                 .window = region->window->rma};

    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    if (op->op == ARX_RMW) {
        issue_rmw(rma, op, &call);
        return;
    }
    /* On Slingshot, a flush may return before a small put has reached the target. Such a put is
     * sent as MPI_Accumulate with MPI_REPLACE instead, because the network never sends an
     * accumulate inline, and so a flush does wait for it. */
    const bool by_accumulate = arx_put_may_be_missed(op->op, op->shape.bytes);

    choose_datatypes(rma, op,
                     op->op == ARX_ACC                    ? arx_element_of(op->scale.type)
                     : by_accumulate && is_contiguous(op) ? widest_element(op, call.displacement)
                                                          : arx_byte_element(),
                     &call);
    if (op->op == ARX_GET)
        issue_get(rma, op, &call);
    else
        issue_write(rma, op, &call, by_accumulate);
    if (op->blocks.count > 0)
        ARX_MPI(MPI_Type_free, &call.remote.type);
}

void arx_rma_issue(struct arx_rma *rma, struct arx_rma_op *op)
{
    if (!op->is_direct) {
        issue_mpi_call(rma, op);
        return;
    }
    arx_shm_transfer(&(struct arx_transfer){.op = op->op,
                                            .scale = arx_scale_restore(&op->scale),
                                            .region = &op->region,
                                            .offset = op->offset,
                                            .local = op->origin,
                                            .rmw = op->rmw,
                                            .shape = op->list.count == 0 ? &op->shape : NULL,
                                            .list = &op->list});
    /* Make these stores visible before any later RMA to the same memory. */
    atomic_thread_fence(memory_order_seq_cst);
    arx_rma_op_finish(rma, op);
}
