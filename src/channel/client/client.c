#include "channel/client/client.h"

#include "channel/client/commands.h"
#include "procs/polling.h"
#include "profile/record.h"

#include <assert.h>
#include <stdio.h>

/* After this many non-blocking calls to one server with no wait between them, more are likely to
 * follow, so short calls are held back until they fill a message. The threshold is higher for gets
 * than for tiny writes, because a program that prefetches wants its gets to travel while it
 * computes. */
#define CALLS_SENT_AT_ONCE 32
#define TINY_WRITES_SENT_AT_ONCE 4
#define TINY_WRITE 256
#define LONGEST_HELD (2 * ARX_KIB)

/* In seconds. No round trip over TCP is as quick as this. */
#define QUICK_ROUND_TRIP 5e-6
#define TIMED_ROUND_TRIPS 32

/* This holds 8 KiB of data and a command. Fast networks send that much eagerly, which means without
 * first asking the receiver. */
#define EAGER_MESSAGE ((size_t)8240)

/* On a fast network, a transfer that fits in the caller's credit leaves at once as eager messages.
 * Both ends then copy at the same time, and there is no handshake. A longer one has several bulk
 * pieces, so that one is packed while another travels. */
static const struct arx_message_sizes rdma_sizes = {EAGER_MESSAGE, ARX_MAX_CREDIT, 128 * ARX_KIB,
                                                    false};

/* Where messages are quick but the processors do all the copying, a stream of eager messages keeps
 * both ends busy, while a bulk request leaves most of the work to the receiver. */
static const struct arx_message_sizes quick_sizes = {EAGER_MESSAGE, ARX_MAX_CREDIT, 128 * ARX_KIB,
                                                     true};

/* Over TCP every message costs system calls at both ends, so the fewest messages are best. */
static const struct arx_message_sizes slow_sizes = {ARX_MESSAGE_BYTES, 32 * ARX_KIB, ARX_BULK_PIECE,
                                                    false};

/* Visits the active connections to the servers of `ranks`. The body may close the current one. */
#define FOR_CONNECTIONS(connection, client, ranks)                                 \
    for (struct arx_connection * following, *connection = first_of(client, ranks); \
         connection != NULL && (following = next_of(connection, ranks), true);     \
         connection = following)

static struct arx_connection *matching_from(struct arx_connection *connection, uint32_t mask)
{
    while (connection != NULL && (connection->rank_bits & mask) == 0)
        connection = TAILQ_NEXT(connection, active_link);
    return connection;
}

ARX_INLINE struct arx_connection *first_of(const struct arx_client *client, struct arx_ranks ranks)
{
    return ranks.proc >= 0 ? arx_connection_find(client, ranks.proc)
                           : matching_from(TAILQ_FIRST(&client->active), ranks.mask);
}

ARX_INLINE struct arx_connection *next_of(const struct arx_connection *connection,
                                          struct arx_ranks ranks)
{
    return ranks.proc >= 0 ? NULL : matching_from(TAILQ_NEXT(connection, active_link), ranks.mask);
}

struct arx_client *arx_client_create(struct arx_directory *directory)
{
    struct arx_client *client = arx_new(1, sizeof *client);

    client->directory = directory;
    client->sizes = rdma_sizes;
    client->initial_credit = arx_initial_credit(directory->size);
    client->connections = arx_table_new((size_t)directory->size, sizeof(struct arx_connection *));
    client->server_of = arx_table_new((size_t)arx_world.size, sizeof *client->server_of);
    TAILQ_INIT(&client->active);
    TAILQ_INIT(&client->backlogged);
    /* MPI_Group_translate_ranks could do without communication, but is quadratic on Open MPI. */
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

static bool should_hold(struct arx_connection *connection, const struct arx_transfer *transfer)
{
    if (transfer->is_blocking || transfer->op == ARX_RMW)
        return false;
    const size_t bytes = transfer->shape != NULL ? transfer->shape->bytes
                                                 : transfer->list->count * transfer->list->bytes;
    const bool is_tiny_write = transfer->op != ARX_GET && bytes <= TINY_WRITE;

    return bytes <= LONGEST_HELD &&
           (transfer->is_aggregated ||
            ++connection->calls_since_wait >
                (is_tiny_write ? TINY_WRITES_SENT_AT_ONCE : CALLS_SENT_AT_ONCE));
}

void arx_client_end_call(struct arx_client *client, const struct arx_transfer *transfer)
{
    struct arx_connection *connection = arx_connection_find(client, transfer->region->proc);

    if (should_hold(connection, transfer))
        arx_connection_hold(client, connection);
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

/* While the caller waits for one server, its queues for the other servers keep moving. Each poll
 * visits one of them, so that a poll costs the same however many connections are active. */
static void advance_next_backlogged(struct arx_client *client, const struct arx_connection *awaited)
{
    struct arx_connection *connection = TAILQ_FIRST(&client->backlogged);

    if (connection == NULL)
        return;
    TAILQ_REMOVE(&client->backlogged, connection, backlog_link);
    TAILQ_INSERT_TAIL(&client->backlogged, connection, backlog_link);
    /* A wait on the connection itself sends its messages with the right wait state. */
    if (connection != awaited)
        arx_connection_send(client, connection, 0);
}

/* Tells the profile which operation the caller is about to wait for. */
static void blame(const struct arx_connection *connection)
{
    const struct arx_message *oldest = arx_connection_oldest(connection);

    arx_profile_blame(oldest != NULL ? oldest->op : connection->last_op,
                      oldest != NULL ? oldest->proc : connection->last_proc);
}

bool arx_client_test(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                     bool is_waiting)
{
    FOR_CONNECTIONS (connection, client, ranks) {
        blame(connection);
        if (!arx_connection_test(client, connection, call_id,
                                 is_waiting ? ARX_WAITING_FOR_IT : ARX_TESTING)) {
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
}

bool arx_client_test_fence(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                           arx_call_id latest_call)
{
    FOR_CONNECTIONS (connection, client, ranks) {
        blame(connection);
        if (arx_connection_test_fence(client, connection, call_id, latest_call))
            continue;
        advance_next_backlogged(client, connection);
        return false;
    }
    return true;
}

bool arx_client_has_pending(const struct arx_client *client, struct arx_ranks ranks)
{
    return first_of(client, ranks) != NULL;
}

bool arx_client_has_unacknowledged_writes(struct arx_client *client, int proc)
{
    struct arx_connection *connection = arx_connection_find(client, proc);

    return connection != NULL && arx_connection_has_unacknowledged_writes(connection);
}

int arx_client_describe_wait(const struct arx_client *client, struct arx_ranks ranks, char *text,
                             size_t size)
{
    const struct arx_connection *connection = first_of(client, ranks);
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

/* The first rank of each node times round trips to the server of a rank on another node. One quick
 * round trip anywhere in the job proves that the network is fast. */
void arx_client_time_network(struct arx_client *client, arx_call_id call_id)
{
    const bool takes_part = arx_world.node_count > 1 && arx_world.node_ranks[arx_world.rank] == 0;
    int far = arx_world.rank;
    bool is_quick = false;

    while (takes_part && arx_world_is_on_node(far))
        far = (far + 1) % arx_world.size;
    for (int trip = 0; takes_part && trip < TIMED_ROUND_TRIPS && !is_quick; trip++) {
        const double began = arx_clock_now();

        ask_server_of(client, far, call_id, (struct arx_command){.kind = ARX_COMMAND_NOTHING}, NULL,
                      0);
        is_quick = arx_clock_now() - began < QUICK_ROUND_TRIP;
    }
    client->sizes = arx_mpi_all(!is_quick, arx_world.comm) ? slow_sizes : quick_sizes;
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
            return arx_explain(why, "rank %d cannot pass memory to its server (%s); %s%s",
                               arx_world.rank, strerror(errno), arx_descriptor_socket_cure(errno),
                               errno == ECONNREFUSED ? ", or set ARMCI_RANKS_PER_THREAD=1" : "");
        ask_server_of(client, arx_world.rank, call_id,
                      (struct arx_command){.kind = ARX_COMMAND_RECEIVE_DESCRIPTORS}, NULL, 0);
    }
    ask_server_of(client, arx_world.rank, call_id, (struct arx_command){.kind = ARX_COMMAND_ATTACH},
                  &result, sizeof result);
    if (result.error != 0)
        arx_explain(why, "the server of rank %d cannot map %zu bytes (%s); raise ulimit -v or -n",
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

    ask_server_of(client, arx_world.rank, call_id, (struct arx_command){.kind = ARX_COMMAND_LOAD},
                  &load, sizeof load);
    return load;
}
