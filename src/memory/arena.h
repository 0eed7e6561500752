/* This module makes and destroys arenas. An arena is a window whose memory is handed out to
 * allocations. A pool is an arena that holds many small allocations, and a dedicated arena holds a
 * single allocation. Each member of the group owns one part of the arena, and the range that an
 * allocation takes in one member's part is called a slice.
 *
 * Each member manages only the slices in its own part. But all members keep the same count of the
 * arena's slices, so they agree without communicating on when the arena is empty. */
#pragma once

#include "memory/extents.h"
#include "memory/sizing.h"
#include "memory/window.h"

/* A sparse pool is a pool whose pages get physical memory only when a slice needs them. */
enum arx_arena_use { ARX_DEDICATED, ARX_POOL, ARX_SPARSE_POOL };

struct arx_arena {
    struct arx_window window; /* `window.group` is NULL once the group has been destroyed */
    bool is_dedicated;        /* the arena holds a single allocation, and is not a pool */
    bool is_connected;        /* arx_router_prepare_window has been called for the window */
    size_t capacity;          /* the size of the largest member's part */
    /* The number of slices in use, counted in the same way on every member. An allocation whose
     * slices all have the same location counts only once. */
    size_t slice_count;

    /* The next four fields describe only the caller's own part of the arena. */
    struct arx_extents slices;
    size_t held; /* the number of bytes that have physical memory behind them */
    /* In a sparse pool, this bitmap has a set bit for each page that has physical memory behind
     * it. */
    uint64_t *committed;
    bool has_released_pages;

    struct arx_arena *older, *newer; /* links in the list of all arenas of the process */
    struct arx_arena *next_pool;     /* the next newer pool of the same group */
    /* The pool's id, which is the same on all members and unique within the group. */
    uint16_t pool_id;
};

/* The list of all arenas of this process, and totals over them. Only collective calls change this
 * struct, and only one thread at a time makes collective calls. */
struct arx_arenas {
    /* A counter that every Free advances. A thread's cached lookup results are valid only while the
     * counter has the value that it had when they were cached. */
    _Atomic uint64_t generation;

    /* The kind of window to use for a group that spans nodes, or whose ranks share no memory. */
    struct arx_window_kind kind;
    const struct arx_window_server *server; /* NULL if the job has no servers */
    struct arx_arena *oldest, *newest;
    size_t count;

    /* The number of idle windows. An idle window is an arena that is empty, belongs to a subgroup,
     * and has an MPI window. MPI_Win_free waits for all of a window's members, but ARMCI_Group_free
     * must not wait, so an idle window can outlive its group. The window is then destroyed during
     * the next ARMCI_Free on the world group, in which every rank takes part. */
    size_t idle_windows;
    bool has_window_without_group; /* the group of some idle window has been destroyed */

    /* Totals over the caller's parts of all sparse pools. `sparse_committed_bytes` is the size in
     * bytes of the pages that have memory behind them, and `sparse_needed_bytes` is the size of the
     * pages that hold the data of live slices. */
    size_t sparse_committed_bytes, sparse_needed_bytes;
};
ARX_EXTERN struct arx_arenas arx_arenas;

/* Invalidates every thread's cached lookup results. The generation is counted in the upper 32 bits
 * of the word, so that arx_region_key can put a rank into the lower 32 bits. */
static inline void arx_invalidate_cached_lookups(void)
{
    atomic_fetch_add_explicit(&arx_arenas.generation, UINT64_C(1) << 32, memory_order_relaxed);
}

void arx_arenas_start(struct arx_window_kind kind, const struct arx_window_server *server);

struct arx_window_kind arx_arena_kind_for(const struct arx_group *group);

/* Makes an arena in which the caller's part has at least `bytes`. This call is collective, and
 * returns NULL on all members if it fails. */
struct arx_arena *arx_arena_create(struct arx_group *group, enum arx_arena_use use, size_t bytes,
                                   struct arx_reason *why);

/* Closes the arena's window and frees the arena. This call is collective if the arena has an MPI
 * window, and local otherwise. */
void arx_arena_destroy(struct arx_arena *arena);

/* Returns the arena in which the caller's own part holds `address`, or NULL if there is no such
 * arena. The caller must hold arx_tables_lock. */
struct arx_arena *arx_arena_at(const void *address);

/* Sets `arena->held`, and updates the process's totals of memory held to match. */
void arx_arena_set_held(struct arx_arena *arena, size_t bytes);

/* Sets `arena->slice_count`, and updates `arx_arenas.idle_windows` to match. */
void arx_arena_set_slice_count(struct arx_arena *arena, size_t count);

static inline bool arx_arena_is_idle_window(const struct arx_arena *arena)
{
    return arena->slice_count == 0 && arena->window.rma != MPI_WIN_NULL &&
           arena->window.group != arx_world.group;
}
