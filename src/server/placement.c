#include "server/placement.h"

#include "base/settings.h"
#include "base/text.h"
#include "channel/client/directory.h"
#include "procs/world.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns how many server threads the node gets, when `processors` processors are available for
 * threads to poll on. Normally there is one thread for every ARMCI_RANKS_PER_THREAD ranks. If there
 * are some processors, but fewer than that, there is one thread for each processor, because one
 * polling thread can serve a whole node. If the user has listed the processors, each gets a thread,
 * up to one for each rank. Ranks that share no memory or no sockets always need one thread each. */
static int count_server_threads(int processors)
{
    const long long ranks_per_thread =
        arx_settings[ARX_SHM] ? arx_settings[ARX_RANKS_PER_THREAD] : 1;
    const int default_threads =
        (int)((arx_world.node_size + ranks_per_thread - 1) / ranks_per_thread);
    const int limit =
        arx_settings[ARX_PROGRESS_CPUS] == ARX_CPUS_LISTED ? arx_world.node_size : default_threads;

    return ranks_per_thread == 1 || processors == 0 ? default_threads
           : processors < limit                     ? processors
                                                    : limit;
}

/* Returns whether the processors in `allowed` belong to this job alone. They do if a cpuset
 * confines the job to part of the node, or if Slurm says that it has allocated at least that many
 * processors to the job. */
static bool job_owns_processors(const cpu_set_t *allowed)
{
    return CPU_COUNT(allowed) < sysconf(_SC_NPROCESSORS_ONLN) ||
           strtol(arx_settings_variable_or_empty("SLURM_CPUS_ON_NODE"), NULL, 10) >=
               CPU_COUNT(allowed);
}

/* Returns the processors on which a server thread can poll without slowing down anything else. They
 * are used when ARMCI_PROGRESS_CPUS leaves the choice to the library. */
static cpu_set_t find_safe_processors(const struct arx_topology *topology, const cpu_set_t *allowed,
                                      const struct arx_binding *bindings,
                                      const cpu_set_t *rank_processors)
{
    /* Which processors are spare is known only if every MPI rank is in ARMCI's world and is bound.
     * A rank outside the world may run anywhere, and an unbound rank may start any number of
     * threads. */
    bool knows_spare_processors = arx_world.size == arx_world.job_size;

    for (int rank = 0; rank < arx_world.node_size; rank++)
        knows_spare_processors &= !CPU_EQUAL(&bindings[rank].processors, allowed);
    if (!knows_spare_processors || !job_owns_processors(allowed))
        return (cpu_set_t){{0}};
    /* Leave out every core on which a rank runs, because polling on another hardware thread of that
     * core would slow the rank. Also leave out busy processors, because other programs may be
     * running in the job's allocation. */
    return arx_processors_idle(arx_processors_on_free_cores(topology, *allowed, rank_processors));
}

/* Fills in the plan and the placement of each block. Returns false if ARMCI_PROGRESS_CPUS asks for
 * processors that cannot be had. */
static bool make_plan(const cpu_set_t *allowed, const struct arx_binding *bindings,
                      struct arx_thread_plan *plan, struct arx_placement *placements)
{
    const long long cpus_setting = arx_settings[ARX_PROGRESS_CPUS];
    const cpu_set_t spare = arx_processors_spare(allowed, bindings, arx_world.node_size);
    struct arx_topology *topology = arx_new(1, sizeof *topology);
    cpu_set_t *host_processors = arx_new((size_t)arx_world.node_size, sizeof *host_processors);
    cpu_set_t candidates;
    cpu_set_t busy;

    for (int rank = 0; rank < arx_world.node_size; rank++)
        CPU_OR(&plan->rank_processors, &plan->rank_processors, &bindings[rank].processors);
    arx_topology_read(topology, "/sys/devices/system");
    const cpu_set_t wanted =
        cpus_setting == ARX_AUTO
            ? find_safe_processors(topology, allowed, bindings, &plan->rank_processors)
        : cpus_setting == ARX_CPUS_SPARE ? spare
                                         : arx_settings_listed_cpus();

    CPU_AND(&candidates, &wanted, allowed);
    CPU_XOR(&busy, allowed, &spare);
    plan->blocks = count_server_threads(CPU_COUNT(&candidates));
    for (int block = 0; block < plan->blocks; block++)
        host_processors[block] =
            bindings[arx_block_start(block, arx_world.node_size, plan->blocks)].processors;
    arx_assign_processors_to_threads(topology, candidates, busy, host_processors, plan->blocks,
                                     placements);
    plan->unused = spare;
    for (int block = 0; block < plan->blocks; block++)
        if (placements[block].processor >= 0) {
            CPU_SET((size_t)placements[block].processor, &plan->used);
            CPU_CLR((size_t)placements[block].processor, &plan->unused);
        }
    free(host_processors);
    free(topology);
    return cpus_setting == ARX_OFF || cpus_setting == ARX_AUTO ||
           (CPU_COUNT(&candidates) > 0 && CPU_EQUAL(&candidates, &wanted));
}

static void warn_of_missing_processors(const cpu_set_t *allowed, const struct arx_thread_plan *plan)
{
    static bool warned;
    char list[64];

    arx_text_format_processors(allowed, list, sizeof list);
    if (!warned)
        arx_warn("ARMCI_PROGRESS_CPUS %s: the job may use %s on this node; %s",
                 arx_settings[ARX_PROGRESS_CPUS] == ARX_CPUS_SPARE
                     ? "finds no processor that the ranks leave free"
                     : "names processors outside the cpuset",
                 list,
                 CPU_COUNT(&plan->used) > 0 ? "going on with the others"
                                            : "the server threads will sleep");
    warned = true;
}

struct arx_thread_plan arx_plan_threads(void)
{
    const int rank = arx_world.node_ranks[arx_world.rank];
    const struct arx_binding own_binding = arx_own_binding();
    cpu_set_t allowed = arx_processors_allowed();
    struct arx_binding *bindings = arx_new((size_t)arx_world.node_size, sizeof *bindings);
    struct arx_placement *placements = arx_new((size_t)arx_world.node_size, sizeof *placements);
    struct arx_thread_plan plan = {.blocks = 0};

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BAND,
                       arx_world.node);
    ARX_MPI_COLLECTIVE(MPI_Gather, &own_binding, sizeof own_binding, MPI_BYTE, bindings,
                       sizeof own_binding, MPI_BYTE, 0, arx_world.node);
    int warning_rank =
        rank == 0 && !make_plan(&allowed, bindings, &plan, placements) ? arx_world.rank : INT_MAX;

    ARX_MPI_COLLECTIVE(MPI_Bcast, &plan, sizeof plan, MPI_BYTE, 0, arx_world.node);
    ARX_MPI_COLLECTIVE(MPI_Bcast, placements, plan.blocks * (int)sizeof *placements, MPI_BYTE, 0,
                       arx_world.node);
    plan.placement = placements[arx_block_of(rank, arx_world.node_size, plan.blocks)];
    /* If several nodes lack the requested processors, only the lowest rank among their first ranks
     * prints the warning. */
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &warning_rank, 1, MPI_INT, MPI_MIN,
                       arx_world.comm);
    if (warning_rank == arx_world.rank)
        warn_of_missing_processors(&allowed, &plan);
    free(placements);
    free(bindings);
    return plan;
}
