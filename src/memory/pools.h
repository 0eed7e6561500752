/* This module manages a group's pools, which are the windows that hold its small allocations. It
 * finds room in the pools, adds new pools, and destroys empty pools.
 *
 * All members of a group have the same pools under the same ids, but each member chooses the size
 * of its own part of a pool. */
#pragma once

#include "memory/arena.h"

/* The pools of one group. To initialise this struct, set `group` and zero all other fields. */
struct arx_pools {
    struct arx_group *group;
    struct arx_arena *oldest;
    struct arx_arena **by_id; /* NULL for an unused id */
    size_t id_count;          /* the length of `by_id` */

    /* True if, at the group's last Malloc, some member had at least ARX_WINDOW_SCARCITY_THRESHOLD
     * windows. */
    bool windows_are_scarce;
};

/* Returns the oldest pool in which the caller's part has a free range of `length` bytes, or NULL if
 * no pool does. */
struct arx_arena *arx_pools_find(const struct arx_pools *pools, size_t length);

/* Adds a pool to the group. `needed` is the length of the caller's slice that found no room in the
 * older pools, or 0 if the caller has no such slice. The caller's part of the new pool has room for
 * that slice, and for a whole number of further slices of `typical` bytes. This call is collective,
 * and returns NULL on all members if it fails. */
struct arx_arena *arx_pools_grow(struct arx_pools *pools, size_t needed, size_t typical,
                                 struct arx_reason *why);

/* Destroys the group's empty pools. If `may_keep_some` is true, a few empty pools are kept for
 * later allocations, up to arx_empty_pool_budget. This call is collective. */
void arx_pools_shrink(struct arx_pools *pools, bool may_keep_some);

/* Destroys one pool. This call is collective if the pool has an MPI window, and local otherwise. */
void arx_pools_remove(struct arx_pools *pools, struct arx_arena *pool);

/* Gives up the pools of a group that is being destroyed. All the pools must be empty. This call is
 * local, so it cannot call MPI_Win_free. A pool that has an MPI window therefore stays behind
 * without a group, until the next ARMCI_Free on the world group destroys it. */
void arx_pools_abandon(struct arx_pools *pools);
