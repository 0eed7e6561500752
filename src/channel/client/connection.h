/* A caller's connection to one server: its queue of messages, and its flow control.
 *
 * Commands are added to the last message of the queue, so whatever waits in the queue shares
 * messages. A message leaves the queue when the connection has credit for it, and is then in flight
 * until MPI has sent it and its reply, if it has one, has arrived. Messages finish in the order in
 * which they were sent. Nothing here waits: every function does what it can at once. */
#pragma once

#include "base/lists.h"
#include "channel/client/directory.h"
#include "channel/client/message.h"
#include "channel/staging.h"

#include <sys/queue.h>

struct arx_connection {
    int server;
    bool is_active;     /* something is queued, in flight or unacknowledged */
    bool is_backlogged; /* messages have been left in the queue */
    bool has_answered;  /* MPI has finished connecting to the server */
    TAILQ_ENTRY(arx_connection) active_link, backlog_link;
    uint32_t rank_bits; /* The arx_rank_bit of every target since the connection became active. */
    enum arx_op last_op;
    int last_proc;

    ARX_FIFO(struct arx_message) queue, in_flight;
    size_t calls_since_wait; /* counts only non-blocking calls */

    /* The flow-control account. Every message has a cost, and each of these counts is the sum of
     * the costs of all messages up to a certain one. `sent` counts up to the last message sent,
     * `written` up to the last with inline writes, `asked` up to the last that asked for an answer,
     * and `acknowledged` up to the last that the server is known to have carried out. */
    uint64_t sent, written, asked, acknowledged;
    size_t credit;
    arx_call_id acknowledged_call; /* the calls up to this one lie within `acknowledged` */

    /* The receive for an acknowledgement. At most one is awaited at a time. The message that asked
     * for the acknowledgement may finish before it arrives. */
    MPI_Request ack;
    uint32_t ack_credit;  /* receives the new credit */
    uint64_t sent_at_ack; /* the value of `sent` that it acknowledges */
    arx_call_id ack_call; /* the first call in the message that asked for it */
};

/* How transfers are cut into messages. The best way depends on the network; see client.c. */
struct arx_message_sizes {
    size_t longest_message;
    size_t longest_inline; /* a longer transfer goes as bulk requests, unless it is streamed */
    size_t smallest_bulk_piece;
    bool streams_short_rows; /* a long strided transfer goes as inline pieces too */
};

/* The state of the server channel. */
struct arx_client {
    struct arx_directory *directory;
    int *server_of;                      /* by world rank */
    struct arx_connection **connections; /* by the server's rank; NULL until the first use */
    TAILQ_HEAD(, arx_connection) active, backlogged;
    size_t pending; /* messages and active connections, which ARX_MAX_PENDING limits */
    size_t initial_credit;
    struct arx_message_sizes sizes;
    struct arx_message *free_messages;
    struct arx_staging staging;
};

/* The credit that a caller has before a server has granted any, in a job of `callers` processes. */
size_t arx_initial_credit(int callers);

/* The connection to the server of `proc`, or NULL unless it is active. */
ARX_INLINE struct arx_connection *arx_connection_find(const struct arx_client *client, int proc)
{
    struct arx_connection *connection = client->connections[client->server_of[proc]];

    return connection != NULL && connection->is_active ? connection : NULL;
}

/* Returns the connection to the server of `proc`, made active for a call of kind `op`. */
struct arx_connection *arx_connection_open(struct arx_client *client, int proc, enum arx_op op,
                                           arx_call_id call_id);

/* Appends an empty message to the queue, for the commands of call `call_id` and later ones. */
struct arx_message *arx_connection_append(struct arx_client *client,
                                          struct arx_connection *connection, arx_call_id call_id);

/* Sends queued messages for as long as there is credit. `awaited` is the last call that the caller
 * is about to wait for, or 0. */
void arx_connection_send(struct arx_client *client, struct arx_connection *connection,
                         arx_call_id awaited);

/* Holds the queued messages back, so that a later wait or poll sends them. */
void arx_connection_hold(struct arx_client *client, struct arx_connection *connection);

/* Returns whether the calls up to `call_id` are complete locally. Afterwards the connection may no
 * longer be active. */
bool arx_connection_test(struct arx_client *client, struct arx_connection *connection,
                         arx_call_id call_id, enum arx_wait_state state);

/* Sends the queue, and makes sure that the server will acknowledge the calls up to `latest_call`,
 * which is the last call that has been made. */
void arx_connection_start_fence(struct arx_client *client, struct arx_connection *connection,
                                arx_call_id latest_call);

/* Returns whether the server has carried out the calls up to `call_id`. */
bool arx_connection_test_fence(struct arx_client *client, struct arx_connection *connection,
                               arx_call_id call_id, arx_call_id latest_call);

bool arx_connection_has_unacknowledged_writes(struct arx_connection *connection);

/* The message that has been pending longest, or NULL. */
ARX_INLINE struct arx_message *arx_connection_oldest(const struct arx_connection *connection)
{
    return connection->in_flight.head ? connection->in_flight.head : connection->queue.head;
}
