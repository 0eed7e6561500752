#include "channel/client/connection.h"
#include "channel/client/flow_control.h"
#include "channel/client/outbox.h"
#include "profile/record.h"

#include <assert.h>

#define MAX_BULK_IN_FLIGHT 4

/* So many small non-blocking writes with no wait between them foretell more. */
#define WRITES_OF_A_BURST 4

enum { SEND_REQUEST, RECEIVE_REPLY, SEND_BULK_DATA };

#define FOR_CONNECTIONS(connection, client, ranks) \
    ARX_FOR_TARGETS (arx_connection, connection, &(client)->channel, ranks)

size_t arx_client_credit(int callers)
{
    return arx_min(arx_max(SERVER_BUDGET / (size_t)callers, MIN_CREDIT), MAX_CREDIT);
}

size_t arx_client_least_cost(int callers)
{
    return arx_client_credit(callers) /
           arx_min(arx_max(SERVER_MESSAGE_BUDGET / (size_t)callers, MIN_UNACKNOWLEDGED),
                   MAX_UNACKNOWLEDGED);
}

static struct arx_message *new_message(struct arx_client *client,
                                       const struct arx_connection *connection, arx_call_id call_id)
{
    struct arx_message *message = ARX_FREE_LIST_TAKE(client->free_messages);

    memset(message, 0, offsetof(struct arx_message, bytes));
    message->state = ARX_MESSAGE_QUEUED;
    message->call_id = call_id;
    message->op = connection->last_op;
    message->proc = connection->last_proc;
    message->last_unpacking = &message->unpackings;
    message->length = sizeof(struct arx_request_header);
    client->channel.pending++;
    return message;
}

static size_t cost_of(const struct arx_client *client, const struct arx_message *message)
{
    return cost_of_bytes(
        client,
        arx_max(message->length, message->answer == ARX_ANSWER_BULK ? 0 : message->reply_bytes));
}

/* The receive is posted while the request travels. */
static void post_request(struct arx_client *client, int server, struct arx_message *message)
{
    struct arx_directory *directory = client->directory;
    const bool is_bulk_write = message->bulk_data != NULL;

    header_of(message)->sequence = directory->sequence[server]++;
    message->state = ARX_MESSAGE_SENT;
    ARX_MPI_WITH(message->proc, MPI_Isend, message->bytes, (int)message->length, MPI_BYTE, server,
                 ARX_TAG_REQUEST, directory->requests, &message->requests[SEND_REQUEST]);
    if (message->answer >= ARX_ANSWER_REPLY)
        ARX_MPI(MPI_Irecv, is_bulk_write ? &message->refusal : message->reply,
                is_bulk_write ? 1 : (int)message->reply_bytes, MPI_BYTE, server,
                ARX_TAG_REPLY + header_of(message)->tag, directory->replies,
                &message->requests[RECEIVE_REPLY]);
    arx_counter_step(ARX_SERVER_REQUESTS);
}

static enum arx_attention attention_to(const struct arx_connection *connection,
                                       const struct arx_message *message)
{
    return message->is_awaited                        ? ARX_WAITS
           : message->call_id <= connection->attended ? connection->attention
                                                      : ARX_AWAY;
}

static void send_message(struct arx_client *client, struct arx_connection *connection,
                         struct arx_message *message)
{
    const uint8_t tag = connection->messages_sent++;

    assert(message->state == ARX_MESSAGE_QUEUED);
    if (message->answer == ARX_ANSWER_NONE &&
        should_ask_for_ack(client, connection, message->has_writes))
        message->answer = ARX_ANSWER_ACK;
    /* A first test says little: a caller that prefetches may test once and go away. */
    *header_of(message) = (struct arx_request_header){
        .answer = (uint8_t)message->answer,
        .may_pin = message->may_pin,
        .tag = tag,
        .attention =
            message->answer == ARX_ANSWER_BULK && attention_to(connection, message) == ARX_WAITS
                ? ARX_WAITS
                : ARX_AWAY};
    message->cost_so_far = connection->sent += cost_of(client, message);
    if (message->has_writes)
        connection->written = connection->sent;
    ARX_FIFO_APPEND(connection->in_flight, message);
    connection->messages_in_flight++;
    connection->bulk_in_flight += message->answer == ARX_ANSWER_BULK;

    message->requests[SEND_BULK_DATA] = message->requests[RECEIVE_REPLY] = MPI_REQUEST_NULL;
    if (message->reply == NULL && message->reply_bytes > 0)
        message->reply = message->staged =
            arx_staging_acquire(&client->channel.staging, message->reply_bytes);
    post_request(client, connection->dirty.slot, message);
    if (message->answer == ARX_ANSWER_ACK)
        expect_ack(client, connection);
    else if (message->answer != ARX_ANSWER_NONE)
        connection->asked = connection->sent;
    if (message->bulk_data != NULL)
        ARX_MPI_WITH(message->proc, MPI_Isend, message->bulk_data, (int)message->bulk_bytes,
                     MPI_BYTE, connection->dirty.slot, ARX_TAG_BULK_DATA + tag,
                     client->directory->replies, &message->requests[SEND_BULK_DATA]);
}

/* Repeats a refused request once the caller attends to it. */
static bool has_its_reply(struct arx_client *client, struct arx_connection *connection,
                          struct arx_message *message)
{
    MPI_Request *receive = &message->requests[RECEIVE_REPLY];
    MPI_Status status;
    int done;
    int bytes;

    if (message->answer != ARX_ANSWER_BULK)
        return is_done(receive);
    if (*receive != MPI_REQUEST_NULL) {
        ARX_MPI(MPI_Test, receive, &done, &status);
        if (!done)
            return false;
        ARX_MPI(MPI_Get_count, &status, MPI_BYTE, &bytes);
        if (bytes == ARX_REFUSAL_BYTES(message->op))
            message->state = ARX_MESSAGE_REFUSED;
    }
    if (message->state != ARX_MESSAGE_REFUSED)
        return true;
    if (attention_to(connection, message) != ARX_AWAY) {
        header_of(message)->attention = (uint8_t)attention_to(connection, message);
        post_request(client, connection->dirty.slot, message);
    }
    return false;
}

/* Messages retire in order, so overlapping gets land in order and one call id tells what is done.
 */
static void retire_finished(struct arx_client *client, struct arx_connection *connection)
{
    for (struct arx_message *message; (message = connection->in_flight.head) != NULL;) {
        if (!is_done(&message->requests[SEND_REQUEST]) ||
            !has_its_reply(client, connection, message) ||
            !is_done(&message->requests[SEND_BULK_DATA]))
            return;
        if (message->answer >= ARX_ANSWER_REPLY)
            connection->acknowledged = arx_max(connection->acknowledged, message->cost_so_far);
        if (connection->ack_covers <= connection->acknowledged)
            collect_ack(connection);
        arx_unpack(&client->channel.staging, message->unpackings, message->reply);
        arx_staging_release(&client->channel.staging, message->staged);
        connection->in_flight.head = message->next;
        connection->messages_in_flight--;
        connection->bulk_in_flight -= message->answer == ARX_ANSWER_BULK;
        ARX_FREE_LIST_PUT(client->free_messages, message);
        client->channel.pending--;
    }
}

static bool has_credit(const struct arx_client *client, const struct arx_connection *connection,
                       const struct arx_message *message)
{
    return unacknowledged(connection) + cost_of(client, message) <= client->credit &&
           connection->messages_in_flight < 2 * MAX_UNACKNOWLEDGED &&
           (message->answer != ARX_ANSWER_BULK || connection->bulk_in_flight < MAX_BULK_IN_FLIGHT);
}

static void send_queued(struct arx_client *client, struct arx_connection *connection)
{
    for (struct arx_message *message; (message = connection->queue.head) != NULL;) {
        if (unacknowledged(connection) >= client->credit / 2 ||
            !has_credit(client, connection, message)) {
            collect_ack(connection);
            retire_finished(client, connection);
        }
        if (!has_credit(client, connection, message)) {
            /* If no answer is on its way, only an empty message can bring credit back. */
            if (connection->asked <= connection->acknowledged &&
                connection->in_flight.head == NULL && connection->ack == MPI_REQUEST_NULL)
                send_message(client, connection, new_message(client, connection, message->call_id));
            return;
        }
        connection->queue.head = message->next;
        send_message(client, connection, message);
    }
}

/* A long run of small non-blocking moves fills whole messages. */
void arx_client_push(struct arx_client *client, const struct arx_move *move)
{
    struct arx_connection *connection = arx_channel_target(&client->channel, move->region->proc);
    const struct arx_message *last = connection->queue.tail;
    const bool is_tiny_write =
        move->op != ARX_GET && move->reach.high - move->reach.low <= ARX_SURELY_EAGER;

    if (move->is_blocking ||
        ++connection->unwaited <= (is_tiny_write ? WRITES_OF_A_BURST : MAX_UNACKNOWLEDGED) ||
        last->answer == ARX_ANSWER_BULK ||
        (size_t)(move->reach.high - move->reach.low) > ARX_MESSAGE_BYTES / 4)
        send_queued(client, connection);
}

/* A reply that goes straight to the caller's memory cannot carry a second result. */
static bool can_take(const struct arx_message *message, size_t request_bytes, size_t reply_bytes)
{
    return message->answer != ARX_ANSWER_BULK &&
           message->length + request_bytes <= ARX_MESSAGE_BYTES &&
           (reply_bytes == 0 ||
            (message->reply == NULL &&
             arx_padded(message->reply_bytes) + reply_bytes <= ARX_MESSAGE_BYTES));
}

struct arx_message *arx_message_for(struct arx_client *client, const struct arx_move *move,
                                    size_t request_bytes, size_t reply_bytes, bool is_bulk)
{
    struct arx_connection *connection = open_connection(client, move->region->proc);
    struct arx_message *message = connection->queue.head != NULL ? connection->queue.tail : NULL;

    note_move(connection, move);
    if (message == NULL || is_bulk || !can_take(message, request_bytes, reply_bytes)) {
        send_queued(client, connection);
        message = new_message(client, connection, move->call_id);
        ARX_FIFO_APPEND(connection->queue, message);
    }
    message->is_awaited = move->is_blocking;
    if (is_bulk)
        message->answer = ARX_ANSWER_BULK;
    else if (reply_bytes > 0)
        message->answer = ARX_ANSWER_REPLY;
    /* A bulk write needs no ordering: it completes locally only with its reply, and by then it has
     * landed. */
    message->has_writes |= !is_bulk && (move->op == ARX_PUT || move->op == ARX_ACC);
    return message;
}

static bool is_complete(struct arx_client *client, struct arx_connection *connection,
                        arx_call_id call_id, enum arx_attention attention)
{
    connection->unwaited = 0;
    connection->attention = attention;
    connection->attended = call_id;
    retire_finished(client, connection);
    send_queued(client, connection);
    connection->attention = ARX_AWAY;
    return oldest_of(connection) == NULL || oldest_of(connection)->call_id > call_id;
}

static bool is_fenced(struct arx_client *client, struct arx_connection *connection)
{
    if (is_complete(client, connection, ARX_EVERY_CALL, ARX_WAITS))
        collect_ack(connection);
    return is_idle(connection);
}

void arx_client_advance(struct arx_channel *channel)
{
    struct arx_client *client = (struct arx_client *)channel;

    FOR_CONNECTIONS (connection, client, ARX_ALL_RANKS)
        send_queued(client, connection);
}

/* While it waits for one server, the caller keeps its queues for the others moving. */
static bool poll_for(struct arx_client *client, struct arx_connection *connection,
                     arx_call_id call_id, bool fences)
{
    if (fences ? is_fenced(client, connection)
               : is_complete(client, connection, call_id, ARX_WAITS))
        return true;
    if (client->channel.target_count > 1)
        arx_client_advance(&client->channel);
    return false;
}

/* Tells the profile what the caller is about to wait for, and returns that target. */
static int observe(const struct arx_connection *connection)
{
    const struct arx_message *oldest = oldest_of(connection);
    const int proc = oldest != NULL ? oldest->proc : connection->last_proc;

    arx_profile_blame(oldest != NULL ? oldest->op : connection->last_op, proc);
    return proc;
}

static void wait_for(struct arx_client *client, struct arx_connection *connection,
                     arx_call_id call_id, bool fences)
{
    const int proc = observe(connection);

    ARX_TEST_UNTIL(poll_for(client, connection, call_id, fences),
                   describe_wait(connection->dirty.slot), proc);
}

bool arx_client_complete(struct arx_channel *channel, struct arx_ranks ranks, arx_call_id call_id,
                         bool may_wait, bool has_writes)
{
    struct arx_client *client = (struct arx_client *)channel;
    bool done = true;

    /* A server keeps each caller's order anyway. */
    (void)has_writes;
    if (may_wait)
        arx_outbox_end_run(client);
    FOR_CONNECTIONS (connection, client, ranks) {
        if (may_wait) {
            wait_for(client, connection, call_id, false);
        } else {
            observe(connection);
            done &= is_complete(client, connection, call_id, ARX_TESTING);
        }
        close_if_idle(client, connection);
    }
    return done;
}

void arx_client_start_fence(struct arx_channel *channel, struct arx_ranks ranks)
{
    struct arx_client *client = (struct arx_client *)channel;

    arx_outbox_end_run(client);
    FOR_CONNECTIONS (connection, client, ranks) {
        __auto_type queue = &connection->queue;

        if (queue->head == NULL && connection->asked < connection->sent) {
            struct arx_message *empty = new_message(client, connection, 0);

            ARX_FIFO_APPEND(*queue, empty);
        }
        if (queue->head != NULL && queue->tail->answer == ARX_ANSWER_NONE)
            queue->tail->answer = ARX_ANSWER_REPLY;
        send_queued(client, connection);
    }
}

void arx_client_fence(struct arx_channel *channel, struct arx_ranks ranks)
{
    struct arx_client *client = (struct arx_client *)channel;

    arx_client_start_fence(channel, ranks);
    FOR_CONNECTIONS (connection, client, ranks) {
        wait_for(client, connection, ARX_EVERY_CALL, true);
        close_if_idle(client, connection);
    }
}

bool arx_client_must_precede(struct arx_channel *channel, const struct arx_move *move)
{
    struct arx_connection *connection = arx_channel_target(channel, move->region->proc);

    if (connection == NULL || connection->written <= connection->acknowledged)
        return false;
    collect_ack(connection);
    return connection->written > connection->acknowledged;
}
