/* This module provides barriers, and reductions and broadcasts that also act as barriers.
 *
 * No member of the group leaves any of these collectives before all members have entered it, and
 * each is also a memory barrier for plain loads and stores. They do not complete pending transfers,
 * so the public calls fence first.
 *
 * Barriers and small collectives use shared memory within a node, and only the first member on each
 * node uses the network. They need no extra memory or communicator for each group. A rank that
 * hosts a server thread answers requests while it waits in them. */
#pragma once

#include "procs/group.h"

/* These calls set up and tear down the module. arx_barrier_start is collective over the world. */
void arx_barrier_start(void);
void arx_barrier_stop(void);

/* Acts as a full memory barrier, which orders the caller's plain loads and stores against each
 * other and against RMA. This call is local. */
void arx_memory_barrier(void);

void arx_barrier(struct arx_group *group);

/* Works like MPI_Allreduce with MPI_IN_PLACE. `bytes` is the total size of the `count` values.
 * Every member gets exactly the same result. */
void arx_allreduce(struct arx_group *group, void *values, int count, size_t bytes,
                   MPI_Datatype type, MPI_Op op);

/* Copies `data` from `root`, which is a rank in the group, to all other members. */
void arx_broadcast(struct arx_group *group, void *data, size_t bytes, int root);
