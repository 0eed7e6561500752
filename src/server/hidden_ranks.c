#include "server/hidden_ranks.h"

#include "base/settings.h"
#include "procs/finalize.h"
#include "server/client.h"
#include "server/server.h"

#include <sched.h>

/* These outlive ARMCI_Finalize, as the hidden ranks do. */
static struct arx_directory *directory;
static MPI_Comm visible = MPI_COMM_NULL;

static bool is_crowded(MPI_Comm node, int ranks)
{
    cpu_set_t processors;

    CPU_ZERO(&processors);
    sched_getaffinity(0, sizeof processors, &processors);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &processors, sizeof processors, MPI_BYTE,
                       MPI_BOR, node);
    return ranks > CPU_COUNT(&processors);
}

static void serve(struct arx_mailbox mailbox, bool crowded)
{
    struct arx_server *server = arx_server_create(directory, mailbox);

    arx_call = "the server";
    for (unsigned round = 1; arx_server_disconnects(server) < directory->block_size - 1; round++)
        if (!arx_server_poll(server, round % 64 == 0) && crowded)
            sched_yield();
    arx_server_destroy(server);
}

static void require_enough_ranks(MPI_Comm comm, int node_size, long long servers)
{
    int fewest = node_size;

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &fewest, 1, MPI_INT, MPI_MIN, comm);
    if (fewest < 2 * servers)
        arx_mpi_fail_together(comm,
                              "ARMCI_PROGRESS_RANKS is %lld, which needs at least %lld ranks on "
                              "each node, but one has %d; start more, or use ARMCI_PROGRESS_THREAD",
                              servers, 2 * servers, fewest);
}

static void forget(void)
{
    arx_directory_destroy(directory);
    directory = NULL;
    if (visible != MPI_COMM_NULL)
        ARX_MPI(MPI_Comm_free, &visible);
}

static void hide(MPI_Comm comm, MPI_Comm node, int servers)
{
    struct arx_mailbox mailbox;
    int rank;
    int size;

    ARX_MPI(MPI_Comm_rank, node, &rank);
    ARX_MPI(MPI_Comm_size, node, &size);
    const int computing = size - servers;
    const bool is_hidden = rank >= computing;
    const bool crowded = is_crowded(node, size);

    directory = arx_directory_create(
        comm, node, is_hidden ? rank : computing + arx_block_of(rank, computing, servers),
        &mailbox);
    ARX_MPI_COLLECTIVE(MPI_Comm_split, comm, is_hidden ? MPI_UNDEFINED : 0, 0, &visible);
    arx_finalize_guard(comm, directory->server_count / servers);
    if (is_hidden) {
        serve(mailbox, crowded);
        forget();
    }
}

/* Whether all of `part` is in `whole`. */
static bool includes(MPI_Comm whole, MPI_Comm part)
{
    MPI_Group groups[2];
    MPI_Group outside;
    int size;

    ARX_MPI(MPI_Comm_group, part, &groups[0]);
    ARX_MPI(MPI_Comm_group, whole, &groups[1]);
    ARX_MPI(MPI_Group_difference, groups[0], groups[1], &outside);
    ARX_MPI(MPI_Group_size, outside, &size);
    ARX_MPI(MPI_Group_free, &outside);
    ARX_MPI(MPI_Group_free, &groups[1]);
    ARX_MPI(MPI_Group_free, &groups[0]);
    return size == 0;
}

MPI_Comm arx_hidden_ranks_visible(MPI_Comm comm)
{
    int likeness;

    if (directory == NULL)
        return comm;
    ARX_MPI(MPI_Comm_compare, comm, directory->requests, &likeness);
    return likeness == MPI_IDENT || likeness == MPI_CONGRUENT ? visible : comm;
}

MPI_Comm arx_hidden_ranks_start(MPI_Comm comm)
{
    long long servers = arx_settings[ARX_PROGRESS_RANKS];
    MPI_Comm node;
    int node_size;
    int size;

    if (directory != NULL) {
        comm = arx_hidden_ranks_visible(comm);
        if (!includes(visible, comm))
            arx_fail("comm has ranks that ARMCI_PROGRESS_RANKS has hidden, or that were not there "
                     "when it did; make it from ARMCI's world");
        return comm;
    }
    ARX_MPI_COLLECTIVE(MPI_Bcast, &servers, 1, MPI_LONG_LONG, 0, comm);
    if (servers == 0)
        return comm;
    ARX_MPI_COLLECTIVE(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    ARX_MPI(MPI_Comm_size, node, &node_size);
    ARX_MPI(MPI_Comm_size, comm, &size);
    if (node_size < size) {
        require_enough_ranks(comm, node_size, servers);
        hide(comm, node, (int)servers);
        comm = visible;
    }
    ARX_MPI(MPI_Comm_free, &node);
    return comm;
}

struct arx_directory *arx_hidden_ranks_directory(void)
{
    return directory;
}

void arx_hidden_ranks_release(void)
{
    if (directory == NULL)
        return;
    arx_client_disconnect(directory);
    forget();
}
