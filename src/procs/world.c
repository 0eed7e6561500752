#include "procs/world.h"

#include "base/settings.h"
#include "os/processors.h"
#include "os/rdma.h"
#include "procs/polling.h"

#include <limits.h>
#include <stdlib.h>

/* The MPI standard guarantees that every tag up to this value is valid. */
#define SMALLEST_TAG_LIMIT 32767

struct arx_world arx_world;

static int rank_for_error_messages(void)
{
    static atomic_int mpi_rank = -1;
    int rank;

    if (arx_world.running)
        return arx_world.rank;
    if (mpi_rank < 0 && arx_mpi_is_running() && MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS)
        mpi_rank = rank;
    return mpi_rank;
}

void arx_world_start_watchdog(void)
{
    /* Look up and cache the rank now, for the watchdog's error message. The watchdog cannot ask MPI
     * for the rank later, because another thread may then be stuck inside MPI. */
    rank_for_error_messages();
    arx_waits_start_watchdog((double)arx_settings[ARX_TIMEOUT] * 1e-6);
}

static void abort_job(int status)
{
    if (arx_mpi_is_running())
        MPI_Abort(MPI_COMM_WORLD, status);
    else if (arx_world.job_size == 0 && arx_world.node_ranks != NULL)
        MPI_Abort(arx_world.comm, status);
}

/* Tells the error functions how to find the caller's rank and how to abort the job. This function
 * runs before main, because a call of the library can fail before ARMCI_Init. */
ARX_CONSTRUCTOR static void install_job_hooks(void)
{
    arx_job_hooks = (struct arx_job_hooks){rank_for_error_messages, abort_job};
}

void arx_world_fail_rank(int rank, const char *name)
{
    if (!arx_world.running)
        arx_fail("called before ARMCI_Init, or after ARMCI_Finalize");
    arx_fail_bad_argument("%s is %d, but the ranks are 0 to %d", name, rank, arx_world.size - 1);
}

/* Gives every rank the value that rank 0 has for each job-wide setting, and warns once about each
 * setting that differed. Rank 0 most likely has the value that the user meant, because launchers
 * often export a variable on the first node only. */
static void agree_on_settings(MPI_Comm comm)
{
    long long root_values[ARX_SETTING_COUNT];
    int lowest_differing_rank[ARX_SETTING_COUNT];

    for (int id = 0; id < ARX_SETTING_COUNT; id++)
        root_values[id] = arx_settings[id];
    ARX_MPI_COLLECTIVE(MPI_Bcast, root_values, ARX_SETTING_COUNT, MPI_LONG_LONG, 0, comm);
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        const bool differs =
            arx_setting_table[id].collective && arx_settings[id] != root_values[id];

        lowest_differing_rank[id] = differs ? arx_world.rank : INT_MAX;
        if (differs)
            arx_settings[id] = root_values[id];
    }
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, lowest_differing_rank, ARX_SETTING_COUNT,
                       MPI_INT, MPI_MIN, comm);
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        char value[32];

        if (lowest_differing_rank[id] != arx_world.rank)
            continue;
        arx_setting_format(&arx_setting_table[id], root_values[id], value, sizeof value);
        arx_warn("%s differs between ranks; all use rank 0's value, %s", arx_setting_table[id].name,
                 value);
    }
}

static int greatest_common_divisor(int a, int b)
{
    while (b != 0) {
        const int remainder = a % b;

        a = b;
        b = remainder;
    }
    return a;
}

static void find_nodes(void)
{
    int *leaders = arx_new((size_t)arx_world.size, sizeof *leaders);
    int leader = arx_world.rank;

    ARX_MPI_COLLECTIVE(MPI_Comm_split_type, arx_world.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                       &arx_world.node);
    ARX_MPI_COLLECTIVE(MPI_Bcast, &leader, 1, MPI_INT, 0, arx_world.node);
    ARX_MPI_COLLECTIVE(MPI_Allgather, &leader, 1, MPI_INT, leaders, 1, MPI_INT, arx_world.comm);
    arx_world.node_ranks = arx_table_new((size_t)arx_world.size, sizeof(int));
    arx_world.ranks_per_even_block = arx_world.size;
    for (int rank = 0; rank < arx_world.size; rank++) {
        arx_world.node_ranks[rank] = leaders[rank] == leader ? arx_world.node_size++ : ARX_OFF_NODE;
        arx_world.node_count += leaders[rank] == rank;
        if (rank > 0 && leaders[rank] != leaders[rank - 1])
            arx_world.ranks_per_even_block =
                greatest_common_divisor(arx_world.ranks_per_even_block, rank);
    }
    free(leaders);
}

static void read_mpi_properties(void)
{
    int *largest_tag = &(int){SMALLEST_TAG_LIMIT};
    int found;
    int level;

    ARX_MPI(MPI_Query_thread, &level);
    arx_world.is_thread_multiple = level == MPI_THREAD_MULTIPLE;
    if (arx_mpi_is_running()) {
        ARX_MPI(MPI_Comm_size, MPI_COMM_WORLD, &arx_world.job_size);
        ARX_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, (void *)&largest_tag, &found);
    }
    arx_world.largest_tag = *largest_tag;
}

void arx_world_start(MPI_Comm comm)
{
    read_mpi_properties();

    ARX_MPI(MPI_Comm_rank, comm, &arx_world.rank);
    ARX_MPI(MPI_Comm_size, comm, &arx_world.size);
    arx_world.running = true;
    arx_polling_start(comm);
    arx_world.messages = arx_mpi_private_comm_dup(comm);
    arx_world.comm = arx_mpi_private_comm_dup(comm);
    agree_on_settings(arx_world.comm);
    find_nodes();
    arx_world.all_are_thread_multiple = arx_mpi_all(arx_world.is_thread_multiple, arx_world.comm);
    arx_world.whole_job_is_on_node =
        arx_world.node_count == 1 && arx_world.size == arx_world.job_size;
    arx_world.has_rdma_device =
        !arx_mpi_all(!arx_has_rdma_device() && arx_pinned_bytes() == 0, arx_world.comm);
    arx_world.pinning_is_limited =
        arx_world.has_rdma_device &&
        !arx_mpi_all(arx_pin_limit() == SIZE_MAX || arx_pinned_bytes() == 0, arx_world.comm);
}

void arx_world_set_sharing(bool sharing)
{
    const bool flat = arx_settings[ARX_TOPOLOGY] == ARX_TOPOLOGY_FLAT;

    arx_world.sharing = sharing;
    arx_world.domain_size = sharing && !flat ? arx_world.ranks_per_even_block : 1;
}

void arx_world_stop(void)
{
    ARX_MPI(MPI_Comm_free, &arx_world.node);
    ARX_MPI(MPI_Comm_free, &arx_world.comm);
    ARX_MPI(MPI_Comm_free, &arx_world.messages);
    arx_polling_stop();
    arx_table_free(arx_world.node_ranks);
    arx_waits_stop();
    arx_world = (struct arx_world){.running = false};
}

bool arx_node_is_oversubscribed(MPI_Comm node)
{
    cpu_set_t processors = arx_own_binding().processors;
    int ranks;

    ARX_MPI(MPI_Comm_size, node, &ranks);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &processors, sizeof processors, MPI_BYTE,
                       MPI_BOR, node);
    return ranks > CPU_COUNT(&processors);
}
