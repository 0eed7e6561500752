#include "server/bulk.h"

/* The bytes in buffers, for each degree of attention. */
#define BUFFER_LIMIT (32 * ARX_MIB)

struct arx_bulk_job {
    struct arx_bulk_job *next;
    bool is_receiving; /* a write's data; otherwise it is replying */
    int caller;
    struct arx_request_header header;
    struct arx_shape_command command;
    bool is_buffered; /* otherwise MPI reads or writes the attachment itself */
    char *buffer;
};

static void reply(struct arx_bulk *bulk, struct arx_bulk_job *job, const char *data, size_t bytes)
{
    MPI_Request request;

    /* The owner may load the data as soon as the caller tells it. */
    atomic_thread_fence(memory_order_seq_cst);
    job->is_receiving = false;
    ARX_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, job->caller, ARX_TAG_REPLY + job->header.tag,
            bulk->comm, &request);
    arx_underway_add(&bulk->jobs, request, job);
}

static bool has_room(const struct arx_bulk *bulk, const struct arx_bulk_job *job)
{
    return bulk->buffered[job->header.attention] + job->command.shape.bytes <= BUFFER_LIMIT;
}

static void start(struct arx_bulk *bulk, struct arx_bulk_job *job)
{
    const struct arx_shape_command *command = &job->command;
    const size_t bytes = command->shape.bytes;
    char *const region = arx_mapping_at(&command->mapping, command->offset);
    char *data = region;
    MPI_Request request;

    if (job->is_buffered) {
        bulk->buffered[job->header.attention] += bytes;
        data = job->buffer = arx_staging_acquire(&bulk->staging, bytes);
    }
    if (command->op != ARX_GET) {
        job->is_receiving = true;
        ARX_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, job->caller,
                ARX_TAG_BULK_DATA + job->header.tag, bulk->comm, &request);
        arx_underway_add(&bulk->jobs, request, job);
        return;
    }
    if (job->is_buffered) {
        arx_kernel_run(arx_pack_for_sending, NULL, &command->shape, job->buffer, region);
        arx_shm_after(ARX_GET);
    }
    reply(bulk, job, data, bytes);
}

void arx_bulk_accept(struct arx_bulk *bulk, struct arx_server_state *state,
                     struct arx_request request)
{
    struct arx_bulk_job *job = ARX_FREE_LIST_TAKE(bulk->free_jobs);

    *job = (struct arx_bulk_job){.caller = request.caller, .header = *request.header};
    arx_read_bulk_command(state, request, &job->command);
    job->is_buffered =
        job->command.op == ARX_ACC || job->command.shape.levels > 0 || !job->header.may_pin;
    if (job->command.shape.bytes > (job->is_buffered ? ARX_BULK_PIECE : ARX_BULK_DIRECT_PIECE))
        arx_fail("a request from MPI rank %d has too much data", request.caller);
    arx_attachments_hold(&state->attachments, job->command.key);
    if (job->is_buffered && job->header.attention == ARX_WAITS &&
        (bulk->queue.head != NULL || !has_room(bulk, job)))
        ARX_FIFO_APPEND(bulk->queue, job);
    else if (job->is_buffered && !has_room(bulk, job))
        reply(bulk, job, "", ARX_REFUSAL_BYTES(job->command.op));
    else
        start(bulk, job);
}

static void move_on(struct arx_bulk *bulk, struct arx_server_state *state, struct arx_bulk_job *job)
{
    if (job->buffer != NULL) {
        if (job->is_receiving)
            arx_execute_shape(&job->command, job->buffer);
        bulk->buffered[job->header.attention] -= job->command.shape.bytes;
        arx_staging_release(&bulk->staging, job->buffer);
        job->buffer = NULL;
    }
    if (job->is_receiving) {
        reply(bulk, job, NULL, 0);
        return;
    }
    arx_attachments_release(&state->attachments, job->command.key);
    ARX_FREE_LIST_PUT(bulk->free_jobs, job);
}

bool arx_bulk_poll(struct arx_bulk *bulk, struct arx_server_state *state)
{
    void *finished[2 * ARX_UNDERWAY_WINDOW];
    MPI_Status statuses[2 * ARX_UNDERWAY_WINDOW];
    const size_t count = arx_underway_poll(&bulk->jobs, finished, statuses);

    if (count == 0)
        return false;
    const double began = arx_server_begin_work(state);

    for (size_t i = 0; i < count; i++)
        move_on(bulk, state, finished[i]);
    for (struct arx_bulk_job *job; (job = bulk->queue.head) != NULL && has_room(bulk, job);) {
        bulk->queue.head = job->next;
        start(bulk, job);
    }
    arx_server_end_work(state, began);
    return true;
}

void arx_bulk_free(struct arx_bulk *bulk)
{
    ARX_FREE_LIST_DESTROY(bulk->free_jobs);
    arx_staging_destroy(&bulk->staging);
    arx_underway_free(&bulk->jobs);
}
