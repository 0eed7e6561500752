#include "server/placement.h"

#include "base/settings.h"
#include "base/text.h"
#include "channel/client/directory.h"
#include "procs/world.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns how many blocks the node's ranks are divided into, each with one server thread. If there
 * are fewer processors than the usual number of threads, the blocks become larger, since one
 * polling thread can serve a whole node. But ranks that share no memory or no sockets each need a
 * thread of their own. */
static int count_blocks(int processors)
{
    const long long most = arx_settings[ARX_SHM] ? arx_settings[ARX_RANKS_PER_THREAD] : 1;
    const int usual = (int)((arx_world.node_size + most - 1) / most);
    const int limit =
        arx_settings[ARX_PROGRESS_CPUS] == ARX_CPUS_LISTED ? arx_world.node_size : usual;

    return most == 1 || processors == 0 ? usual : processors < limit ? processors : limit;
}

/* Whether the processors that this job may use are not also some other job's. That is so if a
 * cpuset has fenced off part of the node, or if the scheduler says that it has allocated all of
 * them. */
static bool job_owns(const cpu_set_t *allowed)
{
    return CPU_COUNT(allowed) < sysconf(_SC_NPROCESSORS_ONLN) ||
           strtol(arx_settings_foreign("SLURM_CPUS_ON_NODE"), NULL, 10) >= CPU_COUNT(allowed);
}

/* The spare processors on which a thread may poll without being told to. */
static cpu_set_t find_harmless(const struct arx_topology *topology, const cpu_set_t *allowed,
                               const struct arx_binding *ranks, const cpu_set_t *of_ranks)
{
    /* MPI ranks outside the world run somewhere too, and an unbound rank may start any number of
     * threads. Either way there is no telling which processors are spare. */
    bool is_known = arx_world.size == arx_world.job_size;

    for (int rank = 0; rank < arx_world.node_size; rank++)
        is_known &= !CPU_EQUAL(&ranks[rank].processors, allowed);
    if (!is_known || !job_owns(allowed))
        return (cpu_set_t){{0}};
    /* Polling on a hardware thread of a rank's core would slow that rank. The scheduler's
     * allocation may also be running other programs, which only the processors' load reveals. */
    return arx_processors_idle(arx_processors_on_free_cores(topology, *allowed, of_ranks));
}

/* Fills in the plan and the placement of each block. Returns false if ARMCI_PROGRESS_CPUS asks for
 * processors that cannot be had. */
static bool decide(const cpu_set_t *allowed, const struct arx_binding *ranks,
                   struct arx_thread_plan *plan, struct arx_placement *placements)
{
    const long long wish = arx_settings[ARX_PROGRESS_CPUS];
    const cpu_set_t spare = arx_processors_spare(allowed, ranks, arx_world.node_size);
    struct arx_topology *topology = arx_new(1, sizeof *topology);
    cpu_set_t *hosts = arx_new((size_t)arx_world.node_size, sizeof *hosts);
    cpu_set_t candidates;
    cpu_set_t busy;

    for (int rank = 0; rank < arx_world.node_size; rank++)
        CPU_OR(&plan->of_ranks, &plan->of_ranks, &ranks[rank].processors);
    arx_topology_read(topology, "/sys/devices/system");
    const cpu_set_t wanted = wish == ARX_AUTO
                                 ? find_harmless(topology, allowed, ranks, &plan->of_ranks)
                             : wish == ARX_CPUS_SPARE ? spare
                                                      : arx_settings_listed_cpus();

    CPU_AND(&candidates, &wanted, allowed);
    CPU_XOR(&busy, allowed, &spare);
    plan->blocks = count_blocks(CPU_COUNT(&candidates));
    for (int block = 0; block < plan->blocks; block++)
        hosts[block] = ranks[arx_block_start(block, arx_world.node_size, plan->blocks)].processors;
    arx_processors_place(topology, candidates, busy, hosts, plan->blocks, placements);
    plan->unused = spare;
    for (int block = 0; block < plan->blocks; block++)
        if (placements[block].processor >= 0) {
            CPU_SET((size_t)placements[block].processor, &plan->used);
            CPU_CLR((size_t)placements[block].processor, &plan->unused);
        }
    free(hosts);
    free(topology);
    return wish == ARX_OFF || wish == ARX_AUTO ||
           (CPU_COUNT(&candidates) > 0 && CPU_EQUAL(&candidates, &wanted));
}

static void warn_of_shortage(const cpu_set_t *allowed, const struct arx_thread_plan *plan)
{
    static bool warned;
    char list[64];

    arx_text_list_processors(allowed, list, sizeof list);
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
    const struct arx_binding bound = arx_own_binding();
    cpu_set_t allowed = arx_processors_allowed();
    struct arx_binding *ranks = arx_new((size_t)arx_world.node_size, sizeof *ranks);
    struct arx_placement *placements = arx_new((size_t)arx_world.node_size, sizeof *placements);
    struct arx_thread_plan plan = {.blocks = 0};

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BAND,
                       arx_world.node);
    ARX_MPI_COLLECTIVE(MPI_Gather, &bound, sizeof bound, MPI_BYTE, ranks, sizeof bound, MPI_BYTE, 0,
                       arx_world.node);
    int complainer =
        rank == 0 && !decide(&allowed, ranks, &plan, placements) ? arx_world.rank : INT_MAX;

    ARX_MPI_COLLECTIVE(MPI_Bcast, &plan, sizeof plan, MPI_BYTE, 0, arx_world.node);
    ARX_MPI_COLLECTIVE(MPI_Bcast, placements, plan.blocks * (int)sizeof *placements, MPI_BYTE, 0,
                       arx_world.node);
    plan.placement = placements[arx_block_of(rank, arx_world.node_size, plan.blocks)];
    /* Only the first node that falls short says so. */
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &complainer, 1, MPI_INT, MPI_MIN,
                       arx_world.comm);
    if (complainer == arx_world.rank)
        warn_of_shortage(&allowed, &plan);
    free(placements);
    free(ranks);
    return plan;
}
