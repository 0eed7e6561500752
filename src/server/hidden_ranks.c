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

#define BAD_ARGUMENT_HINT                                                                 \
    ". ARMCI_PROGRESS_RANKS has hidden ranks of MPI_COMM_WORLD: take rank and size from " \
    "armci_msg_me and armci_msg_nproc, and MPI's world from ARMCI_COMM_WORLD; or use "    \
    "server threads instead, by leaving that variable unset"

/* The signals that schedulers send to every process of a job, to warn it or to end it. */
static const int job_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* The module's state. It outlives ARMCI_Finalize, because the hidden ranks go on serving after that
 * call. */
static struct {
    struct arx_directory *directory; /* NULL unless server ranks have been chosen */
    bool are_hidden;
    MPI_Comm visible; /* the ranks that run the program; MPI_COMM_NULL on a server rank */
    /* On a rank that runs the program, its end of a socket to its server. The server learns that
     * the rank has finished or died when the socket closes. It is -1 once the rank has dismissed
     * its server. */
    int liveness_socket;

    /* The fields below are for a rank that has been chosen to serve. */
    struct arx_descriptor_socket descriptor_socket;
    struct arx_liveness_sockets liveness_sockets;
    bool is_oversubscribed; /* the node has more ranks than processors */
    /* The server will get no work, because the job is on one node and uses shared memory for
     * everything. */
    bool has_no_work;
} hidden_ranks = {.liveness_socket = -1};

static void serve_until_dismissed(struct arx_server *server)
{
    double next_check = 0;

    for (unsigned round = 1; hidden_ranks.liveness_sockets.held > 0; round++) {
        if (!arx_server_poll(server, false) && hidden_ranks.is_oversubscribed)
            sched_yield();
        if (hidden_ranks.has_no_work)
            arx_clock_sleep(SECONDS_BETWEEN_LIVENESS_CHECKS);
        if ((hidden_ranks.has_no_work || round % 256 == 0) && arx_clock_now() > next_check) {
            arx_liveness_sockets_check(&hidden_ranks.liveness_sockets);
            next_check = arx_clock_now() + SECONDS_BETWEEN_LIVENESS_CHECKS;
        }
    }
    /* If some rank ended without calling MPI_Finalize, exit at once, because this rank's
     * MPI_Finalize would wait for ever. The exit status is 0, so that the status of the rank that
     * ended decides whether the job has failed. */
    if (hidden_ranks.liveness_sockets.a_rank_died)
        _exit(0);
}

/* Makes this hidden rank ignore `job_signals`, and stores the previous actions in `saved`. Only the
 * program can decide what such a signal means. The program may respond by writing a checkpoint, and
 * needs its servers to be running for that. */
static void ignore_job_signals(struct sigaction *saved)
{
    for (size_t i = 0; i < ARX_COUNT_OF(job_signals); i++)
        sigaction(job_signals[i], &(struct sigaction){.sa_handler = SIG_IGN}, &saved[i]);
}

static void run_server(void)
{
    struct sigaction actions[ARX_COUNT_OF(job_signals)];

    arx_current_call_name = "the server";
    arx_thread_is_serving = true;
    arx_waits_stop();
    fflush(NULL);
    ignore_job_signals(actions);
    struct arx_server *server =
        arx_server_create(hidden_ranks.directory, hidden_ranks.descriptor_socket);

    hidden_ranks.descriptor_socket.socket = -1;
    serve_until_dismissed(server);
    arx_server_destroy(server);
    arx_thread_is_serving = false;
    for (size_t i = 0; i < ARX_COUNT_OF(job_signals); i++)
        sigaction(job_signals[i], &actions[i], NULL);
}

void arx_hidden_rank_ignore_signals(void)
{
    struct sigaction actions[ARX_COUNT_OF(job_signals)];

    ignore_job_signals(actions);
}

/* Returns whether every node has at least twice as many ranks as `servers`. If a node has too few
 * and the user asked for hidden ranks, the job ends with an error. If only the site's default asked
 * for hidden ranks, the result is false and the job goes on without them. This call is
 * collective. */
static bool has_enough_ranks(MPI_Comm comm, int node_size, long long servers)
{
    int minima[] = {node_size, !arx_settings_user_chose_progress()};

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, minima, 2, MPI_INT, MPI_MIN, comm);
    if (minima[0] < 2 * servers && !minima[1])
        arx_mpi_fail_together(comm,
                              "%s is %lld, which needs at least %lld ranks on "
                              "each node, but one has %d; start more, or use ARMCI_PROGRESS_THREAD",
                              arx_settings_variable_of(ARX_PROGRESS_RANKS), servers, 2 * servers,
                              minima[0]);
    return minima[0] >= 2 * servers;
}

static void connect_liveness_sockets(bool is_chosen)
{
    const struct arx_directory *directory = hidden_ranks.directory;
    bool is_connected;

    if (is_chosen) {
        is_connected = hidden_ranks.descriptor_socket.socket >= 0 &&
                       arx_liveness_sockets_accept(&hidden_ranks.liveness_sockets,
                                                   &hidden_ranks.descriptor_socket,
                                                   (size_t)directory->block_size - 1);
    } else {
        hidden_ranks.liveness_socket = arx_liveness_socket_offer(&directory->descriptor_socket);
        is_connected = hidden_ranks.liveness_socket >= 0;
    }
    if (!is_connected)
        arx_fail("the servers cannot start: there is no Unix socket between a rank and its server "
                 "(%s); %s",
                 strerror(errno), arx_descriptor_error_advice(errno));
}

/* Returns the server of `rank`, among the `size` ranks of a node. The ranks are divided into
 * `servers` blocks, either consecutively or cyclically. The last rank of each block is its server,
 * as in ComEx's MPI-PR port of ARMCI. */
static int server_of(int rank, int size, int servers, bool is_cyclic)
{
    if (is_cyclic)
        return rank + (size - 1 - rank) / servers * servers;
    return arx_block_start(arx_block_of(rank, size, servers) + 1, size, servers) - 1;
}

static void choose_server_ranks(MPI_Comm comm, MPI_Comm node, int servers, bool is_cyclic)
{
    int rank;
    int size;

    ARX_MPI(MPI_Comm_rank, node, &rank);
    ARX_MPI(MPI_Comm_size, node, &size);
    const int host = server_of(rank, size, servers, is_cyclic);
    const bool is_chosen = rank == host;

    hidden_ranks.is_oversubscribed = arx_node_is_oversubscribed(node);
    hidden_ranks.directory =
        arx_directory_create(comm, node, host, &hidden_ranks.descriptor_socket);
    connect_liveness_sockets(is_chosen);
    ARX_MPI_COLLECTIVE(MPI_Comm_split, comm, is_chosen ? MPI_UNDEFINED : 0, 0,
                       &hidden_ranks.visible);
    arx_prevent_finalize_hang(comm);
}

/* Returns whether every rank of `part` is in `whole`. */
static bool includes_all_ranks(MPI_Comm whole, MPI_Comm part)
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

static bool servers_were_chosen_from(MPI_Comm comm)
{
    int comparison = MPI_UNEQUAL;

    if (hidden_ranks.directory != NULL)
        ARX_MPI(MPI_Comm_compare, comm, hidden_ranks.directory->requests, &comparison);
    return comparison == MPI_IDENT || comparison == MPI_CONGRUENT;
}

bool arx_hidden_ranks_choose(MPI_Comm comm)
{
    struct {
        int servers;
        bool follows_mpi_pr, is_cyclic, shares_memory;
    } root_settings = {(int)arx_settings[ARX_PROGRESS_RANKS], arx_settings_follow_mpi_pr(),
                       arx_settings_mpi_pr_is_cyclic(), arx_settings[ARX_SHM]};
    MPI_Comm node;
    int node_size;
    int size;

    if (hidden_ranks.are_hidden || servers_were_chosen_from(comm))
        return true;
    arx_hidden_ranks_release();
    ARX_MPI_COLLECTIVE(MPI_Bcast, &root_settings, sizeof root_settings, MPI_BYTE, 0, comm);
    if (root_settings.servers == 0)
        return false;
    ARX_MPI_COLLECTIVE(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    ARX_MPI(MPI_Comm_size, node, &node_size);
    ARX_MPI(MPI_Comm_size, comm, &size);
    hidden_ranks.has_no_work = node_size == size && root_settings.shares_memory;
    /* A job on one node needs no server, so it hides ranks only if it was configured with the
     * variables of ComEx's MPI-PR port. Job scripts for MPI-PR bind cores and GPUs by rank, so the
     * program must run on the same ranks as it would under MPI-PR. */
    if (node_size == size ? root_settings.follows_mpi_pr && size >= 2 * root_settings.servers
                          : has_enough_ranks(comm, node_size, root_settings.servers))
        choose_server_ranks(comm, node, root_settings.servers, root_settings.is_cyclic);
    ARX_MPI(MPI_Comm_free, &node);
    return hidden_ranks.directory != NULL;
}

MPI_Comm arx_hidden_ranks_hide(MPI_Comm comm)
{
    if (!servers_were_chosen_from(comm))
        return comm;
    hidden_ranks.are_hidden = true;
    arx_set_bad_argument_hint(BAD_ARGUMENT_HINT);
    if (hidden_ranks.visible == MPI_COMM_NULL) {
        run_server();
        arx_hidden_ranks_release();
    }
    return hidden_ranks.visible;
}

void arx_hidden_ranks_require_visible(MPI_Comm comm)
{
    if (hidden_ranks.are_hidden && comm != hidden_ranks.visible &&
        !includes_all_ranks(hidden_ranks.visible, comm))
        arx_fail("comm has ranks that ARMCI_PROGRESS_RANKS has hidden, or that were not there when "
                 "it did; make it from ARMCI's world");
}

bool arx_hidden_ranks_exist(void)
{
    return hidden_ranks.are_hidden;
}

struct arx_directory *arx_hidden_ranks_directory(void)
{
    return hidden_ranks.are_hidden && hidden_ranks.liveness_socket >= 0 ? hidden_ranks.directory
                                                                        : NULL;
}

void arx_hidden_ranks_dismiss(void)
{
    if (hidden_ranks.liveness_socket >= 0)
        arx_liveness_socket_release(hidden_ranks.liveness_socket);
    hidden_ranks.liveness_socket = -1;
}

void arx_hidden_ranks_release(void)
{
    if (hidden_ranks.directory == NULL)
        return;
    if (hidden_ranks.visible != MPI_COMM_NULL) {
        arx_hidden_ranks_dismiss();
        ARX_MPI(MPI_Comm_free, &hidden_ranks.visible);
    } else {
        arx_liveness_sockets_close(&hidden_ranks.liveness_sockets);
        arx_descriptor_socket_close(&hidden_ranks.descriptor_socket);
    }
    arx_directory_destroy(hidden_ranks.directory);
    hidden_ranks.directory = NULL;
    hidden_ranks.are_hidden = false;
    arx_set_bad_argument_hint("");
}
