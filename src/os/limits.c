#include "os/limits.h"

#include "base/fail.h"
#include "base/text.h"
#include "os/kernel_files.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The id of a limit says what kind it is. */
#define NODE_ID 1
#define CONTROL_GROUP_BIT (UINT32_C(1) << 31)
#define NUMA_BIT (UINT32_C(1) << 30)

#define MAX_NUMA_NODES 1024

/* Where version 1 or 2 of control groups keeps its figures for memory. */
struct controller {
    const char *marker; /* precedes the path in /proc/self/cgroup */
    const char *root;
    /* The files that hold the hard limit, above which a process is killed, and the soft limit,
     * above which it is stalled. */
    const char *limits[2];
    const char *usage;
    const char *cache[2]; /* lines of memory.stat that count pages which the kernel can reclaim */
};

static const struct controller controllers[] = {
    {"0::",
     "/sys/fs/cgroup",
     {"memory.max", "memory.high"},
     "memory.current",
     {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     {"memory.limit_in_bytes", "memory.high"},
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static void add_control_group(struct arx_limits *limits, const struct controller *controller,
                              const char *folder)
{
    const size_t limit = arx_min(arx_read_number(folder, controller->limits[0], "", SIZE_MAX),
                                 arx_read_number(folder, controller->limits[1], "", SIZE_MAX));
    struct stat status;

    if (limit > SIZE_MAX / 4 || limits->count == ARX_MAX_LIMITS || stat(folder, &status) != 0)
        return;
    const size_t usage = arx_read_number(folder, controller->usage, "", 0);
    const size_t cache = arx_read_number(folder, "memory.stat", controller->cache[0], 0) +
                         arx_read_number(folder, "memory.stat", controller->cache[1], 0);

    /* The id is the inode, because ranks in different namespaces see one group at different paths.
     */
    limits->ids[limits->count] = (uint32_t)status.st_ino | CONTROL_GROUP_BIT;
    limits->available[limits->count++] = limit + cache - arx_min(usage, limit + cache);
}

/* Batch systems set the limit on an ancestor of the caller's group, so walk up to the root. */
static void add_control_groups(struct arx_limits *limits, const struct controller *controller,
                               const char *path)
{
    char folder[PATH_MAX];
    const size_t length = strcspn(path, "\n");

    snprintf(folder, sizeof folder, "%s%.*s", controller->root, length > 1 ? (int)length : 0, path);
    for (; strlen(folder) >= strlen(controller->root); *strrchr(folder, '/') = '\0')
        add_control_group(limits, controller, folder);
}

static size_t numa_nodes_with_memory(void)
{
    char list[256] = "";
    cpu_set_t nodes = {{0}};
    FILE *file = fopen("/sys/devices/system/node/has_memory", "re");

    if (file == NULL)
        return 0;
    if (fscanf(file, "%255s", list) == 1)
        arx_text_processors(list, &nodes);
    fclose(file);
    return (size_t)CPU_COUNT(&nodes);
}

static size_t available_on_numa_node(size_t node)
{
    char folder[64];

    snprintf(folder, sizeof folder, "/sys/devices/system/node/node%zu", node);
    return ARX_KIB * (arx_read_number(folder, "meminfo", "MemFree:", 0) +
                      arx_read_number(folder, "meminfo", "Active(file):", 0) +
                      arx_read_number(folder, "meminfo", "Inactive(file):", 0) +
                      arx_read_number(folder, "meminfo", "SReclaimable:", 0));
}

/* A strict memory policy or a cpuset confines the caller's pages to some NUMA nodes. When those are
 * full the kernel kills the process, however much memory the other NUMA nodes have free. */
static void add_numa_binding(struct arx_limits *limits, size_t swap)
{
    uint64_t allowed[MAX_NUMA_NODES / 64] = {0};
    uint64_t bound[MAX_NUMA_NODES / 64] = {0};
    int policy = MPOL_DEFAULT;
    uint32_t id = 0;
    size_t available = swap;
    size_t nodes = 0;

    syscall(SYS_get_mempolicy, NULL, allowed, MAX_NUMA_NODES, NULL, MPOL_F_MEMS_ALLOWED);
    syscall(SYS_get_mempolicy, &policy, bound, MAX_NUMA_NODES, NULL, 0);
    const bool is_bound = (policy & (~MPOL_MODE_FLAGS | MPOL_F_RELATIVE_NODES)) == MPOL_BIND;

    for (size_t word = 0; word < ARX_COUNT_OF(allowed); word++)
        bound[word] = is_bound ? bound[word] & allowed[word] : allowed[word];
    for (size_t word = 0; word < ARX_COUNT_OF(bound); word++)
        nodes += (size_t)__builtin_popcountll(bound[word]);
    if (nodes == 0 || nodes >= numa_nodes_with_memory())
        return;
    for (size_t node = 0; node < MAX_NUMA_NODES; node++)
        if (bound[node / 64] >> node % 64 & 1) {
            available += available_on_numa_node(node);
            id = id * 1031 + (uint32_t)node + 1;
        }
    limits->ids[limits->count] = id % NUMA_BIT | NUMA_BIT;
    limits->available[limits->count++] = available;
}

struct arx_limits arx_limits_read(void)
{
    const size_t free_kib = arx_read_number("/proc", "meminfo", "MemAvailable:", SIZE_MAX);
    const size_t swap = arx_read_number("/proc", "meminfo", "SwapFree:", 0) * ARX_KIB;
    struct arx_limits limits = {.count = 1, .ids = {NODE_ID}, .available = {SIZE_MAX}};
    char line[PATH_MAX];

    if (free_kib != SIZE_MAX)
        limits.available[0] = free_kib * ARX_KIB + swap;
    add_numa_binding(&limits, swap);
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    if (memberships == NULL)
        return limits;
    while (fgets(line, sizeof line, memberships) != NULL)
        for (size_t i = 0; i < ARX_COUNT_OF(controllers); i++) {
            const char *marker = strstr(line, controllers[i].marker);

            if (marker != NULL)
                add_control_groups(&limits, &controllers[i],
                                   marker + strlen(controllers[i].marker));
        }
    fclose(memberships);
    return limits;
}

bool arx_limit_allows(const struct arx_limits *limits, int index, size_t bytes,
                      struct arx_reason *why)
{
    static const struct kind {
        const char *name, *cure;
    } node = {"node", "use more nodes, or smaller arrays"},
      control_group = {"control group", "ask the scheduler for more memory"},
      binding = {"NUMA binding", "spread the ranks over the NUMA nodes, or bind no memory"};
    const uint32_t id = limits->ids[index];
    const struct kind *kind = id == NODE_ID            ? &node
                              : id & CONTROL_GROUP_BIT ? &control_group
                                                       : &binding;

    return bytes <= limits->available[index] ||
           arx_explain_shortage(
               why, "out of memory: the %s of rank %d needs %zu bytes and has %zu; %s", kind->name,
               arx_job_hooks.rank(), bytes, limits->available[index], kind->cure);
}

size_t arx_limit_fair_share(const struct arx_limits *limits, int index, int sharers)
{
    return limits->available[index] / 2 / (size_t)sharers;
}

size_t arx_largest_file(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

bool arx_folder_can_hold(const char *folder, size_t bytes)
{
    struct statvfs usage;

    return statvfs(folder, &usage) == 0 && bytes <= usage.f_bavail * usage.f_frsize / 2;
}

bool arx_can_map(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}
