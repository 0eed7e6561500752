#include "server/server.h"

#include "procs/world.h"
#include "server/bulk.h"
#include "server/receive_ring.h"

/* After this many idle polls in a row, the server makes a thorough poll, which tests every posted
 * receive. Thorough polls are kept rare because each takes as long as about twenty quick polls. */
#define IDLE_POLLS_BEFORE_THOROUGH 128

/* The server divides this many bytes by the number of requests in its backlog, to find how many
 * bytes each caller may have unacknowledged. That bounds what MPI has to buffer for a busy
 * server. */
#ifdef ARX_TINY_LIMITS
#define TOTAL_CREDIT_FOR_BACKLOG (32 * ARX_KIB)
#else
#define TOTAL_CREDIT_FOR_BACKLOG (64 * ARX_MIB)
#endif

/* A copy of a request that MPI completed before an earlier one from the same caller. */
struct early_request {
    struct early_request *next;
    struct arx_request request;
    _Alignas(8) char bytes[];
};

struct caller {
    unsigned expected;           /* the sequence number of the next request to carry out */
    struct early_request *early; /* the caller's requests that arrived out of order */
};

/* The buffer for one reply. It returns to the free list only when MPI has sent the reply. */
struct reply_buffer {
    struct reply_buffer *next;
    _Alignas(8) char bytes[ARX_MAX_MESSAGE_BYTES];
};

struct arx_server {
    MPI_Comm replies;
    struct arx_command_context context; /* the part of the server that commands read and change */
    struct arx_bulk bulk;
    struct caller *callers; /* indexed by the caller's MPI rank */
    struct arx_pending unsent_replies;
    struct reply_buffer *free_replies;
    size_t requests_since_idle;
    unsigned idle_polls; /* the number of polls since the last request or thorough poll */
    struct arx_receive_ring ring;
};

struct arx_server *arx_server_create(const struct arx_directory *directory,
                                     struct arx_descriptor_socket descriptor_socket)
{
    struct arx_server *server = arx_new(1, sizeof *server);

    server->replies = directory->replies;
    /* arx_world.running is true in a process with a server thread, and false in a hidden rank. Only
     * a hidden rank may create communicators for the server; see arx_attachments. */
    server->context.attachments.comm = arx_world.running ? MPI_COMM_NULL : directory->replies;
    server->context.attachments.descriptor_socket = descriptor_socket;
    server->callers = arx_new((size_t)directory->size, sizeof *server->callers);
    arx_bulk_init(&server->bulk, directory->replies, directory->size);
    arx_receive_ring_open(&server->ring, directory->requests);
    return server;
}

ARX_NOINLINE static bool poll_replies(struct arx_server *server)
{
    void *finished[ARX_PENDING_MAX_FINISHED];
    MPI_Status statuses[ARX_PENDING_MAX_FINISHED];
    const size_t count = arx_pending_poll(&server->unsent_replies, finished, statuses);

    for (size_t i = 0; i < count; i++)
        ARX_FREE_LIST_PUT(server->free_replies, (struct reply_buffer *)finished[i]);
    return count > 0;
}

/* Starts to send a reply, and keeps `buffer` until the send completes. `data` must lie in `buffer`,
 * or in other memory that outlives the send. The send is tested later, together with other sends,
 * because every test runs MPI's progress engine. */
static void send_reply(struct arx_server *server, struct reply_buffer *buffer, const char *data,
                       size_t length, int caller, int tag)
{
    MPI_Request send;

    ARX_MPI(MPI_Isend, data, (int)length, MPI_BYTE, caller, tag, server->replies, &send);
    arx_pending_add(&server->unsent_replies, send, buffer);
    /* Reclaim the buffers of finished replies once many have piled up. Idle polls normally do that,
     * but a saturated server has no idle polls. */
    if (server->unsent_replies.count >= ARX_PENDING_BATCH_SIZE)
        poll_replies(server);
}

/* Returns the credit to send in an acknowledgement, which is the number of bytes that the caller
 * may have unacknowledged at this server. The credit shrinks as the backlog grows. A server that is
 * never idle loses no throughput by granting less, and its callers then put more commands in each
 * message. */
static uint32_t credit_to_grant(const struct arx_server *server)
{
    const size_t backlog = server->requests_since_idle + server->bulk.parked_count +
                           server->unsent_replies.count + server->ring.stalled.count;

    return (uint32_t)arx_min(arx_max(TOTAL_CREDIT_FOR_BACKLOG / backlog, ARX_MIN_CREDIT),
                             ARX_MAX_CREDIT);
}

static void execute_and_answer(struct arx_server *server, struct arx_request request)
{
    const struct arx_request_header header = request.header;
    struct reply_buffer *buffer = ARX_FREE_LIST_TAKE(server->free_replies);
    const struct arx_reply reply = arx_execute(&server->context, request, buffer->bytes);

    /* Make the written data visible before replying. Once the caller has the reply, it may tell the
     * memory's owner to read the data. */
    atomic_thread_fence(memory_order_release);
    if (header.answer == ARX_ANSWER_NONE || reply.is_delayed) {
        ARX_FREE_LIST_PUT(server->free_replies, buffer);
    } else if (header.answer == ARX_ANSWER_ACK) {
        const uint32_t credit = credit_to_grant(server);

        send_reply(server, buffer, memcpy(buffer->bytes, &credit, sizeof credit), sizeof credit,
                   request.caller, ARX_TAG_ACK);
    } else if (header.wait_state == ARX_CALLER_WAITS && reply.length <= ARX_ALWAYS_EAGER_BYTES) {
        ARX_MPI(MPI_Send, reply.data, (int)reply.length, MPI_BYTE, request.caller,
                ARX_TAG_REPLY + (int)header.sequence, server->replies);
        ARX_FREE_LIST_PUT(server->free_replies, buffer);
    } else {
        send_reply(server, buffer, reply.data, reply.length, request.caller,
                   ARX_TAG_REPLY + (int)header.sequence);
    }
    if (ARX_UNLIKELY(reply.expedited_sequence >= 0))
        arx_bulk_expedite(&server->bulk, request.caller, (unsigned)reply.expedited_sequence,
                          header.wait_state);
}

ARX_NOINLINE static bool answer_waiters(struct arx_server *server)
{
    const double now = arx_clock_now();
    bool answered = false;

    for (struct arx_waiter waiter; arx_waiters_take_due(&server->context.waiters, now, &waiter);) {
        struct reply_buffer *buffer = ARX_FREE_LIST_TAKE(server->free_replies);

        send_reply(server, buffer, memcpy(buffer->bytes, &waiter.reply, sizeof waiter.reply),
                   sizeof waiter.reply, waiter.caller, ARX_TAG_REPLY + (int)waiter.sequence);
        arx_attachments_release(&server->context.attachments, waiter.key);
        answered = true;
    }
    return answered;
}

static void serve_request(struct arx_server *server, struct arx_request request)
{
    server->callers[request.caller].expected = (request.header.sequence + 1) % ARX_SEQUENCE_MODULUS;
    server->context.load.requests++;
    server->requests_since_idle++;
    if (request.header.answer == ARX_ANSWER_BULK)
        arx_bulk_accept(&server->bulk, &server->context, request);
    else
        execute_and_answer(server, request);
}

/* Saves a copy of a request that has arrived before an earlier request from the same caller. MPI
 * matches one caller's messages in order, but a short message can complete before a long message
 * that was sent first. The request is copied because its receive buffer is about to be reused. */
ARX_NOINLINE static void keep_early_request(struct caller *caller, struct arx_request request)
{
    const size_t length = (size_t)(request.end - request.next);
    struct early_request *early = arx_new(1, sizeof *early + length);

    early->request = request;
    early->request.next = memcpy(early->bytes, request.next, length);
    early->request.end = early->bytes + length;
    ARX_FREE_LIST_PUT(caller->early, early);
}

ARX_NOINLINE static void serve_early_requests(struct arx_server *server, struct caller *caller)
{
    for (struct early_request **link = &caller->early, *early; (early = *link) != NULL;)
        if (early->request.header.sequence == caller->expected) {
            *link = early->next;
            serve_request(server, early->request);
            free(early);
            link = &caller->early;
        } else {
            link = &early->next;
        }
}

static void accept_request(struct arx_server *server, char *bytes, const MPI_Status *status)
{
    const double began = arx_server_begin_busy_time(&server->context);
    struct caller *caller = &server->callers[status->MPI_SOURCE];
    int length;

    ARX_MPI(MPI_Get_count, status, MPI_BYTE, &length);
    const struct arx_request request = {status->MPI_SOURCE, arx_header_of_tag(status->MPI_TAG),
                                        bytes, bytes + length};

    if (ARX_UNLIKELY(request.header.wait_state >= ARX_WAIT_STATE_COUNT))
        arx_fail("a request from MPI rank %d has a wrong tag", request.caller);
    if (request.header.sequence == caller->expected)
        serve_request(server, request);
    else
        keep_early_request(caller, request);
    if (caller->early != NULL)
        serve_early_requests(server, caller);
    arx_server_end_busy_time(&server->context, began);
}

ARX_FLATTEN bool arx_server_poll(struct arx_server *server, bool thorough)
{
    struct arx_receive_ring *ring = &server->ring;

    thorough |= ++server->idle_polls > IDLE_POLLS_BEFORE_THOROUGH;
    const bool has_requests = arx_receive_ring_poll(ring, thorough);
    bool worked = has_requests;

    for (size_t i = 0; i < ring->arrived; i++)
        accept_request(server, ring->requests[i], &ring->statuses[i]);
    if (has_requests || thorough)
        server->idle_polls = 0;
    if (!has_requests)
        server->requests_since_idle = 0;
    if (server->context.waiters.count > 0)
        worked |= answer_waiters(server);
    if (server->bulk.running.count > 0)
        worked |= arx_bulk_poll(&server->bulk, &server->context);
    if (server->unsent_replies.count > 0 && (thorough || !worked))
        poll_replies(server);
    return worked;
}

bool arx_server_has_unfinished_messages(const struct arx_server *server)
{
    return server->bulk.running.count > 0 || server->unsent_replies.count > 0 ||
           server->ring.stalled.count > 0;
}

void arx_server_destroy(struct arx_server *server)
{
    /* The callers have all their replies, but MPI may not have completed the sends here yet. */
    while (server->bulk.running.count > 0 || server->unsent_replies.count > 0)
        arx_server_poll(server, true);
    arx_receive_ring_close(&server->ring);
    ARX_FREE_LIST_DESTROY(server->free_replies);
    arx_pending_free(&server->unsent_replies);
    arx_bulk_free(&server->bulk);
    arx_attachments_close(&server->context.attachments);
    free(server->callers);
    free(server);
}
