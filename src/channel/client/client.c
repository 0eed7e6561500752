#include "channel/client/client.h"

#include "base/clock.h"
#include "channel/client/commands.h"
#include "channel/client/outbox.h"

#include <errno.h>

#define TIMED_ROUND_TRIPS 16

static void finish_call(struct arx_channel *channel, enum arx_op op, int proc, arx_call_id call_id)
{
    arx_client_complete(channel, arx_one_rank(proc), call_id, true, op != ARX_GET);
}

static bool attach(struct arx_channel *channel, struct arx_window_part part, uint32_t *key,
                   struct arx_reason *why)
{
    const struct arx_directory *servers = ((struct arx_client *)channel)->directory;
    const struct arx_attachment_note note = {part.file_offset, part.length, part.file_length,
                                             servers->rank};
    struct arx_attach_result result;

    while (!arx_descriptor_send(&servers->descriptor_socket, part.descriptor, &note, sizeof note)) {
        if (errno != EAGAIN)
            return arx_explain(why, "rank %d cannot pass memory to its server (%s); %s%s",
                               arx_world.rank, strerror(errno), arx_descriptor_socket_cure(errno),
                               errno == ECONNREFUSED ? ", or set ARMCI_RANKS_PER_THREAD=1" : "");
        arx_client_ask(channel, (struct arx_command){.kind = ARX_COMMAND_RECEIVE_DESCRIPTORS}, NULL,
                       0);
    }
    arx_client_ask(channel, (struct arx_command){.kind = ARX_COMMAND_ATTACH}, &result,
                   sizeof result);
    if (result.error != 0)
        arx_explain(why, "the server of rank %d cannot map %zu bytes (%s); raise ulimit -v or -n",
                    arx_world.rank, part.length, strerror(result.error));
    *key = result.key;
    return result.error == 0;
}

static void detach(struct arx_channel *channel, uint32_t key)
{
    if (!((struct arx_client *)channel)->directory->is_closing)
        arx_client_ask(channel, (struct arx_command){.kind = ARX_COMMAND_DETACH, .key = key}, NULL,
                       0);
}

struct arx_server_load arx_client_ask_for_load(struct arx_channel *channel)
{
    struct arx_server_load load;

    arx_client_ask(channel, (struct arx_command){.kind = ARX_COMMAND_LOAD}, &load, sizeof load);
    return load;
}

static bool has_quick_round_trip(struct arx_channel *channel, const struct arx_region *region)
{
    struct arx_shape word;
    struct arx_move move;
    long ignored;
    bool is_quick = false;

    arx_shape_set_row(&word, sizeof ignored);
    arx_move_init(&move, ARX_GET, region, 0, &ignored);
    move.shape = &word;
    move.reach = arx_reach_of_row(sizeof ignored);
    move.call_id = 0;
    move.is_blocking = true;
    for (int trip = 0; trip < TIMED_ROUND_TRIPS && !is_quick; trip++) {
        const double began = arx_clock_now();

        if (arx_client_move(channel, &move))
            finish_call(channel, ARX_GET, region->proc, ARX_EVERY_CALL);
        is_quick = arx_clock_now() - began < ARX_QUICK_ROUND_TRIP;
    }
    return is_quick;
}

/* Collective. One rank of each node times its way to the next node. */
static void time_network(struct arx_client *client, const struct arx_allocation *memory)
{
    if (arx_world.node_count > 1 && arx_world.node_ranks[arx_world.rank] == 0) {
        int far = arx_world.rank;

        while (arx_world_is_on_node(far))
            far = (far + 1) % arx_world.size;
        const struct arx_region region = arx_region_of(memory, far);

        client->has_quick_network |= has_quick_round_trip(&client->channel, &region);
    }
    client->has_quick_network = !arx_mpi_all(!client->has_quick_network, arx_world.comm);
}

void arx_client_open(struct arx_channel *channel, const struct arx_allocation *outboxes)
{
    const struct arx_region own = arx_region_of(outboxes, arx_world.rank);

    arx_client_ask(channel,
                   (struct arx_command){.kind = ARX_COMMAND_WATCH_OUTBOX,
                                        .key = arx_region_owner(&own)->key,
                                        .start = own.start},
                   NULL, 0);
    arx_outbox_start((struct arx_client *)channel, arx_region_pointer(&own, 0));
    time_network((struct arx_client *)channel, outboxes);
}

static void destroy(struct arx_channel *channel)
{
    ARX_FREE_LIST_DESTROY(((struct arx_client *)channel)->free_messages);
    arx_table_free((void *)channel->slot_of);
    arx_channel_free(channel);
}

/* Collective; by world rank. MPI_Group_translate_ranks is quadratic on Open MPI. */
static int *list_servers(const struct arx_directory *directory)
{
    int *servers = arx_table_new((size_t)arx_world.size, sizeof *servers);

    ARX_MPI_COLLECTIVE(MPI_Allgather, &directory->server, 1, MPI_INT, servers, 1, MPI_INT,
                       arx_world.comm);
    return servers;
}

struct arx_channel *arx_client_create(const struct arx_routing *routing)
{
    static const struct arx_channel_ops ops = {.must_precede = arx_client_must_precede,
                                               .move = arx_client_move,
                                               .finish_call = finish_call,
                                               .complete = arx_client_complete,
                                               .start_fence = arx_client_start_fence,
                                               .fence = arx_client_fence,
                                               .advance = arx_client_advance,
                                               .attach = attach,
                                               .detach = detach,
                                               .destroy = destroy};
    struct arx_directory *directory = routing->servers;

    if (directory == NULL)
        return NULL;
    struct arx_client *client = arx_new(1, sizeof *client);

    arx_channel_init(&client->channel, &ops, directory->size);
    client->channel.slot_of = list_servers(directory);
    client->directory = directory;
    client->has_quick_network = routing->is_hardware;
    client->credit = arx_client_credit(directory->size);
    client->least_cost = arx_client_least_cost(directory->size);
    return &client->channel;
}
