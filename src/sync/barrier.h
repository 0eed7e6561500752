/* Barriers, and the small reductions and broadcasts that are built like them.
 *
 * No member leaves any of these before all members have entered it, and each is a memory barrier
 * for plain loads and stores too. They complete no transfers, so the public calls fence first.
 *
 * Within a node they use shared memory, and only the first member on each node uses the network.
 * They need no memory or communicator of the group's own. A rank that hosts a server thread answers
 * requests while it waits in them. */
#pragma once

#include "procs/group.h"

/* Starting is collective over the world. */
void arx_barrier_start(void);
void arx_barrier_stop(void);

/* Local. Orders the caller's plain loads and stores against everything else. */
void arx_barrier_memory(void);

void arx_barrier(struct arx_group *group);

/* As MPI_Allreduce in place; `bytes` is the size of all `count` values. Every member gets exactly
 * the same result. */
void arx_allreduce(struct arx_group *group, void *values, int count, size_t bytes,
                   MPI_Datatype type, MPI_Op op);

/* `root` is a rank in the group. */
void arx_broadcast(struct arx_group *group, void *data, size_t bytes, int root);
