#include "memory/admission.h"

#include "os/kernel_files.h"
#include "os/limits.h"
#include "os/pages.h"
#include "os/rdma.h"
#include "os/shared_mappings.h"

#include <stdlib.h>
#include <string.h>

/* How long a group waits for other groups when memory is tight. Going on without the lock is safe,
 * because arx_pages_commit checks the limits as it goes, but then both groups may be refused. */
#define PATIENCE_SECONDS 30.0

static bool has_only_small_pages;

/* What a rank needs, and which limits bind it. */
struct demand {
    size_t bytes;
    uint32_t limit_ids[ARX_MAX_LIMITS];
};

/* Checks each of the caller's limits against the total need of the neighbours that share it.
 * Returns whether memory is tight, which means that other groups could exhaust it by asking for as
 * much at this moment. This call is collective over `node`. */
static bool check_limits(const struct arx_group *node, size_t bytes, struct arx_reason *why)
{
    const struct arx_limits limits = arx_limits_read();
    struct demand *demands = arx_new((size_t)node->size, sizeof *demands);
    struct demand *mine = &demands[node->rank];
    bool is_tight = false;

    mine->bytes = bytes;
    memcpy(mine->limit_ids, limits.ids, sizeof limits.ids);
    arx_node_allgather(node, mine, sizeof *mine, demands);
    for (int i = 0; i < limits.count; i++) {
        size_t needed = 0;

        for (int member = 0; member < node->size; member++)
            for (int j = 0; j < ARX_MAX_LIMITS; j++)
                needed += demands[member].limit_ids[j] == limits.ids[i] ? demands[member].bytes : 0;
        arx_limit_allows(&limits, i, needed, why);
        is_tight |= bytes > arx_limit_fair_share(&limits, i, arx_world.node_size);
    }
    free(demands);
    return is_tight;
}

void arx_admission_start(void)
{
    has_only_small_pages = arx_read_number("/proc/self", "smaps_rollup", "ShmemPmdMapped:", 0) == 0;
}

/* How much the caller's page tables would grow if it touched every shared page that it maps. With
 * small pages, that adds a quarter to the arrays of a node of 128 ranks. */
static size_t page_tables_to_come(size_t of_neighbours)
{
    if (!has_only_small_pages || of_neighbours == 0)
        return 0;
    const size_t all =
        (arx_shared_bytes_mapped() + of_neighbours) / arx_page_size() * sizeof(void *);

    return all - arx_min(arx_read_number("/proc/self", "status", "VmPTE:", 0) * ARX_KIB, all);
}

bool arx_admit_memory(struct arx_group *group, size_t bytes, size_t of_neighbours,
                      struct arx_host_lock *lock, struct arx_reason *why)
{
    const size_t needed = bytes + page_tables_to_come(of_neighbours);
    const bool is_tight = check_limits(arx_group_on_node(group), needed, why);

    if (arx_mpi_all(!is_tight && !arx_reason_is_set(why), group->comm))
        return true;
    if (!arx_all_succeeded(group, why))
        return false;
    *lock = arx_hosts_lock(group, "memory", PATIENCE_SECONDS);
    check_limits(arx_group_on_node(group), needed, why);
    return arx_all_succeeded(group, why);
}

bool arx_admit_pinning(const struct arx_group *group, size_t bytes, struct arx_reason *why)
{
    if (!arx_world.pins_are_scarce)
        return true;
    const size_t limit = arx_pin_limit();
    const size_t pinned = arx_pinned_bytes();

    /* A quarter of the limit is left for MPI, which also pins the buffers of transfers. */
    if (pinned + bytes > limit - limit / 4)
        arx_explain_shortage(why,
                             "the network card of rank %d must pin %zu bytes, and has %zu pinned "
                             "of the %zu that ulimit -l allows; raise that to unlimited on every "
                             "node, or use servers (ARMCI_PROGRESS_RANKS=1)",
                             arx_world.rank, bytes, pinned, limit);
    return arx_all_succeeded(group, why);
}
