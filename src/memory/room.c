#include "memory/room.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Linux 5.14's; the headers may be older than the kernel. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

struct controller {
    const char *marker; /* precedes the path in /proc/self/cgroup */
    const char *root;
    const char *limit;
    const char *usage;
    const char *cache[2]; /* in memory.stat: what the kernel can take back */
};

static const struct controller controllers[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

size_t arx_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The number on the first line that starts with `label`, or `otherwise`. */
static size_t read_number(const char *folder, const char *name, const char *label, size_t otherwise)
{
    char line[PATH_MAX + 64];
    size_t number = otherwise;

    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (file == NULL)
        return otherwise;
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        const char *digits = line + strlen(label);
        char *end;
        const size_t value = strtoul(digits, &end, 10);
        number = end != digits ? value : otherwise;
        break;
    }
    fclose(file);
    return number;
}

/* Batch systems set the limit on an ancestor of the caller's group, so walk up to the root. */
static size_t room_in_control_group(const struct controller *controller, const char *path)
{
    char folder[PATH_MAX];
    size_t room = SIZE_MAX;

    snprintf(folder, sizeof folder, "%s%.*s", controller->root, (int)strcspn(path, "\n"), path);
    for (; strlen(folder) >= strlen(controller->root); *strrchr(folder, '/') = '\0') {
        const size_t limit = read_number(folder, controller->limit, "", SIZE_MAX);

        if (limit > SIZE_MAX / 4)
            continue;
        const size_t usage = read_number(folder, controller->usage, "", 0);
        const size_t cache = read_number(folder, "memory.stat", controller->cache[0], 0) +
                             read_number(folder, "memory.stat", controller->cache[1], 0);
        room = arx_min(room, limit + cache - arx_min(usage, limit + cache));
    }
    return room;
}

size_t arx_room_in_memory(void)
{
    const size_t available = read_number("/proc", "meminfo", "MemAvailable:", SIZE_MAX);
    size_t room = SIZE_MAX;
    char line[PATH_MAX];

    if (available != SIZE_MAX)
        room = (available + read_number("/proc", "meminfo", "SwapFree:", 0)) * ARX_KIB;
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    if (memberships == NULL)
        return room;
    while (fgets(line, sizeof line, memberships) != NULL)
        for (size_t i = 0; i < ARX_COUNT_OF(controllers); i++) {
            const char *marker = strstr(line, controllers[i].marker);

            if (marker != NULL)
                room = arx_min(room, room_in_control_group(&controllers[i],
                                                           marker + strlen(controllers[i].marker)));
        }
    fclose(memberships);
    return room;
}

bool arx_room_in_dev_shm(size_t bytes)
{
    struct statvfs usage;

    /* MPI's own segments are sparse, so they may yet grow. */
    return statvfs("/dev/shm", &usage) == 0 && bytes <= usage.f_bavail * usage.f_frsize / 2;
}

bool arx_room_to_map(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

bool arx_room_claim(char *pages, size_t bytes)
{
    if (madvise(pages, bytes, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    for (size_t at = 0, page = arx_page_size(); at < bytes; at += page)
        pages[at] = 0;
    return true;
}
