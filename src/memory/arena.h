/* Arenas: windows that allocations are cut from. Every member runs the same allocator on the same
 * sizes, so it knows where the slices lie in each list that it keeps. */
#pragma once

#include "memory/extents.h"
#include "memory/intervals.h"
#include "memory/sizing.h"
#include "memory/window.h"

enum arx_arena_use {
    ARX_DEDICATED,   /* made to fit one allocation */
    ARX_COMMON_POOL, /* one slice list for all members */
    ARX_MEMBER_POOL, /* a slice list for each member */
};

/* Members from `first` up to but not including `end`. */
struct arx_members {
    int first, end;
};

/* Whose slice lists the caller keeps. Where there is only one list, it is member 0's. */
static inline struct arx_members arx_listed_members(const struct arx_group *group,
                                                    enum arx_arena_use use)
{
    if (use != ARX_MEMBER_POOL)
        return (struct arx_members){0, 1};
    return group->size < ARX_LARGE_GROUP ? (struct arx_members){0, group->size}
                                         : (struct arx_members){group->rank, group->rank + 1};
}

/* Whether the members must tell each other what their allocators did. */
static inline bool arx_lists_are_private(const struct arx_group *group, enum arx_arena_use use)
{
    return use == ARX_MEMBER_POOL && group->size >= ARX_LARGE_GROUP;
}

/* Where the slices lie in a member's part of an arena. */
struct arx_slice_list {
    struct arx_extents extents;
    uint64_t *committed; /* in a sparse arena, a bit for each page; see sparse.h */
};

/* The range of a slice list that an allocation occupies. */
struct arx_slice {
    struct arx_extent extent; /* first, so that an extent converts to its slice */
    struct arx_arena *arena;
    struct arx_allocation *allocation;
};

struct arx_arena {
    struct arx_window window; /* its group is NULL once that has been freed */
    enum arx_arena_use use;
    size_t capacity;    /* the largest member's size */
    size_t held;        /* the bytes of the caller's part that have memory behind them */
    size_t slice_count; /* in all lists, whoever keeps them */
    bool is_connected;  /* by the router */
    bool is_published;  /* for lookups */
    size_t position;    /* in arx_arenas.published */
    bool was_trimmed;
    struct arx_arena *older, *newer;
    struct arx_arena *next_pool; /* of the same group */
    struct arx_members listed;
    struct arx_slice_list lists[];
};

/* Marks an address as its owner's. No mapping has this bit, so a neighbour cannot take it for its
 * own. */
#define ARX_OWNERS_ADDRESS ((uintptr_t)1 << 62)

/* All arenas of this process. Only collective calls, which one thread makes at a time, change it.
 */
struct arx_arenas {
    /* Any Free starts a new generation, which outdates the places that threads have looked up. */
    _Atomic uint64_t generation;

    /* By node rank: its arenas. Such an index of other nodes' ranks would grow with the job, so
     * their lookups try all arenas in turn. */
    struct arx_intervals *by_rank;
    struct arx_arena **published;
    size_t published_count;

    /* An allocation of the world whose owners send its addresses around, or NULL. A lookup accepts
     * the owner's own address for it too: with ARX_OWNERS_ADDRESS, or if no other allocation has
     * it. */
    const struct arx_allocation *advertised;

    struct arx_window_kind kind;            /* of any group that spans nodes or shares no memory */
    const struct arx_window_server *server; /* or NULL */
    struct arx_arena *oldest, *newest;
    size_t count;
};
ARX_EXTERN struct arx_arenas arx_arenas;

static inline void arx_arenas_start_generation(void)
{
    atomic_fetch_add_explicit(&arx_arenas.generation, UINT64_C(1) << 32, memory_order_relaxed);
}

void arx_arenas_start(struct arx_window_kind kind, const struct arx_window_server *server);

/* Collective. Undoes arx_arenas_start. */
void arx_arena_destroy_all(void);

struct arx_window_kind arx_arena_kind_for(const struct arx_group *group);

/* NULL if the caller does not keep that list. */
static inline struct arx_slice_list *arx_arena_slices(struct arx_arena *arena, int member)
{
    if (arena->use != ARX_MEMBER_POOL)
        return arena->lists;
    return arena->listed.first <= member && member < arena->listed.end
               ? &arena->lists[member - arena->listed.first]
               : NULL;
}

/* A member's part, by the address that the caller knows it by. The index is the member. */
static inline struct arx_interval arx_arena_interval(struct arx_arena *arena, size_t member,
                                                     int proc)
{
    return (struct arx_interval){arx_window_base(&arena->window, member, proc),
                                 arx_window_member(&arena->window, member)->size + ARX_WINDOW_TAIL,
                                 arena, member};
}

/* Collective. Member i gets at least sizes[i] bytes; in a common pool, all get sizes[0]. */
struct arx_arena *arx_arena_create(struct arx_group *group, enum arx_arena_use use,
                                   const size_t *sizes, bool is_sparse, struct arx_reason *why);

/* Collective if its window has RMA. */
void arx_arena_destroy(struct arx_arena *arena);

/* Sets `held`, and the counters with it. */
void arx_arena_set_held(struct arx_arena *arena, size_t bytes);

/* Both need the tables lock for writing. An arena with slices is open to lookups. */
void arx_arena_count_slice(struct arx_arena *arena);
void arx_arena_uncount_slice(struct arx_arena *arena);
