#include "channel/client/client.h"

#include "base/clock.h"
#include "channel/client/commands.h"
#include "procs/polling.h"
#include "profile/record.h"

#include <assert.h>
#include <stdio.h>

/* A network counts as fast if a round trip takes less than this many seconds. A round trip over TCP
 * normally takes longer. */
#define QUICK_ROUND_TRIP_SECONDS 5e-6
#define TIMED_ROUND_TRIPS 32

/* The length of a message with 8 KiB of data and one command. On fast networks MPI sends a message
 * of this length eagerly, without first asking the receiver. */
#define EAGER_MESSAGE_BYTES ((size_t)8240)

/* The message sizes for a fast network. A long strided transfer is cut into several bulk requests,
 * so that one piece can be packed while another travels. */
static const struct arx_message_sizes fast_network_sizes = {EAGER_MESSAGE_BYTES, 128 * ARX_KIB};

/* The message sizes for a slow network such as TCP. Messages are as long as possible, because each
 * message costs system calls at both ends. */
static const struct arx_message_sizes slow_network_sizes = {ARX_MAX_MESSAGE_BYTES,
                                                            ARX_MAX_BUFFERED_BULK_BYTES};

/* Loops over the active connections to the servers of `ranks`. The loop's body may make the current
 * connection inactive. */
#define FOR_CONNECTIONS(connection, client, ranks)                                         \
    for (struct arx_connection * following, *connection = first_connection(client, ranks); \
         connection != NULL && (following = next_connection(connection, ranks), true);     \
         connection = following)

static struct arx_connection *find_matching_connection(struct arx_connection *connection,
                                                       uint32_t mask)
{
    while (connection != NULL && (connection->rank_bits & mask) == 0)
        connection = TAILQ_NEXT(connection, active_link);
    return connection;
}

ARX_INLINE struct arx_connection *first_connection(const struct arx_client *client,
                                                   struct arx_ranks ranks)
{
    return ranks.proc >= 0 ? arx_connection_find(client, ranks.proc)
                           : find_matching_connection(TAILQ_FIRST(&client->active), ranks.mask);
}

ARX_INLINE struct arx_connection *next_connection(const struct arx_connection *connection,
                                                  struct arx_ranks ranks)
{
    return ranks.proc >= 0
               ? NULL
               : find_matching_connection(TAILQ_NEXT(connection, active_link), ranks.mask);
}

struct arx_client *arx_client_create(struct arx_directory *directory)
{
    struct arx_client *client = arx_new(1, sizeof *client);

    client->directory = directory;
    client->sizes = fast_network_sizes;
    client->initial_credit = arx_initial_credit(directory->size);
    client->connections = arx_table_new((size_t)directory->size, sizeof(struct arx_connection *));
    client->server_of = arx_table_new((size_t)arx_world.size, sizeof *client->server_of);
    TAILQ_INIT(&client->active);
    TAILQ_INIT(&client->backlogged);
    /* Gather the server of every rank. MPI_Group_translate_ranks could find the servers without
     * communication, but takes quadratic time on Open MPI. */
    ARX_MPI_COLLECTIVE(MPI_Allgather, &directory->server, 1, MPI_INT, client->server_of, 1, MPI_INT,
                       arx_world.comm);
    return client;
}

void arx_client_destroy(struct arx_client *client)
{
    assert(client->pending == 0);
    for (int server = 0; server < client->directory->size; server++)
        if (client->connections[server] != NULL)
            arx_table_free(client->connections[server]);
    ARX_FREE_LIST_DESTROY(client->free_messages);
    arx_staging_destroy(&client->staging);
    arx_table_free((void *)client->connections);
    arx_table_free(client->server_of);
    free(client);
}

void arx_client_add(struct arx_client *client, const struct arx_transfer *transfer)
{
    arx_commands_add(client, transfer);
}

static bool is_short_and_nonblocking(const struct arx_transfer *transfer)
{
    if (transfer->is_blocking || transfer->op == ARX_RMW)
        return false;
    const size_t bytes = transfer->shape != NULL ? transfer->shape->bytes
                                                 : transfer->list->count * transfer->list->bytes;

    return bytes <= ARX_MAX_HELD_BYTES;
}

static void hold_if_wait_will_be_prompt(struct arx_client *client,
                                        struct arx_connection *connection)
{
    struct arx_wait_history *history = &client->wait_history;
    const double now = arx_clock_now();

    arx_wait_history_note_call(history, now);
    if (arx_wait_history_expects_prompt_wait(history) ||
        connection->calls_since_wait > ARX_MAX_CALLS_SENT_SINGLY) {
        arx_connection_hold(client, connection);
        history->last_call_ended = now;
    } else {
        arx_connection_send(client, connection, 0);
        history->last_call_ended = arx_clock_now();
    }
}

/* Except on an aggregate handle, the first call to a server after a wait is never held back for
 * coalescing, because often no second call follows. */
void arx_client_end_call(struct arx_client *client, const struct arx_transfer *transfer)
{
    struct arx_connection *connection = arx_connection_find(client, transfer->region->proc);
    const bool is_short = is_short_and_nonblocking(transfer);

    if (is_short && transfer->is_aggregated)
        arx_connection_hold(client, connection);
    else if (is_short && ++connection->calls_since_wait > 1)
        hold_if_wait_will_be_prompt(client, connection);
    else
        arx_connection_send(client, connection, transfer->is_blocking ? transfer->call_id : 0);
}

void arx_client_advance(struct arx_client *client)
{
    for (struct arx_connection *connection = TAILQ_FIRST(&client->backlogged), *next;
         connection != NULL; connection = next) {
        next = TAILQ_NEXT(connection, backlog_link);
        arx_connection_send(client, connection, 0);
    }
}

/* Sends the queued messages of one backlogged connection, so that the queues for other servers keep
 * moving while the caller waits for the connection `awaited`. The connections take turns, so the
 * cost of a poll does not grow with their number. */
static void advance_next_backlogged(struct arx_client *client, const struct arx_connection *awaited)
{
    struct arx_connection *connection = TAILQ_FIRST(&client->backlogged);

    if (connection == NULL)
        return;
    TAILQ_REMOVE(&client->backlogged, connection, backlog_link);
    TAILQ_INSERT_TAIL(&client->backlogged, connection, backlog_link);
    /* Skip the awaited connection. The wait itself sends that connection's messages, and marks them
     * as awaited, which this call would not do. */
    if (connection != awaited)
        arx_connection_send(client, connection, 0);
}

/* Sends the calls that were held back for this wait. The held calls to every server are sent, and
 * not only those to the awaited server, because a program may wait for an older call and then
 * compute while the newer calls travel. */
ARX_INLINE void release_held_calls(struct arx_client *client)
{
    if (ARX_LIKELY(client->wait_history.last_call_ended == 0))
        return;
    arx_wait_history_note_wait(&client->wait_history, arx_clock_now());
    arx_client_advance(client);
}

/* Tells the profile which operation the caller is about to wait for. */
static void attribute_wait_in_profile(const struct arx_connection *connection)
{
    const struct arx_message *oldest = arx_connection_oldest(connection);

    arx_profile_note_wait(oldest != NULL ? oldest->op : connection->last_op,
                          oldest != NULL ? oldest->proc : connection->last_proc);
}

bool arx_client_test(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                     bool is_waiting)
{
    release_held_calls(client);
    FOR_CONNECTIONS (connection, client, ranks) {
        attribute_wait_in_profile(connection);
        if (!arx_connection_test(client, connection, call_id,
                                 is_waiting ? ARX_CALLER_WAITS : ARX_CALLER_TESTS)) {
            advance_next_backlogged(client, connection);
            return false;
        }
    }
    return true;
}

void arx_client_start_fence(struct arx_client *client, struct arx_ranks ranks,
                            arx_call_id latest_call)
{
    FOR_CONNECTIONS (connection, client, ranks)
        arx_connection_start_fence(client, connection, latest_call);
    release_held_calls(client);
}

bool arx_client_test_fence(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                           arx_call_id latest_call)
{
    FOR_CONNECTIONS (connection, client, ranks) {
        attribute_wait_in_profile(connection);
        if (arx_connection_test_fence(client, connection, call_id, latest_call))
            continue;
        advance_next_backlogged(client, connection);
        return false;
    }
    return true;
}

bool arx_client_has_pending(const struct arx_client *client, struct arx_ranks ranks)
{
    return first_connection(client, ranks) != NULL;
}

bool arx_client_has_unacknowledged_writes(struct arx_client *client, int proc)
{
    struct arx_connection *connection = arx_connection_find(client, proc);

    return connection != NULL && arx_connection_has_unacknowledged_writes(connection);
}

int arx_client_describe_wait(const struct arx_client *client, struct arx_ranks ranks, char *text,
                             size_t size)
{
    const struct arx_connection *connection = first_connection(client, ranks);
    const struct arx_message *oldest = connection ? arx_connection_oldest(connection) : NULL;

    snprintf(text, size, "the server in MPI rank %d to reach a target",
             connection != NULL ? connection->server : client->directory->server);
    return oldest != NULL ? oldest->proc : connection != NULL ? connection->last_proc : ARX_NO_PEER;
}

static void ask_server_of(struct arx_client *client, int proc, arx_call_id call_id,
                          struct arx_command command, void *result, size_t result_bytes)
{
    arx_commands_add_control(client, proc, command, result, result_bytes, call_id);
    ARX_TEST_UNTIL(arx_client_test(client, arx_one_rank(proc), call_id, true), "a server", proc);
}

/* The first rank of each node times round trips to the server of a rank on another node. The
 * network counts as fast if any round trip in the whole job was quick. */
void arx_client_time_network(struct arx_client *client, arx_call_id call_id)
{
    const bool takes_part = arx_world.node_count > 1 && arx_world.node_ranks[arx_world.rank] == 0;
    int remote_rank = arx_world.rank;
    bool is_quick = false;

    while (takes_part && arx_world_is_on_node(remote_rank))
        remote_rank = (remote_rank + 1) % arx_world.size;
    for (int trip = 0; takes_part && trip < TIMED_ROUND_TRIPS && !is_quick; trip++) {
        const double began = arx_clock_now();

        ask_server_of(client, remote_rank, call_id, (struct arx_command){.kind = ARX_COMMAND_NOOP},
                      NULL, 0);
        is_quick = arx_clock_now() - began < QUICK_ROUND_TRIP_SECONDS;
    }
    client->sizes =
        arx_mpi_all(!is_quick, arx_world.comm) ? slow_network_sizes : fast_network_sizes;
}

bool arx_client_attach(struct arx_client *client, arx_call_id call_id, struct arx_window_part part,
                       uint32_t *key, struct arx_reason *why)
{
    const struct arx_directory *directory = client->directory;
    const struct arx_attachment_note note = {part.file_offset, part.length, part.file_length,
                                             directory->rank};
    struct arx_attach_result result = {0, 0};

    while (
        !arx_descriptor_send(&directory->descriptor_socket, part.descriptor, &note, sizeof note)) {
        if (errno != EAGAIN)
            return arx_reason_set(why, "rank %d cannot pass memory to its server (%s); %s%s",
                                  arx_world.rank, strerror(errno),
                                  arx_descriptor_error_advice(errno),
                                  errno == ECONNREFUSED ? ", or set ARMCI_RANKS_PER_THREAD=1" : "");
        ask_server_of(client, arx_world.rank, call_id,
                      (struct arx_command){.kind = ARX_COMMAND_RECEIVE_DESCRIPTORS}, NULL, 0);
    }
    ask_server_of(client, arx_world.rank, call_id, (struct arx_command){.kind = ARX_COMMAND_ATTACH},
                  &result, sizeof result);
    if (result.error != 0)
        arx_reason_set(why,
                       "the server of rank %d cannot map %zu bytes (%s); raise ulimit -v or -n",
                       arx_world.rank, part.length, strerror(result.error));
    *key = result.key;
    return result.error == 0;
}

void arx_client_detach(struct arx_client *client, arx_call_id call_id, uint32_t key)
{
    if (!client->directory->is_closing)
        ask_server_of(client, arx_world.rank, call_id,
                      (struct arx_command){.kind = ARX_COMMAND_DETACH, .key = key}, NULL, 0);
}

struct arx_server_load arx_client_ask_for_load(struct arx_client *client, arx_call_id call_id)
{
    struct arx_server_load load = {0, 0};

    ask_server_of(client, arx_world.rank, call_id,
                  (struct arx_command){.kind = ARX_COMMAND_REPORT_LOAD}, &load, sizeof load);
    return load;
}
