/* Receiving requests, in each caller's order, and answering them. */
#include "server/server.h"

#include "base/clock.h"
#include "server/bulk.h"

#include <limits.h>
#include <stdlib.h>

/* Twice what one caller may have outstanding, so that a caller which stalls cannot hold all. */
#define SLOTS 64

enum slot_state {
    POSTED,
    EARLY,    /* it has overtaken an earlier request of its caller */
    REPLYING, /* the send has not completed yet */
};

struct slot {
    enum slot_state state;
    int caller;
    int length;
    _Alignas(8) char request[ARX_MESSAGE_BYTES];
    _Alignas(8) char reply[ARX_MESSAGE_BYTES];
};

struct arx_server {
    MPI_Comm requests, replies;
    struct arx_server_state state;
    struct arx_bulk bulk;
    uint8_t *expected; /* by caller: the next sequence number */
    int early, replying;
    unsigned long posts;
    int oldest; /* the posted slot that the next request will most likely arrive in */
    unsigned long order[SLOTS]; /* in which MPI fills the posted slots; ULONG_MAX for the others */
    MPI_Request pending[SLOTS];
    struct slot slots[SLOTS];
};

static void find_oldest(struct arx_server *server)
{
    server->oldest = 0;
    for (int i = 1; i < SLOTS; i++)
        if (server->order[i] < server->order[server->oldest])
            server->oldest = i;
}

static void post(struct arx_server *server, int i)
{
    server->slots[i].state = POSTED;
    server->order[i] = server->posts++;
    ARX_MPI(MPI_Irecv, server->slots[i].request, (int)ARX_MESSAGE_BYTES, MPI_BYTE, MPI_ANY_SOURCE,
            ARX_TAG_REQUEST, server->requests, &server->pending[i]);
}

struct arx_server *arx_server_create(const struct arx_directory *directory,
                                     struct arx_mailbox mailbox)
{
    struct arx_server *server = arx_new(1, sizeof *server);

    server->requests = directory->requests;
    server->replies = server->bulk.comm = directory->replies;
    server->state.regions.mailbox = mailbox;
    server->expected = arx_new((size_t)directory->size, sizeof *server->expected);
    for (int i = 0; i < SLOTS; i++)
        post(server, i);
    return server;
}

static const struct arx_request_header *header_of(const struct slot *slot)
{
    return (const struct arx_request_header *)slot->request;
}

/* The slot is posted again unless its reply is still leaving. */
static void serve(struct arx_server *server, int i)
{
    struct slot *slot = &server->slots[i];
    const struct arx_request_header *header = header_of(slot);
    const struct arx_request request = {slot->caller, header, slot->request + sizeof *header,
                                        slot->request + slot->length};
    int is_sent = true;

    server->expected[slot->caller]++;
    server->state.load.requests++;
    if (header->answer == ARX_ANSWER_BULK) {
        arx_bulk_accept(&server->bulk, &server->state, request);
    } else {
        const size_t length = arx_execute(&server->state, request, slot->reply);

        if (header->answer != ARX_ANSWER_NONE) {
            /* An owner may load the data as soon as the caller tells it. */
            atomic_thread_fence(memory_order_seq_cst);
            ARX_MPI(MPI_Isend, slot->reply, (int)length, MPI_BYTE, slot->caller,
                    header->answer == ARX_ANSWER_ACK ? ARX_TAG_ACK
                                                     : ARX_TAG_REPLY + header->sequence,
                    server->replies, &server->pending[i]);
            ARX_MPI(MPI_Test, &server->pending[i], &is_sent, MPI_STATUS_IGNORE);
        }
    }
    if (is_sent) {
        post(server, i);
    } else {
        slot->state = REPLYING;
        server->replying++;
    }
}

static bool is_next(const struct arx_server *server, const struct slot *slot)
{
    return header_of(slot)->sequence == server->expected[slot->caller];
}

static void serve_early_slots(struct arx_server *server)
{
    for (int i = 0; i < SLOTS && server->early > 0; i++)
        if (server->slots[i].state == EARLY && is_next(server, &server->slots[i])) {
            server->early--;
            serve(server, i);
            i = -1;
        }
}

static void finish_slot(struct arx_server *server, int i, const MPI_Status *status)
{
    struct slot *slot = &server->slots[i];

    if (slot->state == REPLYING) {
        server->replying--;
        post(server, i);
        return;
    }
    const double began = arx_clock_now();
    server->order[i] = ULONG_MAX;
    slot->caller = status->MPI_SOURCE;
    ARX_MPI(MPI_Get_count, status, MPI_BYTE, &slot->length);
    if ((size_t)slot->length < sizeof(struct arx_request_header))
        arx_fail("a request from MPI rank %d is cut short", slot->caller);
    if (is_next(server, slot)) {
        serve(server, i);
        serve_early_slots(server);
    } else {
        slot->state = EARLY;
        server->early++;
    }
    server->state.load.busy_seconds += arx_clock_now() - began;
}

static bool poll_oldest_slot(struct arx_server *server)
{
    MPI_Status status;
    int arrived;

    ARX_MPI(MPI_Test, &server->pending[server->oldest], &arrived, &status);
    if (arrived)
        finish_slot(server, server->oldest, &status);
    return arrived;
}

static bool poll_all_slots(struct arx_server *server)
{
    MPI_Status statuses[SLOTS];
    int finished[SLOTS];
    int count;

    ARX_MPI(MPI_Testsome, SLOTS, server->pending, &count, finished, statuses);
    for (int i = 0; i < count; i++)
        finish_slot(server, finished[i], &statuses[i]);
    return count > 0;
}

bool arx_server_poll(struct arx_server *server, bool thorough)
{
    const bool needs_all = thorough || server->early > 0 || server->replying > 0;
    bool worked = needs_all ? poll_all_slots(server) : poll_oldest_slot(server);

    if (worked)
        find_oldest(server);
    if (server->bulk.jobs != NULL)
        worked |= arx_bulk_poll(&server->bulk, &server->state);
    return worked;
}

bool arx_server_has_bulk(const struct arx_server *server)
{
    return server->bulk.jobs != NULL || server->replying > 0;
}

int arx_server_goodbyes(const struct arx_server *server)
{
    return server->state.goodbyes;
}

void arx_server_destroy(struct arx_server *server)
{
    /* The callers have all their replies, but MPI may not have said so here yet. */
    while (arx_server_has_bulk(server))
        arx_server_poll(server, true);
    for (int i = 0; i < SLOTS; i++) {
        ARX_MPI(MPI_Cancel, &server->pending[i]);
        ARX_MPI(MPI_Wait, &server->pending[i], MPI_STATUS_IGNORE);
    }
    arx_bulk_free(&server->bulk);
    arx_regions_close(&server->state.regions);
    free(server->expected);
    free(server);
}
