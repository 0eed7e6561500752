#include "channel/client/connection.h"

#include "base/clock.h"
#include "procs/mpi_calls.h"

/* The minimum credit that a message uses. However short a message is, it takes about this many
 * bytes of MPI's memory or of a socket's buffer. */
#define MIN_MESSAGE_COST ARX_KIB

/* The credit that a bulk request uses if it sends data or has a staging buffer. The data is not
 * counted in full, because it normally waits at the sender until the server is ready. This cost
 * limits how many of the server's buffers one caller can occupy at a time. */
#define BULK_REQUEST_COST (8 * ARX_KIB)

/* A caller's initial credit is TOTAL_INITIAL_CREDIT divided by the number of callers, which bounds
 * what MPI must buffer if every rank sends to one server. But the credit is at least
 * MIN_INITIAL_CREDIT, enough for a few dozen small requests, because a program that prefetches
 * goes on to compute and does not wait for more credit. */
#ifdef ARX_TINY_LIMITS
#define TOTAL_INITIAL_CREDIT 0
#define MIN_INITIAL_CREDIT ARX_MIN_CREDIT
#else
#define TOTAL_INITIAL_CREDIT (256 * ARX_MIB)
#define MIN_INITIAL_CREDIT (32 * ARX_KIB)
#endif

/* After waiting this many seconds for a bulk request, the caller suspects that the server has no
 * buffer for the request, and tells the server that it is waiting. */
#define SECONDS_BEFORE_EXPEDITING 2e-3

size_t arx_initial_credit(int callers)
{
    return arx_min(arx_max(TOTAL_INITIAL_CREDIT / (size_t)callers, MIN_INITIAL_CREDIT),
                   ARX_MAX_CREDIT);
}

struct arx_connection *arx_connection_open(struct arx_client *client, int proc, enum arx_op op,
                                           arx_call_id call_id)
{
    const int server = client->server_of[proc];
    struct arx_connection *connection = client->connections[server];

    if (ARX_UNLIKELY(connection == NULL)) {
        connection = client->connections[server] = arx_table_new(1, sizeof *connection);
        *connection = (struct arx_connection){.server = server, .ack = MPI_REQUEST_NULL};
    }
    if (!connection->is_active) {
        connection->is_active = true;
        connection->rank_bits = 0;
        connection->acknowledged_call = call_id - 1;
        /* Start again from the initial credit, because the credit that the server granted earlier
         * says nothing about its present backlog. */
        connection->credit = client->initial_credit;
        TAILQ_INSERT_TAIL(&client->active, connection, active_link);
        client->pending++;
    }
    connection->rank_bits |= arx_rank_bit(proc);
    connection->last_op = op;
    connection->last_proc = proc;
    return connection;
}

static void close_if_idle(struct arx_client *client, struct arx_connection *connection)
{
    if (arx_connection_oldest(connection) != NULL || connection->acknowledged < connection->sent ||
        connection->ack != MPI_REQUEST_NULL)
        return;
    connection->is_active = false;
    TAILQ_REMOVE(&client->active, connection, active_link);
    client->pending--;
}

static struct arx_message *new_message(struct arx_client *client,
                                       const struct arx_connection *connection, arx_call_id call_id)
{
    struct arx_message *message = client->free_messages;

    if (ARX_LIKELY(message != NULL))
        client->free_messages = message->next;
    else
        message = arx_resize(NULL, 1, sizeof *message);
    message->answer = ARX_ANSWER_NONE;
    message->wait_state = ARX_CALLER_COMPUTES;
    message->call_id = call_id;
    message->op = connection->last_op;
    message->proc = connection->last_proc;
    message->has_writes = message->lands_in_order = false;
    message->awaited_since = 0;
    message->length = message->reply_bytes = message->destination_count = 0;
    message->capacity = client->sizes.longest_message;
    message->last_command = NULL;
    message->bulk_data = message->staged = NULL;
    message->send = message->send_data = message->receive = MPI_REQUEST_NULL;
    client->pending++;
    return message;
}

struct arx_message *arx_connection_append(struct arx_client *client,
                                          struct arx_connection *connection, arx_call_id call_id)
{
    struct arx_message *message = new_message(client, connection, call_id);

    ARX_FIFO_APPEND(connection->queue, message);
    return message;
}

static bool is_done(MPI_Request *request)
{
    int done = true;

    if (*request != MPI_REQUEST_NULL)
        ARX_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
    return done;
}

/* Records that the server has answered a message, and so has carried out all messages up to that
 * one. `cost` is the value of `connection->sent` just after the message was sent, and `call_id` is
 * the first call in the message. That call may have more commands in later messages, so only the
 * earlier calls count as acknowledged. */
static void record_answer(struct arx_connection *connection, uint64_t cost, arx_call_id call_id)
{
    connection->has_answered = true;
    if (cost > connection->acknowledged) {
        connection->acknowledged = cost;
        connection->acknowledged_call = call_id - 1;
    }
}

static void collect_ack(struct arx_connection *connection)
{
    if (connection->ack == MPI_REQUEST_NULL || !is_done(&connection->ack))
        return;
    record_answer(connection, connection->sent_at_ack, connection->ack_call);
    connection->credit = connection->ack_credit;
}

/* Returns how many bytes of credit a message uses. An inline request costs at least a quarter of
 * the length of its reply, because the server has to keep the reply if MPI cannot send it
 * eagerly. */
static size_t credit_cost_of(const struct arx_message *message)
{
    if (message->answer == ARX_ANSWER_BULK)
        return message->bulk_data != NULL || message->staged != NULL ? BULK_REQUEST_COST
                                                                     : MIN_MESSAGE_COST;
    return arx_max(arx_max(message->length, message->reply_bytes / 4), MIN_MESSAGE_COST);
}

/* Returns whether `message` should ask the server for an acknowledgement. A write asks if all
 * earlier messages have been acknowledged, so that a fence after the write needs no message of its
 * own. In a long run of messages, a message asks whenever half of the credit has been used, so that
 * new credit arrives before the old runs out. */
static bool should_ask_for_ack(struct arx_connection *connection, const struct arx_message *message)
{
    if (connection->sent + credit_cost_of(message) - connection->asked >= connection->credit / 2)
        collect_ack(connection);
    else if (connection->acknowledged < connection->sent || !message->has_writes)
        return false;
    return connection->ack == MPI_REQUEST_NULL;
}

/* Chooses the buffer into which MPI receives the reply. If possible, a reply with a single
 * contiguous result is received straight into the caller's memory, and then needs no unpacking. */
static char *choose_reply_buffer(struct arx_message *message)
{
    if (message->staged != NULL)
        return message->staged;
    if (message->destination_count != 1 || message->lands_in_order)
        return message->reply;
    message->destination_count = 0;
    return message->destinations[0].address;
}

static void send_bulk_data(const struct arx_directory *directory, int server,
                           struct arx_message *message)
{
    ARX_MPI_WITH(message->proc, MPI_Isend, message->bulk_data, (int)message->bulk_bytes, MPI_BYTE,
                 server, ARX_TAG_BULK_DATA + (int)message->sequence, directory->replies,
                 &message->send_data);
}

static void send_message(struct arx_client *client, struct arx_connection *connection,
                         struct arx_message *message)
{
    const struct arx_directory *directory = client->directory;
    const int server = connection->server;
    const unsigned sequence = message->sequence =
        directory->sequence[server]++ % ARX_SEQUENCE_MODULUS;

    if (message->answer == ARX_ANSWER_NONE && should_ask_for_ack(connection, message))
        message->answer = ARX_ANSWER_ACK;
    /* A server may park a bulk write that needs one of its buffers. Such a write sends its data
     * first, so that the server can take the data out of MPI's queue of unexpected messages as soon
     * as it sees the request. Any other write is quicker if the server posts its receive early. */
    const bool has_data = message->bulk_data != NULL;
    const bool sends_data_first = has_data && arx_bulk_needs_buffer(message->last_command);

    if (sends_data_first)
        send_bulk_data(directory, server, message);
    const int tag = arx_tag_of_header(
        (struct arx_request_header){sequence, message->answer, message->wait_state});

    if (message->wait_state == ARX_CALLER_WAITS && message->length <= ARX_ALWAYS_EAGER_BYTES &&
        connection->has_answered)
        ARX_MPI_WITH(message->proc, MPI_Send, message->request, (int)message->length, MPI_BYTE,
                     server, tag, directory->requests);
    else
        ARX_MPI_WITH(message->proc, MPI_Isend, message->request, (int)message->length, MPI_BYTE,
                     server, tag, directory->requests, &message->send);
    if (has_data && !sends_data_first)
        send_bulk_data(directory, server, message);

    /* The bookkeeping and the receive for the answer come after the send, so that they overlap with
     * the request's time on the network. */
    message->cost_before = connection->sent;
    message->cost_after = connection->sent += credit_cost_of(message);
    if (message->has_writes)
        connection->written = connection->sent;
    if (message->answer != ARX_ANSWER_NONE)
        connection->asked = connection->sent;
    if (message->answer == ARX_ANSWER_ACK) {
        connection->sent_at_ack = connection->sent;
        connection->ack_call = message->call_id;
        ARX_MPI(MPI_Irecv, &connection->ack_credit, sizeof connection->ack_credit, MPI_BYTE, server,
                ARX_TAG_ACK, directory->replies, &connection->ack);
    } else if (message->answer != ARX_ANSWER_NONE) {
        message->reply_data = choose_reply_buffer(message);
        ARX_MPI(MPI_Irecv, message->reply_data, (int)message->reply_bytes, MPI_BYTE, server,
                ARX_TAG_REPLY + (int)sequence, directory->replies, &message->receive);
    }
    ARX_FIFO_APPEND(connection->in_flight, message);
    arx_counter_increment_unshared(ARX_SERVER_REQUESTS);
}

/* Unpacks and frees the sent messages that have completed, for the calls up to `call_id`. It stops
 * at the first incomplete message. Finishing in order makes overlapping gets land in order, and
 * means that all calls before the oldest remaining message are complete. */
static void finish_messages(struct arx_client *client, struct arx_connection *connection,
                            arx_call_id call_id)
{
    for (struct arx_message *message;
         (message = connection->in_flight.head) != NULL && message->call_id <= call_id;) {
        if (!is_done(&message->send) || !is_done(&message->send_data) ||
            !is_done(&message->receive))
            return;
        if (message->answer >= ARX_ANSWER_RESULTS) {
            record_answer(connection, message->cost_after, message->call_id);
            if (connection->sent_at_ack < connection->acknowledged)
                collect_ack(connection);
        }
        if (message->destination_count > 0)
            arx_message_unpack_reply(message);
        if (message->staged != NULL)
            arx_staging_release(&client->staging, message->staged);
        connection->in_flight.head = message->next;
        ARX_FREE_LIST_PUT(client->free_messages, message);
        client->pending--;
    }
}

/* Returns whether the connection has enough credit to send `message`. A message gives its credit
 * back only when it has both finished and been acknowledged, because a bulk request can still be
 * running after later requests have been acknowledged. If no credit is in use, any message may be
 * sent, whatever it costs. */
static bool has_credit(const struct arx_connection *connection, const struct arx_message *message)
{
    const struct arx_message *oldest = connection->in_flight.head;
    const uint64_t cost_given_back = oldest != NULL
                                         ? arx_min(oldest->cost_before, connection->acknowledged)
                                         : connection->acknowledged;

    return cost_given_back == connection->sent ||
           connection->sent - cost_given_back + credit_cost_of(message) <= connection->credit;
}

/* Sends an empty request, whose answer will acknowledge all earlier requests. The request is sent
 * even if there is no credit. */
static void ask_for_answer(struct arx_client *client, struct arx_connection *connection,
                           arx_call_id call_id)
{
    struct arx_message *message = new_message(client, connection, call_id);

    message->answer = connection->ack == MPI_REQUEST_NULL ? ARX_ANSWER_ACK : ARX_ANSWER_RESULTS;
    send_message(client, connection, message);
}

static bool regain_credit(struct arx_client *client, struct arx_connection *connection,
                          const struct arx_message *message)
{
    collect_ack(connection);
    finish_messages(client, connection, ARX_EVERY_CALL);
    if (has_credit(connection, message))
        return true;
    if (connection->asked <= connection->acknowledged && connection->asked < connection->sent)
        ask_for_answer(client, connection, message->call_id);
    return false;
}

/* If the oldest bulk request has been awaited for too long, tells the server that this caller is
 * now testing or waiting for its calls up to `call_id`. The server keeps separate buffers for
 * callers that compute, test and wait. Other callers that are computing may have filled the buffers
 * for computing callers, and this message lets the server use the buffers for the caller's new
 * state instead. */
ARX_NOINLINE static void expedite_if_late(struct arx_client *client,
                                          struct arx_connection *connection, arx_call_id call_id,
                                          enum arx_wait_state state)
{
    struct arx_message *oldest = connection->in_flight.head;
    const double now = arx_clock_now();
    unsigned last_sequence = 0;

    if (oldest->awaited_since == 0)
        oldest->awaited_since = now;
    if (now - oldest->awaited_since < SECONDS_BEFORE_EXPEDITING)
        return;
    for (struct arx_message *awaited = oldest; awaited != NULL && awaited->call_id <= call_id;
         awaited = awaited->next)
        if (awaited->answer == ARX_ANSWER_BULK && awaited->wait_state < state) {
            awaited->wait_state = state;
            last_sequence = awaited->sequence;
        }
    struct arx_message *message =
        new_message(client, connection, connection->in_flight.tail->call_id);

    arx_message_add_command(
        message, (struct arx_command){.kind = ARX_COMMAND_EXPEDITE, .operand = last_sequence});
    message->answer = ARX_ANSWER_RESULTS;
    message->wait_state = state;
    send_message(client, connection, message);
}

/* Returns whether the oldest message is a bulk request of a call up to `call_id`, and the server
 * has not been told yet that the caller's wait state has risen to `state`. The server may be
 * delaying such a request for lack of a buffer. */
ARX_INLINE bool may_need_expediting(const struct arx_connection *connection, arx_call_id call_id,
                                    enum arx_wait_state state)
{
    const struct arx_message *oldest = connection->in_flight.head;

    return oldest != NULL && oldest->answer == ARX_ANSWER_BULK && oldest->call_id <= call_id &&
           oldest->wait_state < state;
}

void arx_connection_hold(struct arx_client *client, struct arx_connection *connection)
{
    if (!connection->is_backlogged)
        TAILQ_INSERT_TAIL(&client->backlogged, connection, backlog_link);
    connection->is_backlogged = true;
}

void arx_connection_send(struct arx_client *client, struct arx_connection *connection,
                         arx_call_id awaited)
{
    for (struct arx_message *message; (message = connection->queue.head) != NULL;) {
        if (!has_credit(connection, message) && !regain_credit(client, connection, message)) {
            if (may_need_expediting(connection, awaited, ARX_CALLER_WAITS))
                expedite_if_late(client, connection, awaited, ARX_CALLER_WAITS);
            arx_connection_hold(client, connection);
            return;
        }
        connection->queue.head = message->next;
        if (message->call_id <= awaited)
            message->wait_state = ARX_CALLER_WAITS;
        send_message(client, connection, message);
    }
    if (connection->is_backlogged)
        TAILQ_REMOVE(&client->backlogged, connection, backlog_link);
    connection->is_backlogged = false;
}

ARX_FLATTEN bool arx_connection_test(struct arx_client *client, struct arx_connection *connection,
                                     arx_call_id call_id, enum arx_wait_state state)
{
    connection->calls_since_wait = 0;
    if (connection->queue.head != NULL)
        arx_connection_send(client, connection, state == ARX_CALLER_WAITS ? call_id : 0);
    finish_messages(client, connection, call_id);

    struct arx_message *oldest = arx_connection_oldest(connection);
    if (oldest != NULL && oldest->call_id <= call_id) {
        if (may_need_expediting(connection, call_id, state))
            expedite_if_late(client, connection, call_id, state);
        return false;
    }
    /* Do not report completion before the server's first answer has arrived. MPI may report a send
     * as complete while it is still connecting to the server, and the message would then stall if
     * the caller left MPI. */
    if (ARX_UNLIKELY(!connection->has_answered) && connection->ack != MPI_REQUEST_NULL &&
        (collect_ack(connection), !connection->has_answered))
        return false;
    close_if_idle(client, connection);
    return true;
}

void arx_connection_start_fence(struct arx_client *client, struct arx_connection *connection,
                                arx_call_id latest_call)
{
    if (connection->queue.head == NULL) {
        if (connection->asked < connection->sent)
            ask_for_answer(client, connection, latest_call + 1);
        return;
    }
    if (connection->queue.tail->answer == ARX_ANSWER_NONE)
        connection->queue.tail->answer = ARX_ANSWER_RESULTS;
    arx_connection_send(client, connection, latest_call);
}

bool arx_connection_test_fence(struct arx_client *client, struct arx_connection *connection,
                               arx_call_id call_id, arx_call_id latest_call)
{
    collect_ack(connection);
    if (arx_connection_test(client, connection, latest_call + 1, ARX_CALLER_WAITS) &&
        !connection->is_active)
        return true;
    /* If no other thread has made a call since the fence began, the fence ends when the connection
     * becomes inactive. Otherwise the connection may never become inactive, so the fence ends when
     * the server has acknowledged the calls up to `call_id`. The other threads' messages may not
     * have asked for an answer, so ask for an answer here. */
    if (latest_call == call_id)
        return false;
    if (connection->asked <= connection->acknowledged)
        arx_connection_start_fence(client, connection, latest_call);
    const struct arx_message *oldest = arx_connection_oldest(connection);
    return connection->acknowledged_call >= call_id &&
           (oldest == NULL || oldest->call_id > call_id);
}

bool arx_connection_has_unacknowledged_writes(struct arx_connection *connection)
{
    if (connection->written > connection->acknowledged)
        collect_ack(connection);
    return connection->written > connection->acknowledged;
}
