/* A caller's connection to one server, which queues messages and applies flow control.
 *
 * New commands are added to the last message of the queue, so commands that have to wait are sent
 * together. A message leaves the queue when the connection has enough credit, which is the number
 * of bytes that the server allows to be unacknowledged. The message is then in flight until MPI has
 * sent it and any reply has arrived. Messages finish in the order in which they were sent. No
 * function here blocks. */
#pragma once

#include "base/lists.h"
#include "channel/client/coalescing.h"
#include "channel/client/directory.h"
#include "channel/client/message.h"
#include "channel/staging.h"

#include <sys/queue.h>

struct arx_connection {
    int server;         /* the server's rank in the directory's communicators */
    bool is_active;     /* some message is queued, in flight or unacknowledged */
    bool is_backlogged; /* queued messages are waiting for credit or for more commands */
    bool has_answered;  /* the server has answered once, so MPI has finished connecting */
    TAILQ_ENTRY(arx_connection) active_link, backlog_link;
    /* A mask of the ranks that have been targets since the connection became active. Each rank sets
     * the bit that arx_rank_bit returns for it. */
    uint32_t rank_bits;
    enum arx_op last_op; /* the latest call's operation, for the profile */
    int last_proc;       /* the latest call's target */

    ARX_FIFO(struct arx_message) queue, in_flight;
    /* The number of short non-blocking calls to this server since the last test or wait. */
    size_t calls_since_wait;

    /* The counters for flow control. Every message has a cost in bytes, and each counter is the
     * total cost of all messages up to a certain message. `sent` counts up to the last message
     * sent, `written` up to the last message with inline writes, `asked` up to the last message
     * that asked for an answer, and `acknowledged` up to the last message that the server is known
     * to have carried out. */
    uint64_t sent, written, asked, acknowledged;
    size_t credit; /* how many bytes of cost may be unacknowledged */
    /* The server has acknowledged all messages of the calls with ids up to this value. */
    arx_call_id acknowledged_call;

    /* The posted receive for an acknowledgement, or MPI_REQUEST_NULL. A connection awaits at most
     * one acknowledgement at a time. The receive is kept here and not in the message that asked for
     * the acknowledgement, because that message may be freed before the acknowledgement arrives. */
    MPI_Request ack;
    uint32_t ack_credit;  /* the receive buffer of `ack`, which gets the new credit */
    uint64_t sent_at_ack; /* the value of `sent` when the acknowledgement was requested */
    arx_call_id ack_call; /* the first call in the message that requested the acknowledgement */
};

/* The sizes by which transfers are cut into messages. client.c chooses them to suit the network. */
struct arx_message_sizes {
    size_t longest_message; /* the most bytes in an inline request or its reply */
    /* A strided transfer is cut into pieces of about this many bytes or more. */
    size_t smallest_bulk_piece;
};

/* The state of the server channel. */
struct arx_client {
    struct arx_directory *directory;
    int *server_of; /* for each world rank, the rank of its server */
    /* Indexed by the server's rank. An entry is NULL until that server is first used. */
    struct arx_connection **connections;
    TAILQ_HEAD(, arx_connection) active, backlogged;
    /* The number of unfinished messages plus active connections. ARX_MAX_PENDING limits it. */
    size_t pending;
    size_t initial_credit;
    struct arx_message_sizes sizes;
    struct arx_wait_history wait_history;
    struct arx_message *free_messages;
    struct arx_staging staging;
};

/* Returns how many bytes a caller may have unacknowledged at a server that has not granted it any
 * credit yet. `callers` is the number of processes in the job. */
size_t arx_initial_credit(int callers);

/* Returns the connection to the server of `proc`, or NULL if that connection is not active. */
ARX_INLINE struct arx_connection *arx_connection_find(const struct arx_client *client, int proc)
{
    struct arx_connection *connection = client->connections[client->server_of[proc]];

    return connection != NULL && connection->is_active ? connection : NULL;
}

/* Returns the connection to the server of `proc`, after creating or activating it if necessary.
 * `op` and `call_id` describe the call that is about to use the connection. */
struct arx_connection *arx_connection_open(struct arx_client *client, int proc, enum arx_op op,
                                           arx_call_id call_id);

/* Appends an empty message to the queue, for the commands of call `call_id` and later ones. */
struct arx_message *arx_connection_append(struct arx_client *client,
                                          struct arx_connection *connection, arx_call_id call_id);

/* Sends queued messages for as long as there is credit. If the caller is about to wait, `awaited`
 * is the id of the last call that it will wait for; otherwise `awaited` is 0. */
void arx_connection_send(struct arx_client *client, struct arx_connection *connection,
                         arx_call_id awaited);

/* Leaves the queued messages unsent, and lists the connection as backlogged so that a later wait or
 * poll sends them. */
void arx_connection_hold(struct arx_client *client, struct arx_connection *connection);

/* Returns whether the calls up to `call_id` are complete locally. If nothing at all remains
 * pending, the connection becomes inactive. */
bool arx_connection_test(struct arx_client *client, struct arx_connection *connection,
                         arx_call_id call_id, enum arx_wait_state state);

/* Sends the queued messages, and makes sure that the server will acknowledge every call so far.
 * `latest_call` is the id of the process's newest call. */
void arx_connection_start_fence(struct arx_client *client, struct arx_connection *connection,
                                arx_call_id latest_call);

/* Returns whether the server has carried out the calls up to `call_id`. */
bool arx_connection_test_fence(struct arx_client *client, struct arx_connection *connection,
                               arx_call_id call_id, arx_call_id latest_call);

bool arx_connection_has_unacknowledged_writes(struct arx_connection *connection);

/* Returns the connection's oldest unfinished message, or NULL if there is none. */
ARX_INLINE struct arx_message *arx_connection_oldest(const struct arx_connection *connection)
{
    return connection->in_flight.head ? connection->in_flight.head : connection->queue.head;
}
