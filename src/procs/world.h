/* ARMCI's world: its ranks, the nodes that they run on, and what all of them have in common. These
 * facts are gathered once, at start-up, and any thread may then read them. */
#pragma once

#include "procs/mpi_calls.h"

#define ARX_OFF_NODE (-1)

struct arx_world {
    bool running;
    int rank;
    int size; /* 0 while not running, so that checking a rank also checks that the library runs */
    int job_size; /* of MPI_COMM_WORLD, or 0 in a program that has only MPI Sessions */
    int largest_tag;
    MPI_Comm comm, node;     /* private communicators of all ranks, and of the caller's node */
    struct arx_group *group; /* see arx_groups_start */
    MPI_Comm messages;       /* for armci_msg_snd alone */

    int *node_ranks; /* by world rank: its rank on the caller's node, or ARX_OFF_NODE */
    int node_size;
    int node_count;
    /* The world divides evenly into runs of this many consecutive ranks, each of which lies on one
     * node. */
    int even_run;
    bool is_thread_multiple;   /* the caller's MPI runs at MPI_THREAD_MULTIPLE */
    bool all_are_threaded;     /* every rank has MPI_THREAD_MULTIPLE */
    bool is_alone_on_one_node; /* the whole MPI job is on this node, and needs no network */
    bool has_network_card;     /* some node has an RDMA device, for which MPI may pin windows */
    bool pins_are_scarce;      /* on some rank, MPI pins memory and ulimit -l limits that */

    /* arx_world_set_sharing sets these, once the kind of window is known. */
    bool sharing; /* ranks on a node map each other's memory */
    int domain_size;
};

ARX_EXTERN struct arx_world arx_world;

/* Starts the watchdog of ARMCI_TIMEOUT, unless it is running. The world need not exist yet. */
void arx_world_watch(void);

/* Starting and stopping are collective. Starting also copies rank 0's value of each job-wide
 * setting to every rank. */
void arx_world_start(MPI_Comm comm);
void arx_world_stop(void);

void arx_world_set_sharing(bool sharing);

/* Collective. Whether the ranks of `node` outnumber the processors that they may run on. */
bool arx_node_is_crowded(MPI_Comm node);

/* Ends the job because the library is not running, or else because the argument `name` holds a
 * `rank` that does not exist. */
ARX_COLD _Noreturn void arx_world_fail_rank(int rank, const char *name);

static inline void arx_world_require_running(void)
{
    if (ARX_UNLIKELY(!arx_world.running))
        arx_world_fail_rank(0, NULL);
}

static inline void arx_world_require_rank(int rank, const char *name)
{
    if (ARX_UNLIKELY((unsigned)rank >= (unsigned)arx_world.size))
        arx_world_fail_rank(rank, name);
}

static inline bool arx_world_is_on_node(int rank)
{
    return arx_world.node_ranks[rank] != ARX_OFF_NODE;
}

static inline int arx_world_domain_of(int rank)
{
    return rank / arx_world.domain_size;
}
