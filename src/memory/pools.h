/* A group's pools: finding room in them, adding one, and destroying those that are empty.
 *
 * All members of a group have the same pools under the same ids, but each member chooses the size
 * of its own part of a pool. */
#pragma once

#include "memory/arena.h"

/* A group without pools has zeros in all fields but `group`. */
struct arx_pools {
    struct arx_group *group;
    struct arx_arena *oldest;
    struct arx_arena **by_id; /* NULL for an unused id */
    size_t id_count;

    /* Whether some member had too many windows at the group's last Malloc. */
    bool windows_are_scarce;
};

/* Returns the oldest pool in which the caller's part has room for a slice, or NULL. */
struct arx_arena *arx_pools_find(const struct arx_pools *pools, size_t length);

/* Adds a pool. If the caller has a slice of `needed` bytes that found no room, the new pool has
 * room for it; otherwise `needed` is 0. The rest of the pool is cut to fit slices of `typical`
 * bytes. This call is collective, and returns NULL on all members if it fails. */
struct arx_arena *arx_pools_grow(struct arx_pools *pools, size_t needed, size_t typical,
                                 struct arx_reason *why);

/* Destroys the empty pools that are not worth keeping, or all empty pools. This call is collective.
 */
void arx_pools_shrink(struct arx_pools *pools, bool may_keep_some);

/* Destroys one pool. This call is collective if the pool's window has RMA, and local otherwise. */
void arx_pools_remove(struct arx_pools *pools, struct arx_arena *pool);

/* Gives up the pools of a group that is being destroyed, which must all be empty. This call is
 * local, so those with an MPI window stay behind as idle windows that have no group. */
void arx_pools_abandon(struct arx_pools *pools);
