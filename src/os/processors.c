#include "os/processors.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOR_PROCESSORS(processor, set)                               \
    for (size_t processor = 0; processor < CPU_SETSIZE; processor++) \
        if (CPU_ISSET(processor, set))

/* An affinity mask is an array of this many cpu_set_t, which is room for 8,192 processors.
 * sched_getaffinity fails unless the mask has room for every processor that the kernel could
 * have. */
#define SETS_IN_KERNEL_MASK 8

/* A processor counts as idle if it is idle for at least LEAST_IDLE_SHARE of a sample of
 * IDLE_SAMPLE_SECONDS. A shorter sample would be too coarse, because /proc/stat counts in
 * hundredths of a second. */
#define IDLE_SAMPLE_SECONDS 0.05
#define LEAST_IDLE_SHARE 0.75

/* These OpenMP functions are declared weak, so their addresses are NULL in a program that does not
 * link OpenMP. */
int omp_get_max_threads(void) __attribute__((weak));
int omp_get_num_places(void) __attribute__((weak));
int omp_get_place_num_procs(int place) __attribute__((weak));
void omp_get_place_proc_ids(int place, int *processors) __attribute__((weak));

/* Reads the files in `folder` that match the glob pattern `files`. Each file lists one group of
 * processors, which is a core or a NUMA domain. For every listed processor p, group_of[p] is set to
 * the lowest processor number in p's group. */
static void read_processor_groups(const char *folder, const char *files, int *group_of)
{
    char text[PATH_MAX];
    glob_t found;

    snprintf(text, sizeof text, "%s/%s", folder, files);
    glob(text, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "re");
        cpu_set_t members;
        int first = -1;

        if (file != NULL && fscanf(file, "%4000s", text) == 1 &&
            arx_text_parse_processors(text, &members))
            FOR_PROCESSORS (processor, &members)
                group_of[processor] = first = first < 0 ? (int)processor : first;
        if (file != NULL)
            fclose(file);
    }
    globfree(&found);
}

void arx_topology_read(struct arx_topology *topology, const char *folder)
{
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        topology->core_of[processor] = processor;
        topology->domain_of[processor] = 0;
    }
    read_processor_groups(folder, "cpu/cpu[0-9]*/topology/thread_siblings_list", topology->core_of);
    read_processor_groups(folder, "node/node[0-9]*/cpulist", topology->domain_of);
}

static void add_openmp_places(cpu_set_t *set)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int *processors = arx_new((size_t)count, sizeof *processors);

        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)processors[i], set);
        free(processors);
    }
}

struct arx_binding arx_own_binding(void)
{
    cpu_set_t mask[SETS_IN_KERNEL_MASK] = {0};

    sched_getaffinity(0, sizeof mask, mask);
    struct arx_binding binding = {mask[0], omp_get_max_threads != NULL ? omp_get_max_threads() : 1};

    /* Add the processors of all OpenMP places. Under OMP_PROC_BIND, the affinity mask of this
     * thread shows only the first place, but OpenMP will bind the rank's other threads to the
     * remaining places. */
    if (omp_get_num_places != NULL && omp_get_num_places() > 0) {
        add_openmp_places(&binding.processors);
        binding.threads = CPU_COUNT(&binding.processors);
    }
    return binding;
}

/* This function briefly binds the caller to all processors, and reads back the mask, which the
 * kernel has reduced to the permitted processors. The method works with both versions of control
 * groups. */
cpu_set_t arx_processors_allowed(void)
{
    cpu_set_t original_mask[SETS_IN_KERNEL_MASK] = {0};
    cpu_set_t allowed[SETS_IN_KERNEL_MASK];

    if (sched_getaffinity(0, sizeof original_mask, original_mask) != 0)
        return original_mask[0];
    memset(allowed, 0xff, sizeof allowed);
    sched_setaffinity(0, sizeof allowed, allowed);
    sched_getaffinity(0, sizeof allowed, allowed);
    sched_setaffinity(0, sizeof original_mask, original_mask);
    return allowed[0];
}

cpu_set_t arx_processors_spare(const cpu_set_t *allowed, const struct arx_binding *ranks,
                               int rank_count)
{
    cpu_set_t spare = *allowed;
    int unbound_threads = 0;

    for (const struct arx_binding *rank = ranks; rank < ranks + rank_count; rank++)
        if (CPU_EQUAL(&rank->processors, allowed))
            unbound_threads += rank->threads;
        else
            FOR_PROCESSORS (processor, &rank->processors)
                CPU_CLR(processor, &spare);
    FOR_PROCESSORS (processor, &spare)
        if (unbound_threads-- > 0)
            CPU_CLR(processor, &spare);
    return spare;
}

/* Returns whether `set` contains a processor in the same group as `processor`. The groups are cores
 * or NUMA domains, depending on which table is passed as `group_of`. */
static bool shares_group_with(const int *group_of, size_t processor, const cpu_set_t *set)
{
    FOR_PROCESSORS (other, set)
        if (group_of[other] == group_of[processor])
            return true;
    return false;
}

cpu_set_t arx_processors_on_free_cores(const struct arx_topology *topology, cpu_set_t set,
                                       const cpu_set_t *busy)
{
    FOR_PROCESSORS (processor, &set)
        if (shares_group_with(topology->core_of, processor, busy))
            CPU_CLR(processor, &set);
    return set;
}

/* Reads how long each processor p has been idle since boot, multiplies that time by `sign`, and
 * adds the result to seconds[p]. */
static void add_idle_times(double *seconds, int sign)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256];

    if (file == NULL)
        return;
    /* The first line of /proc/stat holds the totals of all processors, and is skipped. Each further
     * line has the form "cpuN user nice system idle ...". */
    for (int row = 0; fgets(line, sizeof line, file) != NULL && strncmp(line, "cpu", 3) == 0;
         row++) {
        char *rest;
        const size_t processor = strtoul(line + 3, &rest, 10);
        double ticks = 0;

        for (int column = 0; column < 4; column++)
            ticks = (double)strtoul(rest, &rest, 10);
        if (row > 0 && processor < CPU_SETSIZE)
            seconds[processor] += sign * ticks / (double)sysconf(_SC_CLK_TCK);
    }
    fclose(file);
}

cpu_set_t arx_processors_idle(cpu_set_t set)
{
    double idle_seconds[CPU_SETSIZE] = {0};
    const double began = arx_clock_now();

    if (CPU_COUNT(&set) == 0)
        return set;
    add_idle_times(idle_seconds, -1);
    arx_clock_sleep(IDLE_SAMPLE_SECONDS);
    add_idle_times(idle_seconds, 1);
    const double least_idle_seconds = LEAST_IDLE_SHARE * (arx_clock_now() - began);

    FOR_PROCESSORS (processor, &set)
        if (idle_seconds[processor] < least_idle_seconds)
            CPU_CLR(processor, &set);
    return set;
}

void arx_assign_processors_to_threads(const struct arx_topology *topology, cpu_set_t candidates,
                                      cpu_set_t busy, const cpu_set_t *hosts, int count,
                                      struct arx_placement *placements)
{
    for (int host = 0; host < count; host++)
        placements[host] = (struct arx_placement){.processor = -1};
    /* Assign processors in four passes: first free cores in the thread's NUMA domain, then free
     * cores anywhere, then shared cores in the domain, and last shared cores anywhere. Every thread
     * gets its turn in one pass before the next pass begins, so that no thread takes, as a
     * fallback, a processor that is a better match for another thread. */
    for (int pass = 0; pass < 4; pass++) {
        const bool may_share_core = pass >= 2;
        const bool may_leave_domain = pass % 2 == 1;

        for (int host = 0; host < count; host++)
            FOR_PROCESSORS (processor, &candidates)
                if (placements[host].processor < 0 &&
                    (may_share_core || !shares_group_with(topology->core_of, processor, &busy)) &&
                    (may_leave_domain ||
                     shares_group_with(topology->domain_of, processor, &hosts[host]))) {
                    placements[host] = (struct arx_placement){(int)processor, may_share_core};
                    CPU_CLR(processor, &candidates);
                    CPU_SET(processor, &busy);
                }
    }
}
