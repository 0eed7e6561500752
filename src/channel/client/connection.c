#include "channel/client/connection.h"

#include "base/clock.h"
#include "procs/mpi_calls.h"

/* However short a message is, it takes about this much of MPI's memory or of a socket's buffer. */
#define LEAST_COST ARX_KIB

/* The credit that a bulk request takes. Its data normally waits at the sender, so the data is not
 * counted in full. This cost limits how many of one caller's pieces take buffers at the server at a
 * time. */
#define BULK_COST (8 * ARX_KIB)

/* The initial credits of all callers should add up to this. But in any job a caller may start a
 * few dozen small requests, since a program that prefetches does not stay to collect more credit.
 */
#ifdef ARX_TINY_LIMITS
#define INITIAL_CREDIT_OF_ALL 0
#define LEAST_INITIAL_CREDIT ARX_MIN_CREDIT
#else
#define INITIAL_CREDIT_OF_ALL (256 * ARX_MIB)
#define LEAST_INITIAL_CREDIT (32 * ARX_KIB)
#endif

/* A bulk request that is awaited for this many seconds may be short of a buffer at the server. */
#define EXPEDITE_AFTER 2e-3

size_t arx_initial_credit(int callers)
{
    return arx_min(arx_max(INITIAL_CREDIT_OF_ALL / (size_t)callers, LEAST_INITIAL_CREDIT),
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
        /* The credit that the server granted earlier says nothing about its backlog now. */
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
    message->wait_state = ARX_COMPUTING;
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

/* Records that the server has carried out the messages up to the running cost `cost`. `call_id`
 * belongs to the first command in the message that was answered. Later commands of that call may
 * lie in later messages, so only the calls before it are sure to be covered. */
static void note_answer(struct arx_connection *connection, uint64_t cost, arx_call_id call_id)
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
    note_answer(connection, connection->sent_at_ack, connection->ack_call);
    connection->credit = connection->ack_credit;
}

/* Returns how much credit a message takes. An inline reply counts for a quarter of its length,
 * because the server has to hold the reply if MPI cannot send it eagerly. */
static size_t cost_of(const struct arx_message *message)
{
    if (message->answer == ARX_ANSWER_BULK)
        return message->bulk_data != NULL || message->staged != NULL ? BULK_COST : LEAST_COST;
    return arx_max(arx_max(message->length, message->reply_bytes / 4), LEAST_COST);
}

/* Whether this message should ask for an acknowledgement. The first write after a pause asks at
 * once, so that a following fence needs no message of its own. A run of messages asks after using
 * each half of the credit, so that credit returns before it runs out. */
static bool should_ask_for_ack(struct arx_connection *connection, const struct arx_message *message)
{
    if (connection->sent + cost_of(message) - connection->asked >= connection->credit / 2)
        collect_ack(connection);
    else if (connection->acknowledged < connection->sent || !message->has_writes)
        return false;
    return connection->ack == MPI_REQUEST_NULL;
}

/* A reply with a single contiguous result is received straight into the caller's memory. */
static char *reply_buffer_of(struct arx_message *message)
{
    if (message->staged != NULL)
        return message->staged;
    if (message->destination_count != 1 || message->lands_in_order)
        return message->reply;
    message->destination_count = 0;
    return message->destinations[0].address;
}

static void send_message(struct arx_client *client, struct arx_connection *connection,
                         struct arx_message *message)
{
    const struct arx_directory *directory = client->directory;
    const int server = connection->server;
    const unsigned sequence = message->sequence = directory->sequence[server]++ % ARX_SEQUENCES;

    if (message->answer == ARX_ANSWER_NONE && should_ask_for_ack(connection, message))
        message->answer = ARX_ANSWER_ACK;
    /* The data goes first, so that the server can take it out of MPI's queue of unexpected messages
     * as soon as it sees the request. */
    if (message->bulk_data != NULL)
        ARX_MPI_WITH(message->proc, MPI_Isend, message->bulk_data, (int)message->bulk_bytes,
                     MPI_BYTE, server, ARX_TAG_BULK_DATA + (int)sequence, directory->replies,
                     &message->send_data);
    const int tag = arx_tag_of_header(
        (struct arx_request_header){sequence, message->answer, message->wait_state});

    if (message->wait_state == ARX_WAITING_FOR_IT && message->length <= ARX_SURELY_EAGER &&
        connection->has_answered)
        ARX_MPI_WITH(message->proc, MPI_Send, message->request, (int)message->length, MPI_BYTE,
                     server, tag, directory->requests);
    else
        ARX_MPI_WITH(message->proc, MPI_Isend, message->request, (int)message->length, MPI_BYTE,
                     server, tag, directory->requests, &message->send);

    /* Everything else is done while the request travels. */
    message->cost_before = connection->sent;
    message->cost_after = connection->sent += cost_of(message);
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
        message->reply_data = reply_buffer_of(message);
        ARX_MPI(MPI_Irecv, message->reply_data, (int)message->reply_bytes, MPI_BYTE, server,
                ARX_TAG_REPLY + (int)sequence, directory->replies, &message->receive);
    }
    ARX_FIFO_APPEND(connection->in_flight, message);
    arx_counter_step(ARX_SERVER_REQUESTS);
}

/* Finishes messages up to call `call_id`, in order. So overlapping gets land in order, and the
 * oldest message tells which calls are complete. */
static void finish_messages(struct arx_client *client, struct arx_connection *connection,
                            arx_call_id call_id)
{
    for (struct arx_message *message;
         (message = connection->in_flight.head) != NULL && message->call_id <= call_id;) {
        if (!is_done(&message->send) || !is_done(&message->send_data) ||
            !is_done(&message->receive))
            return;
        if (message->answer >= ARX_ANSWER_RESULTS) {
            note_answer(connection, message->cost_after, message->call_id);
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

/* An unfinished bulk request keeps its credit even after later requests have been acknowledged. A
 * single message may always go, however little credit there is. */
static bool has_credit(const struct arx_connection *connection, const struct arx_message *message)
{
    const struct arx_message *oldest = connection->in_flight.head;
    const uint64_t returned = oldest != NULL
                                  ? arx_min(oldest->cost_before, connection->acknowledged)
                                  : connection->acknowledged;

    return returned == connection->sent ||
           connection->sent - returned + cost_of(message) <= connection->credit;
}

/* Sends an empty request, which needs no credit, to get everything before it acknowledged. */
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

/* Callers that have gone off to compute may hold all the buffers that the server keeps for their
 * wait state. Telling the server that this caller now waits for its calls up to `call_id` lets
 * their bulk requests use other buffers. */
ARX_NOINLINE static void expedite_if_late(struct arx_client *client,
                                          struct arx_connection *connection, arx_call_id call_id,
                                          enum arx_wait_state state)
{
    struct arx_message *oldest = connection->in_flight.head;
    const double now = arx_clock_now();
    unsigned last_sequence = 0;

    if (oldest->awaited_since == 0)
        oldest->awaited_since = now;
    if (now - oldest->awaited_since < EXPEDITE_AFTER)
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

/* Whether the server may be holding the oldest request back for want of a buffer that it would give
 * to a caller in this state. */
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
            if (may_need_expediting(connection, awaited, ARX_WAITING_FOR_IT))
                expedite_if_late(client, connection, awaited, ARX_WAITING_FOR_IT);
            arx_connection_hold(client, connection);
            return;
        }
        connection->queue.head = message->next;
        if (message->call_id <= awaited)
            message->wait_state = ARX_WAITING_FOR_IT;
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
        arx_connection_send(client, connection, state == ARX_WAITING_FOR_IT ? call_id : 0);
    finish_messages(client, connection, call_id);

    struct arx_message *oldest = arx_connection_oldest(connection);
    if (oldest != NULL && oldest->call_id <= call_id) {
        if (may_need_expediting(connection, call_id, state))
            expedite_if_late(client, connection, call_id, state);
        return false;
    }
    /* MPI may report a send as complete while it is still connecting to the server. Connecting
     * needs the caller to stay in MPI, so wait for the server's first answer. */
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
    if (arx_connection_test(client, connection, latest_call + 1, ARX_WAITING_FOR_IT) &&
        !connection->is_active)
        return true;
    /* If no other thread has made a call since the fence began, wait for the connection to go idle.
     * Otherwise it may never do so, and we compare call ids instead. The other threads' messages
     * may not have asked for an answer, so we ask for one. */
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
