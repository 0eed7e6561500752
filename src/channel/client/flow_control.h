/* Credit and acknowledgements, which queued messages and exchanges share. */
#pragma once

#include "channel/client/messages.h"
#include "procs/polling.h"

#include <stdio.h>

/* What a server has not received yet waits in its MPI's memory. A message costs its length, but at
 * least a share of the caller's credit, and the credit shrinks in a large job to keep the callers'
 * sum near the budget. Sequence numbers have 8 bits, so at most 127 requests may be outstanding. */
#define SERVER_BUDGET (64 * ARX_MIB)
#define MAX_CREDIT (512 * ARX_KIB)
#define MIN_CREDIT (2 * ARX_MESSAGE_BYTES)
#define MAX_UNACKNOWLEDGED 32

/* A network card that matches messages has room for only so many, whatever their length. */
#define SERVER_MESSAGE_BUDGET 16384
#define MIN_UNACKNOWLEDGED 2

static inline struct arx_connection *open_connection(struct arx_client *client, int proc)
{
    struct arx_connection *connection = arx_channel_target(&client->channel, proc);

    if (connection == NULL) {
        connection = arx_channel_add_target(&client->channel, proc, sizeof *connection);
        connection->ack = MPI_REQUEST_NULL;
        client->channel.pending++;
    }
    return connection;
}

static inline void note_move(struct arx_connection *connection, const struct arx_move *move)
{
    connection->dirty.rank_bits |= arx_rank_bit(move->region->proc);
    connection->last_op = move->op;
    connection->last_proc = move->region->proc;
}

static inline bool is_idle(const struct arx_connection *connection)
{
    return connection->queue.head == NULL && connection->in_flight.head == NULL &&
           connection->acknowledged == connection->sent && connection->ack == MPI_REQUEST_NULL;
}

static inline void close_if_idle(struct arx_client *client, struct arx_connection *connection)
{
    if (!is_idle(connection))
        return;
    client->channel.pending--;
    arx_channel_remove_target(&client->channel, &connection->dirty);
}

static inline const struct arx_message *oldest_of(const struct arx_connection *connection)
{
    return connection->in_flight.head ? connection->in_flight.head : connection->queue.head;
}

static inline size_t cost_of_bytes(const struct arx_client *client, size_t bytes)
{
    return arx_max(bytes, client->least_cost);
}

static inline size_t unacknowledged(const struct arx_connection *connection)
{
    return connection->sent - connection->acknowledged;
}

/* The first write after a pause asks at once, so that a fence behind it needs no message of its
 * own. A stream asks when half its credit is used, so that credit returns before it runs out. */
static inline bool should_ask_for_ack(const struct arx_client *client,
                                      const struct arx_connection *connection, bool has_writes)
{
    return connection->ack == MPI_REQUEST_NULL &&
           ((unacknowledged(connection) == 0 && has_writes) ||
            unacknowledged(connection) >= client->credit / 2);
}

static inline void expect_ack(const struct arx_client *client, struct arx_connection *connection)
{
    connection->asked = connection->ack_covers = connection->sent;
    ARX_MPI(MPI_Irecv, NULL, 0, MPI_BYTE, connection->dirty.slot, ARX_TAG_ACK,
            client->directory->replies, &connection->ack);
}

static inline struct arx_request_header *header_of(struct arx_message *message)
{
    return (struct arx_request_header *)message->bytes;
}

static inline bool is_done(MPI_Request *request)
{
    int done = true;

    if (*request != MPI_REQUEST_NULL)
        ARX_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
    return done;
}

static inline void collect_ack(struct arx_connection *connection)
{
    if (connection->ack != MPI_REQUEST_NULL && is_done(&connection->ack))
        connection->acknowledged = arx_max(connection->acknowledged, connection->ack_covers);
}

/* For the watchdog. */
static inline const char *describe_wait(int server)
{
    static char what[64]; /* under the router's lock */

    if (ARX_UNLIKELY(arx_waits_recorded))
        snprintf(what, sizeof what, "the server in MPI rank %d to reach a target", server);
    return what;
}
