#include "channel/client/exchange.h"

#include "channel/client/connection.h"
#include "channel/client/flow_control.h"
#include "channel/client/outbox.h"
#include "profile/record.h"

/* Reading the clock would cost the other exchanges a few percent. */
#define TIMED_ONE_IN 32

bool arx_client_can_exchange(const struct arx_client *client, int proc, size_t bytes)
{
    const struct arx_connection *connection = arx_channel_target(&client->channel, proc);

    return connection == NULL ||
           (oldest_of(connection) == NULL &&
            unacknowledged(connection) + cost_of_bytes(client, bytes) <= client->credit);
}

static bool is_done_or_advance(struct arx_client *client, MPI_Request *request)
{
    if (is_done(request))
        return true;
    if (client->channel.target_count > 0)
        arx_client_advance(&client->channel);
    return false;
}

/* A reply acknowledges everything before it. */
static void note_reply(struct arx_client *client, int proc)
{
    struct arx_connection *connection = arx_channel_target(&client->channel, proc);

    if (connection == NULL)
        return;
    connection->acknowledged = connection->asked = connection->sent;
    collect_ack(connection);
    close_if_idle(client, connection);
}

static void note_write(struct arx_client *client, struct arx_connection *connection,
                       const struct arx_move *move)
{
    note_move(connection, move);
    connection->unwaited = 0;
    connection->sent += cost_of_bytes(client, client->exchanged.length);
    if (move->op != ARX_RMW)
        connection->written = connection->sent;
    if (header_of(&client->exchanged)->answer == ARX_ANSWER_ACK)
        expect_ack(client, connection);
}

static void send_exchanged(struct arx_client *client, int proc, int server, MPI_Request *send)
{
    const struct arx_message *message = &client->exchanged;

    if (message->length <= ARX_SURELY_EAGER)
        ARX_MPI_WITH(proc, MPI_Send, message->bytes, (int)message->length, MPI_BYTE, server,
                     ARX_TAG_REQUEST, client->directory->requests);
    else
        ARX_MPI_WITH(proc, MPI_Isend, message->bytes, (int)message->length, MPI_BYTE, server,
                     ARX_TAG_REQUEST, client->directory->requests, send);
}

void arx_client_exchange(struct arx_client *client, const struct arx_move *move, void *reply,
                         size_t reply_bytes)
{
    struct arx_directory *directory = client->directory;
    struct arx_message *message = &client->exchanged;
    const int proc = move->region->proc;
    const int server = client->channel.slot_of[proc];
    const uint8_t sequence = directory->sequence[server]++;
    struct arx_connection *connection = reply_bytes == 0 ? open_connection(client, proc) : NULL;
    const double began = sequence % TIMED_ONE_IN == 0 ? arx_clock_now() : 0;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive;

    if (connection != NULL && unacknowledged(connection) >= client->credit / 2)
        collect_ack(connection);
    const enum arx_answer answer = connection == NULL ? ARX_ANSWER_REPLY
                                   : should_ask_for_ack(client, connection, move->op != ARX_RMW)
                                       ? ARX_ANSWER_ACK
                                       : ARX_ANSWER_NONE;

    *header_of(message) = (struct arx_request_header){sequence, (uint8_t)answer, message->may_pin,
                                                      ARX_WAITS, .tag = sequence};
    arx_profile_blame(move->op, proc);
    if (client->run.writes <= client->run.unheld || !arx_outbox_open(client, server))
        send_exchanged(client, proc, server, &send);
    if (connection != NULL)
        note_write(client, connection, move);
    else
        ARX_MPI(MPI_Irecv, reply, (int)reply_bytes, MPI_BYTE, server, ARX_TAG_REPLY + sequence,
                directory->replies, &receive);
    arx_counter_step(ARX_SERVER_REQUESTS);
    ARX_TEST_UNTIL(is_done_or_advance(client, &send), describe_wait(server), proc);
    if (connection != NULL)
        return;
    ARX_TEST_UNTIL(is_done_or_advance(client, &receive), describe_wait(server), proc);
    if (sequence % TIMED_ONE_IN == 0 && !arx_world_is_on_node(proc))
        client->has_quick_network |= arx_clock_now() - began < ARX_QUICK_ROUND_TRIP;
    note_reply(client, proc);
}
