/* This module describes ARMCI's world, which is the set of ranks that the library was started on:
 * the ranks, the nodes that they run on, and the properties that all ranks have in common. These
 * facts are gathered once, at start-up, and any thread may then read them. */
#pragma once

#include "procs/mpi_calls.h"

#define ARX_OFF_NODE (-1)

struct arx_world {
    bool running;
    int rank;
    /* The number of ranks. It is 0 while the library is not running, so that checking a rank
     * against `size` also checks that the library is running. */
    int size;
    int job_size; /* the size of MPI_COMM_WORLD, or 0 if the program uses only MPI Sessions */
    int largest_tag;
    /* The library's own communicators: `comm` has all ranks, and `node` has the ranks on the
     * caller's node. */
    MPI_Comm comm, node;
    struct arx_group *group; /* the group of all ranks, which arx_groups_start makes */
    MPI_Comm messages;       /* a separate communicator for the program's armci_msg calls */

    /* For each world rank, its rank within the caller's node, or ARX_OFF_NODE if it runs on another
     * node. */
    int *node_ranks;
    int node_size;
    int node_count;
    /* The largest number n such that the world divides evenly into blocks of n consecutive ranks,
     * and each block lies on one node. */
    int ranks_per_even_block;
    bool is_thread_multiple;      /* the caller's MPI runs at MPI_THREAD_MULTIPLE */
    bool all_are_thread_multiple; /* every rank has MPI_THREAD_MULTIPLE */
    bool whole_job_is_on_node;    /* the whole MPI job is on this node, and needs no network */
    bool has_rdma_device;         /* some node has an RDMA device, for which MPI may pin windows */
    /* On some rank, MPI pins memory, and ulimit -l limits how much memory can be pinned. */
    bool pinning_is_limited;

    /* arx_world_set_sharing sets the next two fields, once the kind of window is known. */
    bool sharing; /* ranks on a node map each other's memory */
    /* The number of consecutive ranks in each domain. A domain is what ARMCI presents to the
     * program as a node. */
    int domain_size;
};

ARX_EXTERN struct arx_world arx_world;

/* Starts the watchdog thread that enforces ARMCI_TIMEOUT, unless the watchdog is already running.
 * This function may be called before arx_world_start. */
void arx_world_start_watchdog(void);

/* arx_world_start and arx_world_stop are collective. arx_world_start also copies rank 0's value of
 * each job-wide setting to every rank. */
void arx_world_start(MPI_Comm comm);
void arx_world_stop(void);

void arx_world_set_sharing(bool sharing);

/* Returns whether the ranks of `node` outnumber the processors that they may run on. This call is
 * collective over `node`. */
bool arx_node_is_oversubscribed(MPI_Comm node);

/* Ends the job with an error. If the library is not running, the message says so. Otherwise the
 * message says that the argument called `name` holds a `rank` that does not exist. */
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
