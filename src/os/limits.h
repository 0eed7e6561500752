/* This module finds out how much more memory the system lets this process have. It considers free
 * memory, control groups, NUMA bindings and resource limits. A limit that cannot be read is treated
 * as absent. */
#pragma once

#include "base/reason.h"

#define ARX_MAX_LIMITS 7

/* This struct lists the memory limits that apply to the caller. One limit is the node's memory, one
 * is the memory of the NUMA nodes that the caller is bound to, if any, and the rest belong to the
 * control groups that contain the caller. `available` holds the bytes that remain under each
 * limit. */
struct arx_limits {
    int count;
    /* Ranks of a node that are subject to the same limit see the same id for it. No id is 0. */
    uint32_t ids[ARX_MAX_LIMITS];
    size_t available[ARX_MAX_LIMITS];
};

struct arx_limits arx_limits_read(void);

/* Returns whether at least `bytes` bytes are available under limit number `index`. If not, the
 * function explains the shortage in `why`. */
bool arx_limit_allows(const struct arx_limits *limits, int index, size_t bytes,
                      struct arx_reason *why);

/* Returns how many bytes the caller may safely allocate under limit number `index`, even if
 * `sharers` processes each allocate that much at the same time. */
size_t arx_limit_fair_share(const struct arx_limits *limits, int index, int sharers);

/* Returns the limit on file size (ulimit -f) in bytes. The limit also applies to shared-memory
 * files, and a process that exceeds it gets SIGXFSZ. */
size_t arx_file_size_limit(void);

/* Returns whether the caller's address space has room for a mapping of `bytes` bytes. */
bool arx_can_map(size_t bytes);

/* Returns whether `bytes` bytes fit in half of the free space of the folder's file system. The
 * other half is left for the files that MPI keeps there, which are sparse and may grow. */
bool arx_folder_can_hold(const char *folder, size_t bytes);
