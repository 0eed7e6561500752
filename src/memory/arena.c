#include "memory/arena.h"

#include "base/locks.h"
#include "base/trees.h"
#include "os/pages.h"

struct arx_arenas arx_arenas;

/* A search tree, ordered by address, that holds the caller's `window.own` entry of every arena.
 * arx_tables_lock guards the tree. */
static void *own_parts;

/* Orders two address ranges. Ranges that overlap compare as equal, so that searching the tree for a
 * single address finds the range that holds the address. */
static int compare_parts(const void *first, const void *second)
{
    const struct arx_member *a = first;
    const struct arx_member *b = second;

    return (a->base > b->base + b->size) - (b->base > a->base + a->size);
}

void arx_arenas_start(struct arx_window_kind kind, const struct arx_window_server *server)
{
    arx_arenas.server = server;
    arx_arenas.kind = kind;
}

struct arx_window_kind arx_arena_kind_for(const struct arx_group *group)
{
    return group->size == 1 || (group->on_one_node && arx_world.sharing)
               ? (struct arx_window_kind){.is_shared = true}
               : arx_arenas.kind;
}

void arx_arena_set_held(struct arx_arena *arena, size_t bytes)
{
    arx_counter_subtract(ARX_ARENA_BYTES, arena->held);
    arx_counter_add_with_peak(ARX_ARENA_BYTES, ARX_PEAK_ARENA_BYTES, bytes);
    if (arena->window.is_sparse)
        arx_arenas.sparse_committed_bytes += bytes - arena->held;
    arena->held = bytes;
}

void arx_arena_set_slice_count(struct arx_arena *arena, size_t count)
{
    arx_arenas.idle_windows -= arx_arena_is_idle_window(arena);
    arena->slice_count = count;
    arx_arenas.idle_windows += arx_arena_is_idle_window(arena);
}

struct arx_arena *arx_arena_create(struct arx_group *group, enum arx_arena_use use, size_t bytes,
                                   struct arx_reason *why)
{
    struct arx_arena *arena = arx_table_new(1, sizeof *arena);
    struct arx_window *window = &arena->window;

    *window = (struct arx_window){
        .group = group, .server = arx_arenas.server, .is_sparse = use == ARX_SPARSE_POOL};
    if (!arx_window_open(window, arx_arena_kind_for(group), bytes, why)) {
        arx_table_free(arena);
        return NULL;
    }
    arena->is_dedicated = use == ARX_DEDICATED;
    for (int member = 0; member < group->size; member++)
        arena->capacity = arx_max(arena->capacity, window->members[member].size);
    /* Every slice is followed by unused guard bytes. In a dedicated arena the guard may extend past
     * the end of the caller's part, which is safe because nothing touches a guard. In a sparse
     * pool, slices are aligned so that each occupies no more pages than its size requires. */
    arx_extents_init(&arena->slices, window->own.size + (arena->is_dedicated ? ARX_GUARD_BYTES : 0),
                     window->is_sparse ? arx_page_size() : 1);
    if (window->is_sparse)
        arena->committed =
            arx_table_new(window->own.size / arx_page_size() / 64 + 1, sizeof(uint64_t));
    else
        arx_arena_set_held(arena, window->own.size);

    arena->older = arx_arenas.newest;
    *(arena->older != NULL ? &arena->older->newer : &arx_arenas.oldest) = arena;
    arx_arenas.newest = arena;
    arx_arenas.count++;
    arx_arenas.idle_windows += arx_arena_is_idle_window(arena);
    arx_counter_add(ARX_ARENAS, 1);
    arx_tables_write_lock();
    arx_tree_insert(&own_parts, &window->own, compare_parts);
    arx_tables_unlock();
    return arena;
}

void arx_arena_destroy(struct arx_arena *arena)
{
    *(arena->older != NULL ? &arena->older->newer : &arx_arenas.oldest) = arena->newer;
    *(arena->newer != NULL ? &arena->newer->older : &arx_arenas.newest) = arena->older;
    arx_arenas.count--;
    arx_arenas.idle_windows -= arx_arena_is_idle_window(arena);
    arx_counter_subtract(ARX_ARENAS, 1);
    arx_arena_set_held(arena, 0);
    arx_tables_write_lock();
    tdelete(&arena->window.own, &own_parts, compare_parts);
    arx_tables_unlock();
    arx_window_close(&arena->window);
    arx_table_free(arena->committed);
    arx_table_free(arena);
}

struct arx_arena *arx_arena_at(const void *address)
{
    char *own =
        arx_tree_find(&own_parts, &(struct arx_member){.base = (uintptr_t)address}, compare_parts);

    return own != NULL ? (struct arx_arena *)(own - offsetof(struct arx_arena, window.own)) : NULL;
}
