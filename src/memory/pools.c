#include "memory/pools.h"

#include "memory/sparse.h"
#include "os/pages.h"
#include "procs/quirks.h"

struct arx_arena *arx_pools_find(const struct arx_pools *pools, size_t length)
{
    struct arx_arena *pool = pools->oldest;

    while (pool != NULL && arx_extents_largest_fit(&pool->slices) < length)
        pool = pool->next_pool;
    return pool;
}

/* Returns whether the group's next pool should be sparse, which means that its pages have memory
 * behind them only while allocations need them. A pool can be sparse only if no network card pins
 * its pages. MPI's registration cache must also notice when the library releases a page, because
 * the program may have passed that page to MPI as a buffer. The world's first pool is never sparse,
 * so that a program's first small allocations are packed tightly and need no system call. */
static bool next_pool_is_sparse(const struct arx_pools *pools)
{
    return (!arx_arena_kind_for(pools->group).has_rma || !arx_world.has_rdma_device) &&
           (arx_quirks.notices_madvise || arx_world.whole_job_is_on_node) &&
           (pools->oldest != NULL || pools->group != arx_world.group);
}

/* Returns the size of the caller's part of a new pool: room for the slice of `needed` bytes, plus
 * as many slices of `typical` bytes as the growth budget allows. `needed` is 0 unless the caller
 * has a slice that fits in no older pool.
 *
 * Free room in older pools is subtracted from the budget. If `needed` is not 0, there are two
 * exceptions. In a sparse pool, free room costs no memory. And when windows are scarce, small pools
 * would use up too many of them. */
static size_t new_part_size(const struct arx_pools *pools, size_t needed, size_t typical,
                            bool is_sparse)
{
    const size_t slice_bytes =
        is_sparse && typical > arx_page_size() ? arx_round_up_to_pages(typical) : typical;
    size_t used = needed;
    size_t left_over = 0;

    for (const struct arx_arena *pool = pools->oldest; pool != NULL; pool = pool->next_pool) {
        used += pool->slices.used;
        left_over += arx_extents_largest_fit(&pool->slices);
    }
    if (needed > 0 && (is_sparse || pools->windows_are_scarce))
        left_over = 0;
    const size_t budget = arx_growth_budget(used, pools->group == arx_world.group);

    return ((budget - arx_min(left_over, budget)) / slice_bytes + (needed > 0)) * slice_bytes;
}

static void assign_id(struct arx_pools *pools, struct arx_arena *pool)
{
    while (pool->pool_id < pools->id_count && pools->by_id[pool->pool_id] != NULL)
        pool->pool_id++;
    if (pool->pool_id == pools->id_count)
        pools->by_id =
            arx_table_resize(pools->by_id, ++pools->id_count, sizeof(struct arx_arena *));
    pools->by_id[pool->pool_id] = pool;
}

struct arx_arena *arx_pools_grow(struct arx_pools *pools, size_t needed, size_t typical,
                                 struct arx_reason *why)
{
    const bool is_sparse = next_pool_is_sparse(pools);
    struct arx_arena **end = &pools->oldest;

    while (*end != NULL)
        end = &(*end)->next_pool;
    *end = arx_arena_create(pools->group, is_sparse ? ARX_SPARSE_POOL : ARX_POOL,
                            new_part_size(pools, needed, typical, is_sparse), why);
    if (*end != NULL)
        assign_id(pools, *end);
    return *end;
}

void arx_pools_remove(struct arx_pools *pools, struct arx_arena *pool)
{
    struct arx_arena **link = &pools->oldest;

    while (*link != pool)
        link = &(*link)->next_pool;
    *link = pool->next_pool;
    pools->by_id[pool->pool_id] = NULL;
    arx_arena_destroy(pool);
}

static struct arx_arena *newest_empty_pool_before(const struct arx_pools *pools,
                                                  const struct arx_arena *end)
{
    struct arx_arena *found = NULL;

    for (struct arx_arena *pool = pools->oldest; pool != end; pool = pool->next_pool)
        found = pool->slice_count == 0 ? pool : found;
    return found;
}

/* The loop visits the empty pools from newest to oldest, and keeps each pool that still fits the
 * budget. Newer pools are preferred because they were made for requests that the older pools could
 * not serve. */
void arx_pools_shrink(struct arx_pools *pools, bool may_keep_some)
{
    const bool is_world = pools->group == arx_world.group;
    const struct arx_arena *last_kept = NULL;
    size_t in_use = 0;
    size_t kept = 0;

    for (struct arx_arena *pool = pools->oldest; pool != NULL; pool = pool->next_pool)
        in_use += pool->slice_count > 0 ? pool->capacity : 0;
    for (struct arx_arena *pool; (pool = newest_empty_pool_before(pools, last_kept)) != NULL;) {
        if (may_keep_some && kept + pool->capacity <=
                                 arx_empty_pool_budget(in_use, is_world, pool->window.is_sparse)) {
            kept += pool->capacity;
            last_kept = pool;
        } else {
            arx_pools_remove(pools, pool);
        }
    }
}

void arx_pools_abandon(struct arx_pools *pools)
{
    for (struct arx_arena *pool = pools->oldest, *next; pool != NULL; pool = next) {
        next = pool->next_pool;
        if (pool->window.rma == MPI_WIN_NULL) {
            arx_arena_destroy(pool);
        } else {
            arx_sparse_trim(pool);
            pool->window.group = NULL;
            arx_arenas.has_window_without_group = true;
        }
    }
    arx_table_free(pools->by_id);
}
