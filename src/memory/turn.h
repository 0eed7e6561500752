/* Taking turns at making windows, where the MPI confuses those that are made at the same time. */
#ifndef ARX_TURN_H
#define ARX_TURN_H

#include "procs/group.h"

struct arx_turn {
    int socket; /* held by one member on each host, else -1 */
};

/* Collective. Returns when no other group of this job has a turn on any of this group's hosts. */
struct arx_turn arx_turn_take(const struct arx_group *group);

/* Local, once every member has made its window. */
void arx_turn_end(struct arx_turn *turn);

#endif
