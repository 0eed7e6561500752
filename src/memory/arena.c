#include "memory/arena.h"

#include "base/locks.h"
#include "memory/pages.h"
#include "memory/sizing.h"
#include "procs/world.h"

struct arx_arena *arx_arenas;
struct arx_intervals *arx_arenas_by_rank;
enum arx_window_kind arx_arena_kind;

void arx_arenas_start(enum arx_window_kind kind)
{
    arx_arena_kind = kind;
    arx_arenas_by_rank = arx_table_new((size_t)arx_world.size, sizeof *arx_arenas_by_rank);
}

static enum arx_window_kind kind_for(const struct arx_group *group)
{
    return group->size == 1 || (group->on_one_node && arx_world.sharing) ? ARX_WINDOW_SHARED
                                                                         : arx_arena_kind;
}

static void publish(struct arx_arena *arena)
{
    const struct arx_group *group = arena->window.group;
    struct arx_arena **end = &arx_arenas;

    while (*end != NULL)
        end = &(*end)->next;
    *end = arena;
    arx_tables_write();
    for (int i = 0; i < group->size; i++) {
        const struct arx_member *member = &arena->window.members[i];

        arx_intervals_insert(
            &arx_arenas_by_rank[group->world_ranks[i]],
            (struct arx_interval){member->base, member->size + ARX_WINDOW_TAIL, arena, (size_t)i});
    }
    arx_tables_release();
    arx_counter_add(ARX_ARENAS, 1);
    arx_counter_add(ARX_ARENA_BYTES, arena->window.members[group->rank].size);
}

static void discard(struct arx_arena *arena)
{
    arx_table_free(arena->window.members);
    arx_table_free(arena);
}

/* Makes a pool of `capacity` on every member, or with `sizes` an arena that fits just those. */
static struct arx_arena *create(struct arx_group *group, size_t capacity, const size_t *sizes,
                                struct arx_reason *why)
{
    const size_t page = arx_page_size();
    struct arx_arena *arena = arx_table_new(1, sizeof *arena);
    struct arx_member *members = arx_table_new((size_t)group->size, sizeof *members);

    arena->window = (struct arx_window){.group = group, .members = members};
    arena->capacity = arx_round_up(capacity, page);
    arena->is_pool = sizes == NULL;
    for (int i = 0; i < group->size; i++)
        members[i].size = sizes != NULL ? arx_round_up(sizes[i], page) : arena->capacity;
    if (!arx_window_open(&arena->window, kind_for(group), why)) {
        discard(arena);
        return NULL;
    }
    publish(arena);
    return arena;
}

static void destroy(struct arx_arena *arena)
{
    const struct arx_group *group = arena->window.group;
    struct arx_arena **link = &arx_arenas;

    while (*link != arena)
        link = &(*link)->next;
    *link = arena->next;
    arx_tables_write();
    for (int i = 0; i < group->size; i++)
        arx_intervals_remove(&arx_arenas_by_rank[group->world_ranks[i]],
                             arena->window.members[i].base);
    arx_tables_release();
    arx_counter_subtract(ARX_ARENAS, 1);
    arx_counter_subtract(ARX_ARENA_BYTES, arena->window.members[group->rank].size);
    arx_window_close(&arena->window);
    discard(arena);
}

void arx_arenas_stop(void)
{
    /* Members of overlapping groups made these in one order, so this order cannot deadlock. */
    while (arx_arenas != NULL) {
        for (unsigned i = 0; i < arx_arenas->slices.count; i++)
            arx_table_free(arx_arenas->slices.items[i].owner);
        arx_intervals_clear(&arx_arenas->slices);
        destroy(arx_arenas);
    }
    arx_table_free(arx_arenas_by_rank);
    arx_arenas_by_rank = NULL;
}

static size_t mean_of(const size_t *sizes, int count)
{
    size_t mean = 0;

    for (int i = 0; i < count; i++)
        mean += sizes[i] / (size_t)count;
    return mean;
}

struct arx_arena *arx_arena_find_room(struct arx_group *group, const size_t *sizes, size_t largest,
                                      size_t *offset, struct arx_reason *why)
{
    const size_t slice = arx_slice_length(largest);
    struct arx_arena *arena;
    size_t arenas = 0;
    size_t pooled = 0;

    for (arena = arx_arenas; arena != NULL; arena = arena->next) {
        if (arena->window.group != group)
            continue;
        if (arena->is_pool &&
            arx_intervals_find_gap(&arena->slices, slice, arena->capacity, offset))
            return arena;
        arenas++;
        pooled += arena->is_pool ? arena->capacity : 0;
    }
    *offset = 0;
    if (!arx_needs_own_arena(largest, mean_of(sizes, group->size), arenas))
        arena =
            create(group, arx_pool_capacity(slice, pooled, group == arx_world.group), NULL, why);
    /* Where a whole pool does not fit any more, the request itself still may. */
    return arena != NULL ? arena : create(group, slice, sizes, why);
}

void arx_arena_retire(struct arx_arena *arena)
{
    /* A subgroup keeps nothing, because freeing the group must not have to wait for anybody. */
    if (!arena->is_pool || arena->window.group != arx_world.group) {
        destroy(arena);
        return;
    }
    for (struct arx_arena *spare = arx_arenas; spare != NULL; spare = spare->next)
        if (spare != arena && spare->slices.count == 0) {
            destroy(spare->capacity < arena->capacity ? spare : arena);
            return;
        }
}
