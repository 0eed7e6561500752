#include "server/hidden_ranks.h"

#include "base/clock.h"
#include "base/settings.h"
#include "channel/shm/shm.h"

#include "os/liveness.h"
#include "procs/finalize.h"

#include "server/server.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECONDS_BETWEEN_LIVENESS_CHECKS 10e-3

#define REFUSAL_CAUSE                                                                     \
    ". ARMCI_PROGRESS_RANKS has hidden ranks of MPI_COMM_WORLD: take rank and size from " \
    "armci_msg_me and armci_msg_nproc, and MPI's world from ARMCI_COMM_WORLD; or use "    \
    "server threads instead, by leaving that variable unset"

/* The signals that schedulers send to every process of a job, to warn it or to end it. */
static const int job_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* This state outlives ARMCI_Finalize, as the hidden ranks do. */
static struct {
    struct arx_directory *directory; /* NULL unless ranks have been chosen */
    bool are_hidden;
    MPI_Comm visible; /* MPI_COMM_NULL on a chosen rank */
    /* On a rank that was not chosen, its end of the liveness socket; -1 once it has dismissed its
     * server. */
    int liveness_socket;

    /* The fields below are for a rank that has been chosen to serve. */
    struct arx_descriptor_socket descriptor_socket;
    struct arx_liveness_sockets liveness_sockets;
    bool is_crowded;  /* the node has more ranks than processors */
    bool is_unneeded; /* the job is on one node, and uses shared memory for everything */
} ranks = {.liveness_socket = -1};

static void serve_until_released(struct arx_server *server)
{
    double next_check = 0;

    for (unsigned round = 1; ranks.liveness_sockets.held > 0; round++) {
        if (!arx_server_poll(server, false) && ranks.is_crowded)
            sched_yield();
        if (ranks.is_unneeded)
            arx_clock_sleep(SECONDS_BETWEEN_LIVENESS_CHECKS);
        if ((ranks.is_unneeded || round % 256 == 0) && arx_clock_now() > next_check) {
            arx_liveness_sockets_check(&ranks.liveness_sockets);
            next_check = arx_clock_now() + SECONDS_BETWEEN_LIVENESS_CHECKS;
        }
    }
    /* Some rank ended without calling MPI_Finalize, so this rank's MPI_Finalize would wait for
     * ever. Exiting with status 0 lets that rank's status say whether the job has failed. */
    if (ranks.liveness_sockets.has_broken)
        _exit(0);
}

/* A hidden rank ignores `job_signals`. The program decides what such a signal means, and may need
 * its server to write a checkpoint. */
static void ignore_job_signals(struct sigaction *saved)
{
    for (size_t i = 0; i < ARX_COUNT_OF(job_signals); i++)
        sigaction(job_signals[i], &(struct sigaction){.sa_handler = SIG_IGN}, &saved[i]);
}

static void serve(void)
{
    struct sigaction actions[ARX_COUNT_OF(job_signals)];

    arx_call = "the server";
    arx_is_serving = true;
    arx_waits_stop();
    fflush(NULL);
    ignore_job_signals(actions);
    struct arx_server *server = arx_server_create(ranks.directory, ranks.descriptor_socket);

    ranks.descriptor_socket.socket = -1;
    serve_until_released(server);
    arx_server_destroy(server);
    arx_is_serving = false;
    for (size_t i = 0; i < ARX_COUNT_OF(job_signals); i++)
        sigaction(job_signals[i], &actions[i], NULL);
}

void arx_hidden_rank_ignore_signals(void)
{
    struct sigaction actions[ARX_COUNT_OF(job_signals)];

    ignore_job_signals(actions);
}

/* Whether every node has enough ranks to give up `servers` of them. If not, the job ends if the
 * user asked for hidden ranks, and simply keeps all of its ranks if only the site's default did.
 * This call is collective. */
static bool has_enough_ranks(MPI_Comm comm, int node_size, long long servers)
{
    int least[] = {node_size, !arx_settings_user_chose_progress()};

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, least, 2, MPI_INT, MPI_MIN, comm);
    if (least[0] < 2 * servers && !least[1])
        arx_mpi_fail_together(comm,
                              "%s is %lld, which needs at least %lld ranks on "
                              "each node, but one has %d; start more, or use ARMCI_PROGRESS_THREAD",
                              arx_settings_variable_of(ARX_PROGRESS_RANKS), servers, 2 * servers,
                              least[0]);
    return least[0] >= 2 * servers;
}

static void connect_liveness_sockets(bool is_chosen)
{
    const struct arx_directory *directory = ranks.directory;
    bool is_connected;

    if (is_chosen) {
        is_connected =
            ranks.descriptor_socket.socket >= 0 &&
            arx_liveness_sockets_accept(&ranks.liveness_sockets, &ranks.descriptor_socket,
                                        (size_t)directory->block_size - 1);
    } else {
        ranks.liveness_socket = arx_liveness_socket_offer(&directory->descriptor_socket);
        is_connected = ranks.liveness_socket >= 0;
    }
    if (!is_connected)
        arx_fail("the servers cannot start: there is no Unix socket between a rank and its server "
                 "(%s); %s",
                 strerror(errno), arx_descriptor_socket_cure(errno));
}

/* Returns the rank of the node that serves `rank`. It is the last of its block, as in MPI-PR. */
static int server_of(int rank, int size, int servers, bool is_cyclic)
{
    if (is_cyclic)
        return rank + (size - 1 - rank) / servers * servers;
    return arx_block_start(arx_block_of(rank, size, servers) + 1, size, servers) - 1;
}

static void choose(MPI_Comm comm, MPI_Comm node, int servers, bool is_cyclic)
{
    int rank;
    int size;

    ARX_MPI(MPI_Comm_rank, node, &rank);
    ARX_MPI(MPI_Comm_size, node, &size);
    const int host = server_of(rank, size, servers, is_cyclic);
    const bool is_chosen = rank == host;

    ranks.is_crowded = arx_node_is_crowded(node);
    ranks.directory = arx_directory_create(comm, node, host, &ranks.descriptor_socket);
    connect_liveness_sockets(is_chosen);
    ARX_MPI_COLLECTIVE(MPI_Comm_split, comm, is_chosen ? MPI_UNDEFINED : 0, 0, &ranks.visible);
    arx_finalize_guard(comm);
}

/* Whether every rank of `part` is in `whole`. */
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

static bool were_chosen_from(MPI_Comm comm)
{
    int likeness = MPI_UNEQUAL;

    if (ranks.directory != NULL)
        ARX_MPI(MPI_Comm_compare, comm, ranks.directory->requests, &likeness);
    return likeness == MPI_IDENT || likeness == MPI_CONGRUENT;
}

bool arx_hidden_ranks_choose(MPI_Comm comm)
{
    struct {
        int servers;
        bool follows_mpi_pr, is_cyclic, shares_memory;
    } wish = {(int)arx_settings[ARX_PROGRESS_RANKS], arx_settings_follow_mpi_pr(),
              arx_settings_mpi_pr_is_cyclic(), arx_settings[ARX_SHM]};
    MPI_Comm node;
    int node_size;
    int size;

    if (ranks.are_hidden || were_chosen_from(comm))
        return true;
    arx_hidden_ranks_release();
    ARX_MPI_COLLECTIVE(MPI_Bcast, &wish, sizeof wish, MPI_BYTE, 0, comm);
    if (wish.servers == 0)
        return false;
    ARX_MPI_COLLECTIVE(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    ARX_MPI(MPI_Comm_size, node, &node_size);
    ARX_MPI(MPI_Comm_size, comm, &size);
    ranks.is_unneeded = node_size == size && wish.shares_memory;
    /* One node needs no server. But a script for MPI-PR binds cores and GPUs by rank, so there the
     * program must get the same ranks that MPI-PR would leave it. */
    if (node_size == size ? wish.follows_mpi_pr && size >= 2 * wish.servers
                          : has_enough_ranks(comm, node_size, wish.servers))
        choose(comm, node, wish.servers, wish.is_cyclic);
    ARX_MPI(MPI_Comm_free, &node);
    return ranks.directory != NULL;
}

MPI_Comm arx_hidden_ranks_hide(MPI_Comm comm)
{
    if (!were_chosen_from(comm))
        return comm;
    ranks.are_hidden = true;
    arx_set_refusal_cause(REFUSAL_CAUSE);
    if (ranks.visible == MPI_COMM_NULL) {
        serve();
        arx_hidden_ranks_release();
    }
    return ranks.visible;
}

void arx_hidden_ranks_require_visible(MPI_Comm comm)
{
    if (ranks.are_hidden && comm != ranks.visible && !includes(ranks.visible, comm))
        arx_fail("comm has ranks that ARMCI_PROGRESS_RANKS has hidden, or that were not there when "
                 "it did; make it from ARMCI's world");
}

bool arx_hidden_ranks_exist(void)
{
    return ranks.are_hidden;
}

struct arx_directory *arx_hidden_ranks_directory(void)
{
    return ranks.are_hidden && ranks.liveness_socket >= 0 ? ranks.directory : NULL;
}

void arx_hidden_ranks_dismiss(void)
{
    if (ranks.liveness_socket >= 0)
        arx_liveness_socket_release(ranks.liveness_socket);
    ranks.liveness_socket = -1;
}

void arx_hidden_ranks_release(void)
{
    if (ranks.directory == NULL)
        return;
    if (ranks.visible != MPI_COMM_NULL) {
        arx_hidden_ranks_dismiss();
        ARX_MPI(MPI_Comm_free, &ranks.visible);
    } else {
        arx_liveness_sockets_close(&ranks.liveness_sockets);
        arx_descriptor_socket_close(&ranks.descriptor_socket);
    }
    arx_directory_destroy(ranks.directory);
    ranks.directory = NULL;
    ranks.are_hidden = false;
    arx_set_refusal_cause("");
}
