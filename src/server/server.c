/* Taking requests in each caller's order, and answering them. */
#include "server/server.h"

#include "procs/world.h"
#include "server/bulk.h"
#include "server/slots.h"

/* Polling every slot takes as long as some twenty polls of one. */
#define IDLE_POLLS_BEFORE_THOROUGH 128

#define POLLS_BETWEEN_OUTBOX_SCANS 128

/* A request that has overtaken an earlier one of its caller. It gives up its slot, which the
 * earlier one may need. */
struct early_request {
    struct early_request *next;
    int caller;
    int length;
    _Alignas(8) char bytes[];
};

/* A reply or a forwarded request holds its buffer until it has left. */
struct reply {
    struct reply *next;
    _Alignas(8) char bytes[ARX_MESSAGE_BYTES];
};

struct arx_server {
    MPI_Comm requests, replies;
    struct arx_server_state state;
    struct arx_bulk bulk;
    int callers;
    uint8_t *expected; /* by caller: the next sequence number */
    struct early_request *early;
    struct arx_underway leaving; /* replies */
    struct reply *free_replies;

    unsigned polls;
    unsigned idle_polls; /* since a request came, or all slots were polled */
    struct arx_slots slots;
};

struct arx_server *arx_server_create(const struct arx_directory *directory,
                                     struct arx_descriptor_socket descriptor_socket)
{
    struct arx_server *server = arx_new(1, sizeof *server);

    server->requests = directory->requests;
    server->replies = server->bulk.comm = directory->replies;
    /* Only a hidden rank has no world. */
    server->state.attachments.comm = arx_world.running ? MPI_COMM_NULL : directory->replies;
    server->state.attachments.descriptor_socket = descriptor_socket;
    server->callers = directory->size;
    server->expected = arx_new((size_t)directory->size, sizeof *server->expected);
    arx_slots_open(&server->slots, directory->requests);
    return server;
}

ARX_NOINLINE static bool poll_replies(struct arx_server *server)
{
    void *finished[2 * ARX_UNDERWAY_WINDOW];
    MPI_Status statuses[2 * ARX_UNDERWAY_WINDOW];
    const size_t count = arx_underway_poll(&server->leaving, finished, statuses);

    for (size_t i = 0; i < count; i++)
        ARX_FREE_LIST_PUT(server->free_replies, (struct reply *)finished[i]);
    return count > 0;
}

/* Sends `data`, which is in the reply's buffer or outlives the send. */
static void send_message(struct arx_server *server, struct reply *reply, const char *data,
                         size_t length, int rank, int tag)
{
    MPI_Request send;
    int has_left;

    ARX_MPI(MPI_Isend, data, (int)length, MPI_BYTE, rank, tag,
            tag == ARX_TAG_REQUEST ? server->requests : server->replies, &send);
    ARX_MPI(MPI_Test, &send, &has_left, MPI_STATUS_IGNORE);
    if (has_left) {
        ARX_FREE_LIST_PUT(server->free_replies, reply);
        return;
    }
    arx_underway_add(&server->leaving, send, reply);
    /* A saturated server has no idle poll to do it in. */
    if (server->leaving.count > ARX_UNDERWAY_WINDOW)
        poll_replies(server);
}

static void execute_and_answer(struct arx_server *server, struct arx_request request)
{
    const struct arx_request_header *header = request.header;
    struct reply *reply = ARX_FREE_LIST_TAKE(server->free_replies);
    const struct arx_reply result = arx_execute(&server->state, request, reply->bytes);

    /* An owner may load the data as soon as the caller tells it. */
    atomic_thread_fence(memory_order_release);
    const bool is_quick = header->attention == ARX_WAITS && header->answer == ARX_ANSWER_REPLY &&
                          result.length <= ARX_SURELY_EAGER;

    if (is_quick)
        ARX_MPI(MPI_Send, result.bytes, (int)result.length, MPI_BYTE, request.caller,
                ARX_TAG_REPLY + header->tag, server->replies);
    if (is_quick || header->answer == ARX_ANSWER_NONE || result.length == ARX_REPLY_IS_HELD) {
        ARX_FREE_LIST_PUT(server->free_replies, reply);
        return;
    }
    send_message(server, reply, result.bytes, result.length, request.caller,
                 header->answer == ARX_ANSWER_ACK ? ARX_TAG_ACK : ARX_TAG_REPLY + header->tag);
}

static bool answer_waiters(struct arx_server *server)
{
    const double now = arx_clock_now();
    bool answered = false;

    for (struct arx_waiter due; arx_waiters_take_due(&server->state.waiters, now, &due);) {
        struct reply *reply = ARX_FREE_LIST_TAKE(server->free_replies);

        memcpy(reply->bytes, &due.reply, sizeof due.reply);
        send_message(server, reply, reply->bytes, sizeof due.reply, due.caller,
                     ARX_TAG_REPLY + due.tag);
        arx_attachments_release(&server->state.attachments, due.key);
        answered = true;
    }
    return answered;
}

ARX_NOINLINE bool arx_server_forward(struct arx_server *server)
{
    for (bool forwarded = false;; forwarded = true) {
        struct reply *buffer = ARX_FREE_LIST_TAKE(server->free_replies);
        int rank;
        const size_t length = arx_outboxes_take_abandoned(
            &server->state.outboxes, &server->state.attachments, buffer->bytes, &rank);

        if (length == 0) {
            ARX_FREE_LIST_PUT(server->free_replies, buffer);
            return forwarded;
        }
        send_message(server, buffer, buffer->bytes, length, rank, ARX_TAG_REQUEST);
    }
}

static void serve(struct arx_server *server, int caller, char *bytes, int length)
{
    const struct arx_request_header *header = (void *)bytes;
    const struct arx_request request = {caller, header, bytes + sizeof *header, bytes + length};

    server->expected[caller]++;
    server->state.load.requests++;
    if (header->answer == ARX_ANSWER_BULK)
        arx_bulk_accept(&server->bulk, &server->state, request);
    else
        execute_and_answer(server, request);
}

static bool is_next(const struct arx_server *server, int caller, const void *request)
{
    return ((const struct arx_request_header *)request)->sequence == server->expected[caller];
}

static void keep_early_request(struct arx_server *server, int caller, const char *bytes, int length)
{
    struct early_request *early = arx_new(1, sizeof *early + (size_t)length);

    *early = (struct early_request){server->early, caller, length};
    memcpy(early->bytes, bytes, (size_t)length);
    server->early = early;
}

ARX_NOINLINE static void serve_early_requests(struct arx_server *server)
{
    for (struct early_request **link = &server->early, *early; (early = *link) != NULL;)
        if (is_next(server, early->caller, early->bytes)) {
            *link = early->next;
            serve(server, early->caller, early->bytes, early->length);
            free(early);
            link = &server->early;
        } else {
            link = &early->next;
        }
}

/* Cuts the caller's rank off the end of a forwarded request. */
ARX_COLD static int caller_of_forwarded(const struct arx_server *server, int forwarder,
                                        const char *bytes, int *length)
{
    int64_t caller = -1;

    *length -= (int)sizeof caller;
    if (*length >= (int)sizeof(struct arx_request_header))
        memcpy(&caller, bytes + *length, sizeof caller);
    if (caller < 0 || caller >= server->callers)
        arx_fail("a request from MPI rank %d is forwarded for nobody", forwarder);
    return (int)caller;
}

static void accept_request(struct arx_server *server, char *bytes, const MPI_Status *status)
{
    const double began = arx_server_begin_work(&server->state);
    int caller = status->MPI_SOURCE;
    int length;

    ARX_MPI(MPI_Get_count, status, MPI_BYTE, &length);
    if ((size_t)length < sizeof(struct arx_request_header))
        arx_fail("a request from MPI rank %d is cut short", caller);
    if (((const struct arx_request_header *)bytes)->is_forwarded)
        caller = caller_of_forwarded(server, caller, bytes, &length);
    if (is_next(server, caller, bytes))
        serve(server, caller, bytes, length);
    else
        keep_early_request(server, caller, bytes, length);
    if (server->early != NULL)
        serve_early_requests(server);
    arx_server_end_work(&server->state, began);
}

ARX_FLATTEN bool arx_server_poll(struct arx_server *server, bool thorough)
{
    struct arx_slots *slots = &server->slots;

    thorough |= ++server->idle_polls > IDLE_POLLS_BEFORE_THOROUGH;
    bool worked = arx_slots_poll(slots, thorough);

    for (size_t i = 0; i < slots->arrived; i++)
        accept_request(server, slots->requests[i], &slots->statuses[i]);
    if (worked || thorough)
        server->idle_polls = 0;
    if (++server->polls % POLLS_BETWEEN_OUTBOX_SCANS == 0 || thorough)
        worked |= arx_server_forward(server);
    if (server->state.waiters.count > 0)
        worked |= answer_waiters(server);
    if (server->leaving.count > 0 && (thorough || !worked))
        worked |= poll_replies(server);
    if (server->bulk.jobs.count > 0)
        worked |= arx_bulk_poll(&server->bulk, &server->state);
    return worked;
}

bool arx_server_has_bulk(const struct arx_server *server)
{
    return server->bulk.jobs.count > 0 || server->leaving.count > 0 ||
           server->slots.stalled.count > 0;
}

void arx_server_destroy(struct arx_server *server)
{
    /* The callers have all their replies, but MPI may not have said so here yet. */
    while (server->bulk.jobs.count > 0 || server->leaving.count > 0)
        arx_server_poll(server, true);
    arx_slots_close(&server->slots);
    ARX_FREE_LIST_DESTROY(server->free_replies);
    arx_underway_free(&server->leaving);
    arx_bulk_free(&server->bulk);
    arx_attachments_close(&server->state.attachments);
    free(server->state.outboxes.list);
    free(server->expected);
    free(server);
}
