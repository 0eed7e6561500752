/* This module locks all hosts of a group at once, to keep disjoint groups from making windows at
 * the same time. The lock is needed because some MPIs give such windows the same memory, and
 * because two groups that allocate at once can both fail when memory is tight. */
#pragma once

#include "os/host_lock.h"
#include "procs/group.h"

/* Waits until no other group of this job holds the lock `name` on any of this group's hosts, and
 * takes the lock. After `timeout_seconds`, the function returns without the lock. Only one member
 * on each host holds the lock, but all members must pass the result to arx_host_unlock. This call
 * is collective. */
struct arx_host_lock arx_hosts_lock(struct arx_group *group, const char *name,
                                    double timeout_seconds);
