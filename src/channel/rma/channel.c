#include "channel/rma/rma.h"

#include "base/settings.h"
#include "channel/rma/internal.h"
#include "channel/rma/warm_up.h"
#include "os/rdma.h"

#include <assert.h>

struct arx_rma *arx_rma_create(bool is_hardware, bool has_servers, arx_call_id *last_call_id)
{
    struct arx_rma *rma = arx_new(1, sizeof *rma);

    rma->is_hardware = is_hardware;
    rma->has_servers = has_servers;
    rma->last_call_id = last_call_id;
    rma->orders_accumulates = arx_settings[ARX_ORDERING] == ARX_ORDERING_STRICT;
    rma->may_flush_windows = !has_servers && !arx_settings[ARX_PROFILE];
    /* In a job with servers, send each row of a strided transfer separately. Such a job uses RMA
     * only where the target's processor is not needed, and an operation with a derived datatype
     * does need that processor. */
    rma->strided_method = has_servers ? ARX_METHOD_PLAIN : arx_settings[ARX_STRIDED_METHOD];
    rma->vector_method = arx_settings[ARX_IOV_METHOD];
    rma->target_of = arx_table_new((size_t)arx_world.size, sizeof(struct arx_rma_target *));
    rma->unflushed_writes = arx_table_new((size_t)arx_world.size, sizeof(unsigned));
    return rma;
}

void arx_rma_destroy(struct arx_rma *rma)
{
    assert(rma->target_count == 0 && rma->pending == 0 && rma->staging.bytes_in_use == 0);
    for (size_t i = 0; i < ARX_COUNT_OF(rma->batches); i++)
        free(rma->batches[i]);
    ARX_FREE_LIST_DESTROY(rma->free_ops);
    ARX_FREE_LIST_DESTROY(rma->free_streams);
    ARX_FREE_LIST_DESTROY(rma->free_targets);
    arx_datatypes_free(&rma->datatypes);
    arx_staging_destroy(&rma->staging);
    free(rma->sort_buffer);
    arx_table_free((void *)rma->unflushed_writes);
    arx_table_free((void *)rma->target_of);
    free(rma);
}

bool arx_rma_hardware_can_complete(struct arx_rma *rma, const struct arx_transfer *transfer)
{
    const struct arx_shape *shape = transfer->shape;
    const int proc = transfer->region->proc;

    /* Short aggregated transfers are better left to the server channel, whose queue combines them
     * into a few messages. */
    if (!rma->is_hardware || arx_op_is_atomic(transfer->op) || shape == NULL ||
        (transfer->is_aggregated && shape->bytes < arx_quirks.row_by_row_min_bytes))
        return false;
    return (shape->levels == 0 || shape->count[0] >= arx_quirks.row_by_row_min_bytes) &&
           transfer->region->has_rma && !arx_put_may_be_missed(transfer->op, shape->bytes) &&
           !arx_world_is_on_node(proc) &&
           (rma->warm_up == NULL || arx_warm_up_is_connected(rma->warm_up, proc));
}

void arx_rma_start_warm_up(struct arx_rma *rma, const struct arx_allocation *allocation)
{
    const struct arx_window *window = arx_region_of(allocation, arx_world.rank).window;

    if (window->connects_lazily)
        arx_rma_connect_to_members(window);
    /* Limit the number of ranks reached by RMA, because each connection takes memory. Slingshot
     * needs no limit, because it keeps no connections. */
    rma->warm_up =
        arx_warm_up_create(allocation, arx_has_slingshot() ? arx_world.size : ARX_MAX_RMA_PEERS);
}

void arx_rma_stop_warm_up(struct arx_rma *rma)
{
    if (rma->warm_up != NULL)
        arx_warm_up_destroy(rma->warm_up);
    rma->warm_up = NULL;
}

void arx_rma_connect_to_members(const struct arx_window *window)
{
    const struct arx_group *group = window->group;
    char ignored;

    for (int step = 1; step < group->size; step++) {
        const int member = (group->rank + step) % group->size;
        const int proc = group->world_ranks[member];

        ARX_MPI_WITH(proc, MPI_Get, &ignored, 1, MPI_BYTE, member,
                     arx_member_tail_displacement(arx_window_member(window, (size_t)member)), 1,
                     MPI_BYTE, window->rma);
        ARX_MPI_WITH(proc, MPI_Win_flush_local, member, window->rma);
        arx_counter_add(ARX_RMA_OPERATIONS, 1);
    }
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}

void arx_rma_start(struct arx_rma *rma, const struct arx_transfer *transfer)
{
    struct arx_rma_submission submission = {
        rma, transfer, transfer->overlaps_earlier_transfer && arx_transfer_needs_order(transfer),
        0};

    /* If the target is on this node, order the caller's earlier stores to the target's memory
     * before this RMA. */
    if (transfer->region->is_mapped)
        atomic_thread_fence(memory_order_seq_cst);
    if (transfer->op == ARX_RMW)
        arx_rma_submit(&submission, arx_rma_begin_op(rma, transfer, 0));
    else if (transfer->shape != NULL)
        arx_rma_submit_shape(&submission, transfer->offset, transfer->local, transfer->shape);
    else
        arx_rma_submit_segments(&submission);
}

bool arx_rma_has_pending(const struct arx_rma *rma, struct arx_ranks ranks)
{
    return rma->batch_count > 0 ||
           (ranks.proc >= 0 ? rma->target_of[ranks.proc] != NULL : rma->target_count > 0);
}
