#include "memory/admission.h"

#include "os/kernel_files.h"
#include "os/limits.h"
#include "os/pages.h"
#include "os/rdma.h"
#include "os/shared_mappings.h"

#include <stdlib.h>
#include <string.h>

/* When memory is tight, a group waits at most this long for the lock that lets only one group
 * allocate at a time. Continuing without the lock is safe, because arx_pages_commit checks the
 * memory limits as it takes pages. However, two groups that allocate at once may then both run out
 * of memory. */
#define LOCK_TIMEOUT_SECONDS 30.0

static bool has_only_small_pages;

/* The number of bytes that a rank needs, and the ids of the memory limits that apply to the
 * rank. */
struct memory_demand {
    size_t bytes;
    uint32_t limit_ids[ARX_MAX_LIMITS];
};

/* Checks each of the caller's memory limits against the total need of the ranks in `node` that
 * share the limit, and fills in `why` if a limit is exceeded. Returns whether memory is tight,
 * which means that a limit would be exceeded if every rank of the node asked for `bytes` at the
 * same time. This call is collective over `node`. */
static bool check_limits(const struct arx_group *node, size_t bytes, struct arx_reason *why)
{
    const struct arx_limits limits = arx_limits_read();
    struct memory_demand *demands = arx_new((size_t)node->size, sizeof *demands);
    struct memory_demand *mine = &demands[node->rank];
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

/* Returns how many bytes the caller's page tables would grow by if the caller touched every shared
 * page, including the `neighbour_bytes` that it is about to map. The growth matters only without
 * huge pages: on a node of 128 ranks, the page tables of all ranks then take a quarter as much
 * memory as the arrays do. */
static size_t future_page_table_bytes(size_t neighbour_bytes)
{
    if (!has_only_small_pages || neighbour_bytes == 0)
        return 0;
    const size_t all =
        (arx_shared_bytes_mapped() + neighbour_bytes) / arx_page_size() * sizeof(void *);

    return all - arx_min(arx_read_number("/proc/self", "status", "VmPTE:", 0) * ARX_KIB, all);
}

bool arx_check_memory_limits(struct arx_group *group, size_t bytes, size_t neighbour_bytes,
                             struct arx_host_lock *lock, struct arx_reason *why)
{
    const size_t needed = bytes + future_page_table_bytes(neighbour_bytes);
    const bool is_tight = check_limits(arx_group_on_node(group), needed, why);

    if (arx_mpi_all(!is_tight && !arx_reason_is_set(why), group->comm))
        return true;
    if (!arx_all_succeeded(group, why))
        return false;
    *lock = arx_hosts_lock(group, "memory", LOCK_TIMEOUT_SECONDS);
    check_limits(arx_group_on_node(group), needed, why);
    return arx_all_succeeded(group, why);
}

bool arx_check_pin_limit(const struct arx_group *group, size_t bytes, struct arx_reason *why)
{
    if (!arx_world.pinning_is_limited)
        return true;
    const size_t limit = arx_pin_limit();
    const size_t pinned = arx_pinned_bytes();

    /* A quarter of the limit is left for MPI, which also pins the buffers of transfers. */
    if (pinned + bytes > limit - limit / 4)
        arx_reason_set_shortage(
            why,
            "the network card of rank %d must pin %zu bytes, and has %zu pinned "
            "of the %zu that ulimit -l allows; raise that to unlimited on every "
            "node, or use servers (ARMCI_PROGRESS_RANKS=1)",
            arx_world.rank, bytes, pinned, limit);
    return arx_all_succeeded(group, why);
}
