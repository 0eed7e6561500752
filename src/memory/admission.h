/* This module checks that a new window fits within the system's memory limits, before any rank
 * takes memory for the window. Without these checks, the kernel would kill a rank, or MPI would
 * crash or hang. Both checks are collective over the group, and give all members the same result
 * and the same reason for a failure. */
#pragma once

#include "procs/hosts_lock.h"

/* Finds out whether the kernel backs shared memory with huge pages. Call this function after the
 * first window has been made, because it looks at the process's existing mappings. */
void arx_admission_start(void);

/* Checks that the caller can take `bytes` of memory for itself, and can also afford the page tables
 * for mapping `neighbour_bytes` that belong to other ranks of its node.
 *
 * When memory is tight, two groups that allocate at once could each take half of the memory, and
 * both fail. In that case this function takes `lock`, which makes other groups wait. The caller
 * must release the lock after committing its pages. */
bool arx_check_memory_limits(struct arx_group *group, size_t bytes, size_t neighbour_bytes,
                             struct arx_host_lock *lock, struct arx_reason *why);

/* Checks that the limit on locked memory (ulimit -l) lets the network card pin `bytes` more. */
bool arx_check_pin_limit(const struct arx_group *group, size_t bytes, struct arx_reason *why);
