/* The connection warm-up opens RMA connections in the background, in a job that also has servers.
 * It decides which targets a rank reaches by RMA; the other targets are reached through their
 * servers.
 *
 * Some MPIs connect two ranks at their first operation, and need the target's help to do so even if
 * later operations need none. So the first RMA operation on a target is a get of one byte that
 * nobody waits for. The target's server carries the traffic until that get has completed.
 *
 * On most networks each connection also takes memory in the network card and in MPI, whereas a
 * server needs only one connection for all the ranks that it serves. So the number of targets that
 * a rank reaches by RMA is limited. */
#pragma once

#include "memory/region.h"

#ifdef ARX_TINY_LIMITS
#define ARX_MAX_RMA_PEERS 1
#else
#define ARX_MAX_RMA_PEERS 512
#endif

struct arx_warm_up;

/* Starts the warm-up, which will connect to at most `max_peers` ranks. `allocation` is the memory
 * that the one-byte gets read. It must have at least one byte on every rank of the world, and must
 * outlive the warm-up. */
struct arx_warm_up *arx_warm_up_create(const struct arx_allocation *allocation, int max_peers);

/* Waits for the one-byte gets that are still in flight, and frees the warm-up. Opening a connection
 * needs the target to call MPI, so all ranks must call this function together. */
void arx_warm_up_destroy(struct arx_warm_up *warm_up);

/* Returns whether the connection to `proc` is open, so that RMA needs no help from `proc`. If the
 * connection is not open, this function may begin to open it. It never blocks. */
bool arx_warm_up_is_connected(struct arx_warm_up *warm_up, int proc);
