/* Refuses a window that cannot fit, before anybody takes memory for it. Without these checks, the
 * kernel would kill a rank, or MPI would crash or hang. Both checks are collective over the group,
 * and give all members the same answer and the same reason. */
#pragma once

#include "procs/hosts_lock.h"

/* Finds out whether shared memory gets huge pages here. Call it once a first window exists. */
void arx_admission_start(void);

/* Checks that the caller can have `bytes` of memory, while also mapping `of_neighbours` bytes.
 *
 * When memory is tight, two groups that allocate at once could each take half, and both fail. So
 * this call then takes `lock`, which keeps other groups waiting. The caller unlocks it when it has
 * committed its pages. */
bool arx_admit_memory(struct arx_group *group, size_t bytes, size_t of_neighbours,
                      struct arx_host_lock *lock, struct arx_reason *why);

/* Checks that ulimit -l lets the network card pin `bytes` more. */
bool arx_admit_pinning(const struct arx_group *group, size_t bytes, struct arx_reason *why);
