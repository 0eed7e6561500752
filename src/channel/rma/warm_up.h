/* Decides which ranks a caller reaches by RMA when it could also use their servers.
 *
 * Some MPIs connect two ranks at their first operation, and need the target's help for that even on
 * a network that needs none later. So a get of one byte goes ahead, which nobody waits for, and the
 * server carries the traffic until that get has come back.
 *
 * On most networks each connection also takes memory in the card and in MPI, while a server needs
 * only one connection for a whole block of ranks. So the number of ranks reached by RMA is limited.
 */
#pragma once

#include "memory/region.h"

#ifdef ARX_TINY_LIMITS
#define ARX_MAX_RMA_PEERS 1
#else
#define ARX_MAX_RMA_PEERS 512
#endif

struct arx_warm_up;

/* `allocation` belongs to the world, has a byte on every rank, and outlives the warm-up. */
struct arx_warm_up *arx_warm_up_create(const struct arx_allocation *allocation, int most_peers);

/* Waits for the gets that were sent to open connections. Opening one needs its target to call MPI,
 * so all ranks must call this together. */
void arx_warm_up_destroy(struct arx_warm_up *warm_up);

/* Whether RMA to `proc` can start without its help. If not, this may begin to connect. It never
 * waits. */
bool arx_warm_up_is_connected(struct arx_warm_up *warm_up, int proc);
