/* MPI has no non-blocking flush. So a probe reads one byte behind the pending operations, and its
 * return says that the target has answered them. It only says when to flush: some MPIs complete a
 * request before earlier data has arrived. */
#include "channel/rma/internal.h"

#include "procs/group.h"
#include "procs/quirks.h"

/* It takes the same channel as the operations, or it could overtake them. */
static void send_probe(struct arx_rma_stream *stream, int proc)
{
    MPI_Win window = stream->window->rma;

    if (stream->has_messages && arx_quirks.has_two_channels)
        ARX_MPI_WITH(proc, MPI_Rget_accumulate, NULL, 0, MPI_BYTE, &stream->probed_byte, 1,
                     MPI_BYTE, stream->member, arx_rma_tail_of(stream), 1, MPI_BYTE, MPI_NO_OP,
                     window, &stream->probe);
    else
        ARX_MPI_WITH(proc, MPI_Rget, &stream->probed_byte, 1, MPI_BYTE, stream->member,
                     arx_rma_tail_of(stream), 1, MPI_BYTE, window, &stream->probe);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    stream->probed_call_id = stream->last_call_id;
}

static bool is_back(struct arx_rma_stream *stream, int proc)
{
    int done;

    ARX_MPI_WITH(proc, MPI_Test, &stream->probe, &done, MPI_STATUS_IGNORE);
    return done;
}

bool arx_rma_probe(struct arx_rma_stream *stream, int proc, arx_call_id call_id)
{
    if (proc == arx_world.rank)
        return true;
    if (!is_back(stream, proc))
        return false;
    if (stream->probed_call_id >= arx_min(call_id, stream->last_call_id))
        return true;
    send_probe(stream, proc);
    return is_back(stream, proc);
}

bool arx_rma_probe_queue(struct arx_rma *rma, struct arx_rma_target *target)
{
    const struct arx_rma_op *head = target->queue.head;
    bool answered = true;

    if (target->streams == NULL && head->needs_target)
        arx_rma_stream_open(rma, target, &head->region)->last_call_id = head->call_id;
    for (struct arx_rma_stream *stream = target->streams; stream != NULL; stream = stream->next)
        answered &= arx_rma_probe(stream, target->proc, ARX_EVERY_CALL);
    return answered;
}

void arx_rma_probe_finish(struct arx_rma_stream *stream, int proc)
{
    if (stream->probe != MPI_REQUEST_NULL)
        ARX_MPI_WITH(proc, MPI_Wait, &stream->probe, MPI_STATUS_IGNORE);
}
