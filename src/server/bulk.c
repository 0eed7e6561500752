#include "server/bulk.h"

/* The most bytes in buffers, for each wait state. */
#ifdef ARX_TINY_LIMITS
#define BUFFER_LIMIT ARX_BULK_PIECE
#else
#define BUFFER_LIMIT (32 * ARX_MIB)
#endif

struct arx_bulk_job {
    struct arx_bulk_job *next; /* in the free list */
    TAILQ_ENTRY(arx_bulk_job) parked_link;
    LIST_ENTRY(arx_bulk_job) caller_link;
    int caller;
    struct arx_request_header header;
    struct arx_shape_command command;
    bool needs_buffer; /* otherwise MPI reads or writes the target's memory itself */
    /* True while the job receives a write's data, and false while it sends its reply. */
    bool is_receiving;
    MPI_Message claimed; /* the data of a parked write, or MPI_MESSAGE_NULL */
    char *buffer;
};

void arx_bulk_init(struct arx_bulk *bulk, MPI_Comm comm, int callers)
{
    *bulk = (struct arx_bulk){.comm = comm};
    bulk->parked_by_caller = arx_new((size_t)callers, sizeof *bulk->parked_by_caller);
    for (int state = 0; state < ARX_WAIT_STATES; state++)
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

    /* The rank that owns the memory may load the written data as soon as the caller, having got
     * this reply, tells it that the data is there. */
    atomic_thread_fence(memory_order_release);
    job->is_receiving = false;
    ARX_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, job->caller,
            ARX_TAG_REPLY + (int)job->header.sequence, bulk->comm, &request);
    arx_pending_add(&bulk->running, request, job);
}

static void start(struct arx_bulk *bulk, struct arx_bulk_job *job)
{
    const struct arx_shape_command *command = &job->command;
    const size_t bytes = command->shape.bytes;
    char *const target = arx_mapping_at(&command->mapping, command->position);
    char *data = target;
    MPI_Request request;

    if (job->needs_buffer) {
        bulk->buffered[job->header.wait_state] += bytes;
        data = job->buffer = arx_staging_acquire(&bulk->staging, bytes);
    }
    if (command->op == ARX_GET) {
        if (job->needs_buffer)
            arx_kernel_run(arx_pack_for_sending, NULL, &command->shape, data, target);
        arx_shm_after(ARX_GET);
        send_reply(bulk, job, data, bytes);
        return;
    }
    if (job->claimed != MPI_MESSAGE_NULL)
        ARX_MPI(MPI_Imrecv, data, (int)bytes, MPI_BYTE, &job->claimed, &request);
    else
        ARX_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, job->caller,
                ARX_TAG_BULK_DATA + (int)job->header.sequence, bulk->comm, &request);
    job->is_receiving = true;
    arx_pending_add(&bulk->running, request, job);
}

static bool has_room(const struct arx_bulk *bulk, const struct arx_bulk_job *job)
{
    return bulk->buffered[job->header.wait_state] + job->command.shape.bytes <= BUFFER_LIMIT;
}

/* Data that nobody has asked for waits in MPI's queue of unexpected messages, and every new receive
 * from any source has to walk past it. A matched probe takes the data out of that queue without
 * receiving it. The data was sent before the request, so it is nearly always there by now. */
static void park(struct arx_bulk *bulk, struct arx_bulk_job *job)
{
    int is_there = false;

    if (job->command.op != ARX_GET)
        ARX_MPI(MPI_Improbe, job->caller, ARX_TAG_BULK_DATA + (int)job->header.sequence, bulk->comm,
                &is_there, &job->claimed, MPI_STATUS_IGNORE);
    if (!is_there)
        job->claimed = MPI_MESSAGE_NULL;
    TAILQ_INSERT_TAIL(&bulk->parked[job->header.wait_state], job, parked_link);
    LIST_INSERT_HEAD(&bulk->parked_by_caller[job->caller], job, caller_link);
    bulk->parked_count++;
}

static void start_parked(struct arx_bulk *bulk)
{
    for (int state = 0; state < ARX_WAIT_STATES; state++)
        for (struct arx_bulk_job *job;
             (job = TAILQ_FIRST(&bulk->parked[state])) != NULL && has_room(bulk, job);) {
            TAILQ_REMOVE(&bulk->parked[state], job, parked_link);
            LIST_REMOVE(job, caller_link);
            bulk->parked_count--;
            start(bulk, job);
        }
}

void arx_bulk_accept(struct arx_bulk *bulk, struct arx_server_state *state,
                     struct arx_request request)
{
    struct arx_bulk_job *job = ARX_FREE_LIST_TAKE(bulk->free_jobs);
    const struct arx_shape_command *command = &job->command;

    job->caller = request.caller;
    job->header = request.header;
    job->claimed = MPI_MESSAGE_NULL;
    job->buffer = NULL;
    arx_read_bulk_command(state, request, &job->command);
    job->needs_buffer = command->op == ARX_ACC || command->shape.levels > 0 || !command->may_pin;
    if (command->shape.bytes > (job->needs_buffer ? ARX_BULK_PIECE : ARX_BULK_DIRECT_PIECE))
        arx_fail("a request from MPI rank %d has too much data", request.caller);
    arx_attachments_hold(&state->attachments, command->key);
    if (job->needs_buffer &&
        !(has_room(bulk, job) && TAILQ_EMPTY(&bulk->parked[job->header.wait_state])))
        park(bulk, job);
    else
        start(bulk, job);
}

void arx_bulk_expedite(struct arx_bulk *bulk, int caller, unsigned last_sequence,
                       enum arx_wait_state wait_state)
{
    struct arx_bulk_job *job;

    LIST_FOREACH(job, &bulk->parked_by_caller[caller], caller_link)
    {
        const bool is_later =
            (last_sequence - job->header.sequence) % ARX_SEQUENCES >= ARX_SEQUENCES / 2;

        if (is_later || job->header.wait_state >= wait_state)
            continue;
        TAILQ_REMOVE(&bulk->parked[job->header.wait_state], job, parked_link);
        job->header.wait_state = wait_state;
        TAILQ_INSERT_TAIL(&bulk->parked[wait_state], job, parked_link);
    }
    start_parked(bulk);
}

/* Takes the next step of a job whose send or receive has completed. */
static void continue_job(struct arx_bulk *bulk, struct arx_server_state *state,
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
    arx_attachments_release(&state->attachments, job->command.key);
    ARX_FREE_LIST_PUT(bulk->free_jobs, job);
}

bool arx_bulk_poll(struct arx_bulk *bulk, struct arx_server_state *state)
{
    void *finished[ARX_PENDING_MOST_FINISHED];
    MPI_Status statuses[ARX_PENDING_MOST_FINISHED];
    const size_t count = arx_pending_poll(&bulk->running, finished, statuses);

    if (count == 0)
        return false;
    const double began = arx_server_begin_work(state);

    for (size_t i = 0; i < count; i++)
        continue_job(bulk, state, finished[i]);
    if (bulk->parked_count > 0)
        start_parked(bulk);
    arx_server_end_work(state, began);
    return true;
}
