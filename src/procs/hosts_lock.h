/* Locks all hosts of a group at once, which keeps disjoint groups from making windows at the same
 * time. Some MPIs confuse such windows, and when memory is tight the groups would starve each
 * other. */
#pragma once

#include "os/host_lock.h"
#include "procs/group.h"

/* Returns once no other group of this job holds the lock `name` on any of this group's hosts. After
 * `patience` seconds it returns without the lock. One member on each host holds the lock, but all
 * pass the result to arx_host_unlock. This call is collective. */
struct arx_host_lock arx_hosts_lock(struct arx_group *group, const char *name, double patience);
