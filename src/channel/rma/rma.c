#include "channel/rma/rma.h"

#include "base/settings.h"
#include "channel/rma/contacts.h"
#include "channel/rma/internal.h"
#include "procs/quirks.h"

/* The plain rows that the network moves by itself. */
static bool takes(struct arx_channel *channel, const struct arx_move *move)
{
    const struct arx_rma *rma = (struct arx_rma *)channel;
    const struct arx_shape *shape = move->shape;
    const int proc = move->region->proc;

    return rma->is_hardware && !arx_op_is_atomic(move->op) && shape != NULL &&
           (shape->levels == 0 || shape->count[0] >= arx_quirks.long_row) &&
           move->region->has_rma && !arx_put_may_be_missed(move->op, shape->bytes) &&
           !arx_world_is_on_node(proc) &&
           (rma->contacts == NULL || arx_contact_is_made(rma->contacts, proc));
}

static bool start_move(struct arx_channel *channel, const struct arx_move *move)
{
    struct arx_rma *rma = (struct arx_rma *)channel;
    struct arx_rma_transfer transfer = {rma, move,
                                        move->overlaps_call && arx_move_needs_order(move), 0};

    /* It may follow stores to the same neighbour. */
    if (move->region->is_mapped)
        atomic_thread_fence(memory_order_seq_cst);
    if (move->is_direct)
        arx_rma_queue_direct(rma, move);
    else if (move->op == ARX_RMW)
        arx_rma_submit(&transfer, arx_rma_begin_op(rma, move, 0));
    else if (move->shape != NULL)
        arx_rma_move_shape(&transfer, move->offset, move->local, move->shape);
    else
        arx_rma_move_segments(&transfer);
    return true;
}

static void destroy(struct arx_channel *channel)
{
    struct arx_rma *rma = (struct arx_rma *)channel;

    ARX_FREE_LIST_DESTROY(rma->free_ops);
    ARX_FREE_LIST_DESTROY(rma->free_streams);
    arx_datatypes_free(&rma->datatypes);
    free(rma->sort_buffer);
    arx_table_free((void *)rma->settled);
    arx_channel_free(channel);
}

struct arx_channel *arx_rma_create(const struct arx_routing *routing)
{
    static const struct arx_channel_ops ops = {.takes = takes,
                                               .must_precede = arx_rma_must_precede,
                                               .move = start_move,
                                               .finish_call = arx_rma_finish_call,
                                               .complete = arx_rma_complete,
                                               .fence = arx_rma_flush,
                                               .advance = arx_rma_advance,
                                               .destroy = destroy};

    if (!routing->kind.has_rma)
        return NULL;
    const bool is_alone = routing->servers == NULL;
    struct arx_rma *rma = arx_new(1, sizeof *rma);

    arx_channel_init(&rma->channel, &ops, arx_world.size);
    rma->is_hardware = routing->is_hardware;
    rma->orders_accumulates = arx_settings[ARX_ORDERING] == ARX_ORDERING_STRICT;
    rma->may_flush_windows = is_alone && !arx_settings[ARX_PROFILE];
    /* Derived datatypes need the target's processor. */
    rma->strided_method = is_alone ? arx_settings[ARX_STRIDED_METHOD] : ARX_METHOD_PLAIN;
    rma->vector_method = arx_settings[ARX_IOV_METHOD];
    rma->settled = arx_table_new((size_t)arx_world.size, sizeof *rma->settled);
    return &rma->channel;
}

void arx_rma_use_contacts(struct arx_channel *channel, const struct arx_allocation *bytes)
{
    struct arx_rma *rma = (struct arx_rma *)channel;

    if (rma->contacts != NULL)
        arx_contacts_destroy(rma->contacts);
    if (bytes != NULL && bytes->common.arena->window.connects_lazily)
        arx_rma_touch_members(&bytes->common.arena->window);
    rma->contacts = bytes != NULL ? arx_contacts_create(bytes) : NULL;
}

bool arx_rma_has_settled(const struct arx_channel *channel, int proc)
{
    return atomic_load_explicit(&((const struct arx_rma *)channel)->settled[proc],
                                memory_order_acquire) != 0;
}

void arx_rma_touch_members(const struct arx_window *window)
{
    const struct arx_group *group = window->group;
    char ignored;

    for (int step = 1; step < group->size; step++) {
        const int member = (group->rank + step) % group->size;
        const int proc = group->world_ranks[member];

        ARX_MPI_WITH(proc, MPI_Get, &ignored, 1, MPI_BYTE, member,
                     arx_member_tail(arx_window_member(window, (size_t)member)), 1, MPI_BYTE,
                     window->rma);
        ARX_MPI_WITH(proc, MPI_Win_flush_local, member, window->rma);
        arx_counter_add(ARX_RMA_OPERATIONS, 1);
    }
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}
