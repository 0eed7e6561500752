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

/* A limit's id also encodes the kind of limit. The id of the node's memory is NODE_LIMIT_ID. The id
 * of a control group has CONTROL_GROUP_BIT set. The id of a NUMA binding has NUMA_BIT set and
 * CONTROL_GROUP_BIT clear. */
#define NODE_LIMIT_ID 1
#define CONTROL_GROUP_BIT (UINT32_C(1) << 31)
#define NUMA_BIT (UINT32_C(1) << 30)

#define MAX_NUMA_NODES 1024

/* This struct names the files in which one version of Linux control groups (cgroup v1 or v2)
 * reports memory limits and memory use. */
struct cgroup_version {
    const char *marker; /* the text before the group's path in /proc/self/cgroup */
    const char *root;   /* the folder at which the control groups are mounted */
    /* The names of the files that hold the hard limit and the soft limit. The kernel kills a
     * process whose group exceeds the hard limit, and slows down a process whose group exceeds the
     * soft limit. */
    const char *limits[2];
    const char *usage; /* the name of the file that holds the bytes in use */
    /* The labels of the lines in memory.stat that count file cache, which the kernel can
     * reclaim. */
    const char *cache[2];
};

static const struct cgroup_version cgroup_versions[] = {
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

static void add_control_group(struct arx_limits *limits,
                              const struct cgroup_version *cgroup_version, const char *folder)
{
    const size_t limit = arx_min(arx_read_number(folder, cgroup_version->limits[0], "", SIZE_MAX),
                                 arx_read_number(folder, cgroup_version->limits[1], "", SIZE_MAX));
    struct stat status;

    if (limit > SIZE_MAX / 4 || limits->count == ARX_MAX_LIMITS || stat(folder, &status) != 0)
        return;
    const size_t usage = arx_read_number(folder, cgroup_version->usage, "", 0);
    const size_t cache = arx_read_number(folder, "memory.stat", cgroup_version->cache[0], 0) +
                         arx_read_number(folder, "memory.stat", cgroup_version->cache[1], 0);

    /* Identify the control group by the inode of its folder, because ranks in different namespaces
     * see the same group under different paths. */
    limits->ids[limits->count] = (uint32_t)status.st_ino | CONTROL_GROUP_BIT;
    limits->available[limits->count++] = limit + cache - arx_min(usage, limit + cache);
}

/* Adds the memory limits of the control group at `path` and of all its ancestors. The ancestors
 * matter because batch systems set the limit on an ancestor of the caller's group. */
static void add_control_groups(struct arx_limits *limits,
                               const struct cgroup_version *cgroup_version, const char *path)
{
    char folder[PATH_MAX];
    const size_t length = strcspn(path, "\n");

    snprintf(folder, sizeof folder, "%s%.*s", cgroup_version->root, length > 1 ? (int)length : 0,
             path);
    for (; strlen(folder) >= strlen(cgroup_version->root); *strrchr(folder, '/') = '\0')
        add_control_group(limits, cgroup_version, folder);
}

static size_t numa_nodes_with_memory(void)
{
    char list[256] = "";
    cpu_set_t nodes = {{0}};
    FILE *file = fopen("/sys/devices/system/node/has_memory", "re");

    if (file == NULL)
        return 0;
    if (fscanf(file, "%255s", list) == 1)
        arx_text_parse_processors(list, &nodes);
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

/* Adds a limit if a strict memory policy or a cpuset confines the caller's pages to some of the
 * NUMA nodes. When the permitted NUMA nodes are full, the kernel kills the process, however much
 * memory is free on the remaining NUMA nodes. */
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
    struct arx_limits limits = {.count = 1, .ids = {NODE_LIMIT_ID}, .available = {SIZE_MAX}};
    char line[PATH_MAX];

    if (free_kib != SIZE_MAX)
        limits.available[0] = free_kib * ARX_KIB + swap;
    add_numa_binding(&limits, swap);
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    if (memberships == NULL)
        return limits;
    while (fgets(line, sizeof line, memberships) != NULL)
        for (size_t i = 0; i < ARX_COUNT_OF(cgroup_versions); i++) {
            const char *marker = strstr(line, cgroup_versions[i].marker);

            if (marker != NULL)
                add_control_groups(&limits, &cgroup_versions[i],
                                   marker + strlen(cgroup_versions[i].marker));
        }
    fclose(memberships);
    return limits;
}

bool arx_limit_allows(const struct arx_limits *limits, int index, size_t bytes,
                      struct arx_reason *why)
{
    static const struct kind {
        const char *name, *advice;
    } node = {"node", "use more nodes, or smaller arrays"},
      control_group = {"control group", "ask the scheduler for more memory"},
      binding = {"NUMA binding", "spread the ranks over the NUMA nodes, or bind no memory"};
    const uint32_t id = limits->ids[index];
    const struct kind *kind = id == NODE_LIMIT_ID      ? &node
                              : id & CONTROL_GROUP_BIT ? &control_group
                                                       : &binding;

    return bytes <= limits->available[index] ||
           arx_reason_set_shortage(
               why, "out of memory: the %s of rank %d needs %zu bytes and has %zu; %s", kind->name,
               arx_job_hooks.rank(), bytes, limits->available[index], kind->advice);
}

size_t arx_limit_fair_share(const struct arx_limits *limits, int index, int sharers)
{
    return limits->available[index] / 2 / (size_t)sharers;
}

size_t arx_file_size_limit(void)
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
