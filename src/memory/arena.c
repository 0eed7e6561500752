#include "memory/arena.h"

#include "base/locks.h"
#include "os/pages.h"
#include "procs/group.h"

#include <stdlib.h>

struct arx_arenas arx_arenas;

void arx_arenas_start(struct arx_window_kind kind, const struct arx_window_server *server)
{
    arx_arenas.server = server;
    arx_arenas.kind = kind;
    arx_arenas.by_rank = arx_table_new((size_t)arx_world.node_size, sizeof *arx_arenas.by_rank);
}

void arx_arena_destroy_all(void)
{
    arx_arenas_start_generation();
    /* Members create the arenas that they share in one order, so this cannot deadlock. */
    while (arx_arenas.oldest != NULL)
        arx_arena_destroy(arx_arenas.oldest);
    arx_table_free(arx_arenas.by_rank);
    arx_arenas.by_rank = NULL;
    arx_table_free(arx_arenas.published);
    arx_arenas.published = NULL;
}

struct arx_window_kind arx_arena_kind_for(const struct arx_group *group)
{
    return group->size == 1 || (group->on_one_node && arx_world.sharing)
               ? (struct arx_window_kind){.is_shared = true}
               : arx_arenas.kind;
}

static void set_published(struct arx_arena *arena, bool is_published)
{
    const struct arx_group *group = arena->window.group;

    if (arena->is_published == is_published)
        return;
    arena->is_published = is_published;
    for (int i = 0; i < group->size; i++) {
        const int proc = group->world_ranks[i];

        if (!arx_world_is_on_node(proc))
            continue;
        struct arx_intervals *arenas = &arx_arenas.by_rank[arx_world.node_ranks[proc]];
        const struct arx_interval interval = arx_arena_interval(arena, (size_t)i, proc);

        if (is_published)
            arx_intervals_insert(arenas, interval);
        else
            arx_intervals_remove(arenas, interval.start);
    }
    if (is_published) {
        arena->position = arx_arenas.published_count++;
        arx_arenas.published = arx_table_resize(arx_arenas.published, arx_arenas.published_count,
                                                sizeof(struct arx_arena *));
        arx_arenas.published[arena->position] = arena;
    } else {
        arx_arenas.published[arena->position] = arx_arenas.published[--arx_arenas.published_count];
        arx_arenas.published[arena->position]->position = arena->position;
    }
}

void arx_arena_set_held(struct arx_arena *arena, size_t bytes)
{
    arx_counter_subtract(ARX_ARENA_BYTES, arena->held);
    arx_counter_add_with_peak(ARX_ARENA_BYTES, ARX_PEAK_ARENA_BYTES, bytes);
    arena->held = bytes;
}

static void init_lists(struct arx_arena *arena)
{
    const bool is_sparse = arena->window.is_sparse;
    const size_t page = arx_page_size();

    for (int member = arena->listed.first; member < arena->listed.end; member++) {
        struct arx_slice_list *list = &arena->lists[member - arena->listed.first];
        const size_t size = arena->use == ARX_DEDICATED
                                ? arena->capacity + ARX_GUARD_BYTES
                                : arx_window_member(&arena->window, (size_t)member)->size;

        /* In a sparse arena, a slice touches no more pages than its size needs. */
        arx_extents_init(&list->extents, size, is_sparse ? page : 1);
        if (is_sparse)
            list->committed = arx_table_new(size / page / 64 + 1, sizeof(uint64_t));
    }
}

static void discard(struct arx_arena *arena)
{
    for (int i = 0; i < arena->listed.end - arena->listed.first; i++)
        arx_table_free(arena->lists[i].committed);
    arx_table_free(arena);
}

struct arx_arena *arx_arena_create(struct arx_group *group, enum arx_arena_use use,
                                   const size_t *sizes, bool is_sparse, struct arx_reason *why)
{
    const struct arx_members listed = arx_listed_members(group, use);
    struct arx_arena *arena = arx_table_new(1, sizeof *arena + (size_t)(listed.end - listed.first) *
                                                                   sizeof *arena->lists);
    size_t *parts = arx_new((size_t)group->size, sizeof *parts);

    arena->window =
        (struct arx_window){.group = group, .server = arx_arenas.server, .is_sparse = is_sparse};
    arena->use = use;
    arena->listed = listed;
    for (int i = 0; i < group->size; i++) {
        parts[i] = arx_whole_pages(sizes[use == ARX_COMMON_POOL ? 0 : i]);
        arena->capacity = arx_max(arena->capacity, parts[i]);
    }
    const bool is_open = arx_window_open(&arena->window, arx_arena_kind_for(group), parts, why);

    free(parts);
    if (!is_open) {
        discard(arena);
        return NULL;
    }
    init_lists(arena);
    arx_arena_set_held(arena, arena->window.is_sparse
                                  ? 0
                                  : arx_window_member(&arena->window, (size_t)group->rank)->size);
    arena->older = arx_arenas.newest;
    *(arena->older != NULL ? &arena->older->newer : &arx_arenas.oldest) = arena;
    arx_arenas.newest = arena;
    arx_arenas.count++;
    arx_counter_add(ARX_ARENAS, 1);
    return arena;
}

void arx_arena_destroy(struct arx_arena *arena)
{
    *(arena->older != NULL ? &arena->older->newer : &arx_arenas.oldest) = arena->newer;
    *(arena->newer != NULL ? &arena->newer->older : &arx_arenas.newest) = arena->older;
    arx_arenas.count--;
    arx_counter_subtract(ARX_ARENAS, 1);
    arx_arena_set_held(arena, 0);
    arx_tables_write_lock();
    set_published(arena, false);
    arx_tables_unlock();
    arx_window_close(&arena->window);
    discard(arena);
}

void arx_arena_count_slice(struct arx_arena *arena)
{
    arena->slice_count++;
    set_published(arena, true);
}

void arx_arena_uncount_slice(struct arx_arena *arena)
{
    /* Members free a subgroup at different times, so an empty arena's addresses may already be in
     * use for something else on another member. */
    if (--arena->slice_count == 0 && arena->window.group != arx_world.group)
        set_published(arena, false);
}
