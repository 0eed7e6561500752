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

/* sched_getaffinity fails unless the mask has room for every processor that the kernel could have,
 * which is up to 8,192. */
#define SETS_IN_KERNEL_MASK 8

/* /proc/stat counts in hundredths of a second, so a shorter sample would say little. */
#define IDLE_SAMPLE_SECONDS 0.05
#define LEAST_IDLE_SHARE 0.75

/* OpenMP's own functions, if the program has it. */
int omp_get_max_threads(void) __attribute__((weak));
int omp_get_num_places(void) __attribute__((weak));
int omp_get_place_num_procs(int place) __attribute__((weak));
void omp_get_place_proc_ids(int place, int *processors) __attribute__((weak));

/* Each of the files lists the processors of one core or domain. */
static void read_groups(const char *folder, const char *files, int *group_of)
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
            arx_text_processors(text, &members))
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
    read_groups(folder, "cpu/cpu[0-9]*/topology/thread_siblings_list", topology->core_of);
    read_groups(folder, "node/node[0-9]*/cpulist", topology->domain_of);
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

    /* Under OMP_PROC_BIND, OpenMP has narrowed this thread's binding to the first of its places,
     * and will bind its other threads to the rest. */
    if (omp_get_num_places != NULL && omp_get_num_places() > 0) {
        add_openmp_places(&binding.processors);
        binding.threads = CPU_COUNT(&binding.processors);
    }
    return binding;
}

/* Binds the caller to everything for a moment, and sees what the kernel makes of that. This works
 * with either version of control groups. */
cpu_set_t arx_processors_allowed(void)
{
    cpu_set_t before[SETS_IN_KERNEL_MASK] = {0};
    cpu_set_t allowed[SETS_IN_KERNEL_MASK];

    if (sched_getaffinity(0, sizeof before, before) != 0)
        return before[0];
    memset(allowed, 0xff, sizeof allowed);
    sched_setaffinity(0, sizeof allowed, allowed);
    sched_getaffinity(0, sizeof allowed, allowed);
    sched_setaffinity(0, sizeof before, before);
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

/* Whether `set` has a processor in the same core or domain as `processor`. */
static bool meets(const int *group_of, size_t processor, const cpu_set_t *set)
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
        if (meets(topology->core_of, processor, busy))
            CPU_CLR(processor, &set);
    return set;
}

/* Adds `sign` times each processor's idle time since boot to `seconds`. */
static void add_idle_times(double *seconds, int sign)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256];

    if (file == NULL)
        return;
    /* The first line has the sums. Each further one reads "cpuN user nice system idle ...". */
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
    const double least = LEAST_IDLE_SHARE * (arx_clock_now() - began);

    FOR_PROCESSORS (processor, &set)
        if (idle_seconds[processor] < least)
            CPU_CLR(processor, &set);
    return set;
}

void arx_processors_place(const struct arx_topology *topology, cpu_set_t candidates, cpu_set_t busy,
                          const cpu_set_t *hosts, int count, struct arx_placement *placements)
{
    for (int host = 0; host < count; host++)
        placements[host] = (struct arx_placement){.processor = -1};
    /* Each pass accepts a worse kind of processor than the one before. So no thread takes a distant
     * or shared one that another thread could have had as its first choice. */
    for (int pass = 0; pass < 4; pass++) {
        const bool may_share = pass >= 2;
        const bool may_be_far = pass % 2 == 1;

        for (int host = 0; host < count; host++)
            FOR_PROCESSORS (processor, &candidates)
                if (placements[host].processor < 0 &&
                    (may_share || !meets(topology->core_of, processor, &busy)) &&
                    (may_be_far || meets(topology->domain_of, processor, &hosts[host]))) {
                    placements[host] = (struct arx_placement){(int)processor, may_share};
                    CPU_CLR(processor, &candidates);
                    CPU_SET(processor, &busy);
                }
    }
}
