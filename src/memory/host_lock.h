/* A lock on each host of a group, which keeps disjoint groups from making windows at once. */
#ifndef ARX_HOST_LOCK_H
#define ARX_HOST_LOCK_H

#include "procs/group.h"

struct arx_host_lock {
    int socket; /* held by one member on each host, else -1 */
};

#define ARX_NO_HOST_LOCK ((struct arx_host_lock){.socket = -1})

/* Collective. Returns when no other group of this job holds the lock `name` on any of this
 * group's hosts, or without
 * the lock after `patience` seconds. */
struct arx_host_lock arx_hosts_lock(const struct arx_group *group, const char *name,
                                    double patience);

/* Local, once every member has done what the lock guards. */
void arx_hosts_unlock(struct arx_host_lock *lock);

#endif
