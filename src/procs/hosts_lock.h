/* A lock on each host of a group, which keeps disjoint groups from making windows at once. */
#pragma once

#include "os/host_lock.h"
#include "procs/group.h"

/* Collective. Returns when no other group of this job holds the lock `name` on any of this
 * group's hosts, or without the lock after `patience` seconds. One member on each host holds it. */
struct arx_host_lock arx_hosts_lock(struct arx_group *group, const char *name, double patience);
