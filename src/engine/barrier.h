/* Barriers that are memory barriers too. */
#ifndef ARX_BARRIER_H
#define ARX_BARRIER_H

#include "procs/group.h"

void arx_barrier_start(void);
void arx_barrier_stop(void);

/* Orders the caller's plain loads and stores against everything else. */
void arx_barrier_memory(void);

void arx_barrier(const struct arx_group *group);

#endif
