#include "server/bulk.h"

/* The maximum total size of the buffers for bulk requests. The limit applies separately to callers
 * that compute, that test and that wait. */
#ifdef ARX_TINY_LIMITS
#define MAX_BUFFERED_BYTES ARX_MAX_BUFFERED_BULK_BYTES
#else
#define MAX_BUFFERED_BYTES (32 * ARX_MIB)
#endif

/* The server's record of one unfinished bulk request. */
struct arx_bulk_job {
    struct arx_bulk_job *next; /* the next job in the free list */
    TAILQ_ENTRY(arx_bulk_job) parked_link;
    LIST_ENTRY(arx_bulk_job) caller_link;
    int caller;
    struct arx_request_header header;
    struct arx_shape_command command;
    /* True while the job receives a write's data, and false while it sends its reply. */
    bool is_receiving;
    /* For a write that is waiting for a buffer, the data message that MPI_Improbe has matched.
     * Otherwise MPI_MESSAGE_NULL. */
    MPI_Message matched_data;
    char *buffer;
};

void arx_bulk_init(struct arx_bulk *bulk, MPI_Comm comm, int callers)
{
    *bulk = (struct arx_bulk){.comm = comm};
    bulk->parked_by_caller = arx_new((size_t)callers, sizeof *bulk->parked_by_caller);
    for (int state = 0; state < ARX_WAIT_STATE_COUNT; state++)
        TAILQ_INIT(&bulk->parked[state]);
}

void arx_bulk_free(struct arx_bulk *bulk)
{
    ARX_FREE_LIST_DESTROY(bulk->free_jobs);
    arx_staging_destroy(&bulk->staging);
    arx_pending_free(&bulk->running);
    free(bulk->parked_by_caller);
}

static void send_reply(struct arx_bulk *bulk, struct arx_bulk_job *job, const char *data,
                       size_t bytes)
{
    MPI_Request request;

    /* Make the written data visible before replying. Once the caller has the reply, it may tell the
     * memory's owner to read the data. */
    atomic_thread_fence(memory_order_release);
    job->is_receiving = false;
    ARX_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, job->caller,
            ARX_TAG_REPLY + (int)job->header.sequence, bulk->comm, &request);
    arx_pending_add(&bulk->running, request, job);
}

static void start_job(struct arx_bulk *bulk, struct arx_bulk_job *job)
{
    const struct arx_shape_command *command = &job->command;
    const size_t bytes = command->shape.bytes;
    char *const target = arx_mapping_at(&command->mapping, command->position);
    char *data = target;
    MPI_Request request;

    if (command->needs_buffer) {
        bulk->buffered[job->header.wait_state] += bytes;
        data = job->buffer = arx_staging_acquire(&bulk->staging, bytes);
    }
    if (command->op == ARX_GET) {
        if (command->needs_buffer)
            arx_kernel_run(arx_pack_for_sending, NULL, &command->shape, data, target);
        arx_shm_fence_after(ARX_GET);
        send_reply(bulk, job, data, bytes);
        return;
    }
    if (job->matched_data != MPI_MESSAGE_NULL)
        ARX_MPI(MPI_Imrecv, data, (int)bytes, MPI_BYTE, &job->matched_data, &request);
    else
        ARX_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, job->caller,
                ARX_TAG_BULK_DATA + (int)job->header.sequence, bulk->comm, &request);
    job->is_receiving = true;
    arx_pending_add(&bulk->running, request, job);
}

static bool has_buffer_space(const struct arx_bulk *bulk, const struct arx_bulk_job *job)
{
    return bulk->buffered[job->header.wait_state] + job->command.shape.bytes <= MAX_BUFFERED_BYTES;
}

/* Queues a job until there is buffer space for it. For a write, a matched probe takes the data
 * message out of MPI's queue of unexpected messages without receiving it. Otherwise every new
 * receive from any source would have to search past that message. The caller sent the data before
 * the request, so the probe nearly always finds it. */
static void park_job(struct arx_bulk *bulk, struct arx_bulk_job *job)
{
    int has_matched = false;

    if (job->command.op != ARX_GET)
        ARX_MPI(MPI_Improbe, job->caller, ARX_TAG_BULK_DATA + (int)job->header.sequence, bulk->comm,
                &has_matched, &job->matched_data, MPI_STATUS_IGNORE);
    if (!has_matched)
        job->matched_data = MPI_MESSAGE_NULL;
    TAILQ_INSERT_TAIL(&bulk->parked[job->header.wait_state], job, parked_link);
    LIST_INSERT_HEAD(&bulk->parked_by_caller[job->caller], job, caller_link);
    bulk->parked_count++;
}

static void start_parked_jobs(struct arx_bulk *bulk)
{
    for (int state = 0; state < ARX_WAIT_STATE_COUNT; state++)
        for (struct arx_bulk_job *job;
             (job = TAILQ_FIRST(&bulk->parked[state])) != NULL && has_buffer_space(bulk, job);) {
            TAILQ_REMOVE(&bulk->parked[state], job, parked_link);
            LIST_REMOVE(job, caller_link);
            bulk->parked_count--;
            start_job(bulk, job);
        }
}

void arx_bulk_accept(struct arx_bulk *bulk, struct arx_command_context *context,
                     struct arx_request request)
{
    struct arx_bulk_job *job = ARX_FREE_LIST_TAKE(bulk->free_jobs);
    const struct arx_shape_command *command = &job->command;

    job->caller = request.caller;
    job->header = request.header;
    job->matched_data = MPI_MESSAGE_NULL;
    job->buffer = NULL;
    arx_read_bulk_command(context, request, &job->command);
    if (command->shape.bytes >
        (command->needs_buffer ? ARX_MAX_BUFFERED_BULK_BYTES : ARX_MAX_DIRECT_BULK_BYTES))
        arx_fail("a request from MPI rank %d has too much data", request.caller);
    arx_attachments_hold(&context->attachments, command->key);
    if (command->needs_buffer &&
        !(has_buffer_space(bulk, job) && TAILQ_EMPTY(&bulk->parked[job->header.wait_state])))
        park_job(bulk, job);
    else
        start_job(bulk, job);
}

void arx_bulk_expedite(struct arx_bulk *bulk, int caller, unsigned last_sequence,
                       enum arx_wait_state wait_state)
{
    struct arx_bulk_job *job;

    LIST_FOREACH(job, &bulk->parked_by_caller[caller], caller_link)
    {
        const bool is_later = (last_sequence - job->header.sequence) % ARX_SEQUENCE_MODULUS >=
                              ARX_SEQUENCE_MODULUS / 2;

        if (is_later || job->header.wait_state >= wait_state)
            continue;
        TAILQ_REMOVE(&bulk->parked[job->header.wait_state], job, parked_link);
        job->header.wait_state = wait_state;
        TAILQ_INSERT_TAIL(&bulk->parked[wait_state], job, parked_link);
    }
    start_parked_jobs(bulk);
}

/* Takes the next step of a job whose send or receive has completed. */
static void continue_job(struct arx_bulk *bulk, struct arx_command_context *context,
                         struct arx_bulk_job *job)
{
    if (job->buffer != NULL) {
        if (job->is_receiving)
            arx_execute_shape(&job->command, job->buffer);
        bulk->buffered[job->header.wait_state] -= job->command.shape.bytes;
        arx_staging_release(&bulk->staging, job->buffer);
        job->buffer = NULL;
    }
    if (job->is_receiving) {
        send_reply(bulk, job, NULL, 0);
        return;
    }
    arx_attachments_release(&context->attachments, job->command.key);
    ARX_FREE_LIST_PUT(bulk->free_jobs, job);
}

bool arx_bulk_poll(struct arx_bulk *bulk, struct arx_command_context *context)
{
    void *finished[ARX_PENDING_MAX_FINISHED];
    MPI_Status statuses[ARX_PENDING_MAX_FINISHED];
    const size_t count = arx_pending_poll(&bulk->running, finished, statuses);

    if (count == 0)
        return false;
    const double began = arx_server_begin_busy_time(context);

    for (size_t i = 0; i < count; i++)
        continue_job(bulk, context, finished[i]);
    if (bulk->parked_count > 0)
        start_parked_jobs(bulk);
    arx_server_end_busy_time(context, began);
    return true;
}
