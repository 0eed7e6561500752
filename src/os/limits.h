/* Reads how much memory the system lets this process have: free memory, control groups, NUMA
 * bindings and resource limits. A limit that cannot be read counts as no limit. */
#pragma once

#include "base/reason.h"

#define ARX_MAX_LIMITS 7

/* The limits that bind the caller: the node's memory, the NUMA nodes that the caller is bound to,
 * and each control group with a memory limit that the caller lies in. */
struct arx_limits {
    int count;
    uint32_t ids[ARX_MAX_LIMITS]; /* equal on the ranks of a node that share the limit; never 0 */
    size_t available[ARX_MAX_LIMITS];
};

struct arx_limits arx_limits_read(void);

/* Returns false, and fills in `why`, unless limit number `index` has `bytes` available. */
bool arx_limit_allows(const struct arx_limits *limits, int index, size_t bytes,
                      struct arx_reason *why);

/* How much the caller may safely take under a limit, even if `sharers` processes do so at once. */
size_t arx_limit_fair_share(const struct arx_limits *limits, int index, int sharers);

/* Returns ulimit -f in bytes. It binds shared memory too, and exceeding it raises SIGXFSZ. */
size_t arx_largest_file(void);

/* Whether the address space has room for a mapping of this size. */
bool arx_can_map(size_t bytes);

/* Whether `bytes` fit in half of the folder's free space. The other half is left for MPI's own
 * files there, which are sparse and may grow. */
bool arx_folder_can_hold(const char *folder, size_t bytes);
