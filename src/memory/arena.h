/* An arena is a window that allocations are cut from. A pool is an arena for many small
 * allocations, and a dedicated arena is made to fit a single one. The range that an allocation
 * takes in one member's part is called a slice.
 *
 * Each member manages only the slices in its own part. All members know how many slices an arena
 * has in all, so they agree without communicating on when it is empty. */
#pragma once

#include "memory/extents.h"
#include "memory/sizing.h"
#include "memory/window.h"

enum arx_arena_use { ARX_DEDICATED, ARX_POOL, ARX_SPARSE_POOL };

struct arx_arena {
    struct arx_window window; /* its group is NULL once that has been destroyed */
    bool is_dedicated;
    bool is_connected;  /* the router has been told about the window */
    size_t capacity;    /* the size of the largest member's part */
    size_t slice_count; /* on all members together */

    /* These describe the caller's own part. */
    struct arx_extents slices;
    size_t held;         /* the bytes that have memory behind them */
    uint64_t *committed; /* in a sparse pool, a bit for each page that has memory behind it */
    bool has_released_pages;

    struct arx_arena *older, *newer; /* among all arenas of the process */
    struct arx_arena *next_pool;     /* the next newer pool of the same group */
    uint16_t pool_id;                /* the same on all members; unique within the group */
};

/* All arenas of this process. Only collective calls change this, and only one thread at a time
 * makes those. */
struct arx_arenas {
    /* Every Free starts a new generation, which outdates the regions that threads have cached. */
    _Atomic uint64_t generation;

    struct arx_window_kind kind;            /* of any group that spans nodes or shares no memory */
    const struct arx_window_server *server; /* NULL if the job has no servers */
    struct arx_arena *oldest, *newest;
    size_t count;

    /* MPI_Win_free waits for all of a window's members, but ARMCI_Group_free must not wait. So the
     * empty windows of a subgroup, which are counted here, outlive their group. They are destroyed
     * during the next ARMCI_Free on the world group, in which every rank takes part. */
    size_t idle_windows;
    bool has_outlived_group; /* some idle window has no group any more */

    /* For the caller's parts of all sparse pools: the bytes that have memory behind them, and the
     * bytes of the pages that slices need. */
    size_t sparse_committed, sparse_needed;
};
ARX_EXTERN struct arx_arenas arx_arenas;

/* The generation lies in the upper half of the word, so that a rank fits into the lower. */
static inline void arx_arenas_start_generation(void)
{
    atomic_fetch_add_explicit(&arx_arenas.generation, UINT64_C(1) << 32, memory_order_relaxed);
}

void arx_arenas_start(struct arx_window_kind kind, const struct arx_window_server *server);

struct arx_window_kind arx_arena_kind_for(const struct arx_group *group);

/* Makes an arena in which the caller's part has at least `bytes`. This call is collective, and
 * returns NULL on all members if it fails. */
struct arx_arena *arx_arena_create(struct arx_group *group, enum arx_arena_use use, size_t bytes,
                                   struct arx_reason *why);

/* This call is collective if the window has RMA, and local otherwise. */
void arx_arena_destroy(struct arx_arena *arena);

/* Returns the arena whose part on the caller holds `address`, or NULL. Needs the tables lock. */
struct arx_arena *arx_arena_at(const void *address);

/* Sets `held`, and the totals that include it. */
void arx_arena_set_held(struct arx_arena *arena, size_t bytes);

/* Sets `slice_count`, and the count of idle windows with it. */
void arx_arena_set_slice_count(struct arx_arena *arena, size_t count);

static inline bool arx_arena_is_idle_window(const struct arx_arena *arena)
{
    return arena->slice_count == 0 && arena->window.rma != MPI_WIN_NULL &&
           arena->window.group != arx_world.group;
}
