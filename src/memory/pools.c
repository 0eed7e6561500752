#include "memory/pools.h"

#include "memory/sizing.h"
#include "memory/sparse.h"
#include "os/pages.h"
#include "procs/group.h"
#include "procs/quirks.h"

#include <stdlib.h>

static size_t largest_fit(struct arx_arena *pool, int member)
{
    return arx_extents_largest_fit(&arx_arena_slices(pool, member)->extents);
}

struct arx_arena *arx_pools_find(const struct arx_pools *pools, enum arx_arena_use use, int member,
                                 size_t length)
{
    struct arx_arena *pool = pools->first;

    while (pool != NULL && (pool->use != use || largest_fit(pool, member) < length))
        pool = pool->next_pool;
    return pool;
}

int arx_pools_count(const struct arx_pools *pools)
{
    int count = 0;

    for (const struct arx_arena *pool = pools->first; pool != NULL; pool = pool->next_pool)
        count++;
    return count;
}

/* What the parts of a new pool have in common. */
struct growth {
    const struct arx_pools *pools;
    enum arx_arena_use use;
    size_t longest; /* of the slices that it is made for */
    bool is_sparse;
    bool windows_are_scarce;
};

/* A member's part holds its slice, unless that fits elsewhere, and as many more like it as the
 * budget allows. Space that is left over in older pools counts against the budget. */
static size_t part_size(const struct growth *growth, int member, size_t length)
{
    const struct arx_pools *pools = growth->pools;
    const bool is_needed = length > 0 && arx_pools_find(pools, growth->use, member, length) == NULL;
    size_t unit = length > 0 ? length : growth->longest;
    size_t used = length;
    size_t left_over = 0;

    for (struct arx_arena *pool = pools->first; pool != NULL; pool = pool->next_pool)
        if (pool->use == growth->use) {
            used += arx_arena_slices(pool, member)->extents.used;
            left_over += largest_fit(pool, member);
        }
    if (is_needed && (growth->is_sparse || growth->windows_are_scarce))
        left_over = 0;
    if (growth->is_sparse && unit > arx_page_size())
        unit = arx_whole_pages(unit);
    const size_t budget =
        arx_growth_budget(used, pools->group == arx_world.group, growth->use == ARX_COMMON_POOL);

    return ((budget - arx_min(left_over, budget)) / unit + is_needed) * unit;
}

/* A network card pins an RMA window's pages. The world's first pool is not sparse
 * either, so that a program's first small allocations are packed tightly and need no system call.
 * Any page may have been a buffer of MPI's, which must notice when it goes.
 */
static bool next_pool_is_sparse(const struct arx_pools *pools)
{
    return (!arx_arena_kind_for(pools->group).has_rma || !arx_world.has_network_card) &&
           (arx_quirks.notices_madvise || arx_world.is_alone_on_one_node) &&
           (pools->first != NULL || pools->group != arx_world.group);
}

bool arx_pools_grow(struct arx_pools *pools, enum arx_arena_use use, const size_t *lengths,
                    bool windows_are_scarce, struct arx_reason *why)
{
    const int lists = use == ARX_MEMBER_POOL ? pools->group->size : 1;
    const struct arx_members listed = arx_listed_members(pools->group, use);
    struct growth growth = {pools, use, ARX_GUARD_BYTES, next_pool_is_sparse(pools),
                            windows_are_scarce};
    size_t *sizes = arx_new((size_t)lists, sizeof *sizes);
    struct arx_arena **end = &pools->first;

    for (int member = 0; member < lists; member++)
        growth.longest = arx_max(growth.longest, lengths[member]);
    for (int member = listed.first; member < listed.end; member++)
        sizes[member] = part_size(&growth, member, lengths[member]);
    if (arx_lists_are_private(pools->group, use))
        ARX_MPI_COLLECTIVE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, sizes, sizeof *sizes, MPI_BYTE,
                           pools->group->comm);
    while (*end != NULL)
        end = &(*end)->next_pool;
    *end = arx_arena_create(pools->group, use, sizes, growth.is_sparse, why);
    free(sizes);
    return *end != NULL;
}

void arx_pools_remove(struct arx_pools *pools, struct arx_arena *pool)
{
    struct arx_arena **link = &pools->first;

    while (*link != pool)
        link = &(*link)->next_pool;
    *link = pool->next_pool;
    arx_sparse_forget(pool);
    arx_arena_destroy(pool);
}

static struct arx_arena *newest_empty_before(const struct arx_pools *pools,
                                             const struct arx_arena *end)
{
    struct arx_arena *found = NULL;

    for (struct arx_arena *pool = pools->first; pool != end; pool = pool->next_pool)
        found = pool->slice_count == 0 ? pool : found;
    return found;
}

/* Newer pools have priority: they were made for requests that the older ones could not serve. */
void arx_pools_shrink(struct arx_pools *pools, bool may_keep_some)
{
    const bool is_world = pools->group == arx_world.group;
    const struct arx_arena *last_kept = NULL;
    size_t in_use = 0;
    size_t kept = 0;

    for (struct arx_arena *pool = pools->first; pool != NULL; pool = pool->next_pool)
        in_use += pool->slice_count > 0 ? pool->capacity : 0;
    for (struct arx_arena *pool; (pool = newest_empty_before(pools, last_kept)) != NULL;) {
        if (may_keep_some && kept + pool->capacity <=
                                 arx_empty_pool_budget(in_use, is_world, pool->window.is_sparse)) {
            kept += pool->capacity;
            last_kept = pool;
        } else {
            arx_pools_remove(pools, pool);
        }
    }
}

void arx_pools_trim(const struct arx_pools *pools)
{
    for (struct arx_arena *pool = pools->first; pool != NULL; pool = pool->next_pool)
        arx_sparse_trim(pool);
}

bool arx_pools_abandon(struct arx_pools *pools)
{
    for (struct arx_arena *pool = pools->first, *next; pool != NULL; pool = next) {
        next = pool->next_pool;
        if (pool->window.rma == MPI_WIN_NULL)
            arx_pools_remove(pools, pool);
    }
    const bool has_rma = pools->first != NULL;

    arx_pools_trim(pools);
    for (; pools->first != NULL; pools->first = pools->first->next_pool)
        pools->first->window.group = NULL;
    return has_rma;
}
