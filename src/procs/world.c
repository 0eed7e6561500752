#include "procs/world.h"

#include "base/settings.h"
#include "os/processors.h"
#include "os/rdma.h"
#include "procs/polling.h"

#include <limits.h>
#include <stdlib.h>

/* The MPI standard promises tags up to this. */
#define SMALLEST_TAG_LIMIT 32767

struct arx_world arx_world;

static int rank_for_messages(void)
{
    static atomic_int mpi_rank = -1;
    int rank;

    if (arx_world.running)
        return arx_world.rank;
    if (mpi_rank < 0 && arx_mpi_is_running() && MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS)
        mpi_rank = rank;
    return mpi_rank;
}

void arx_world_watch(void)
{
    /* Learn the rank now: the watchdog must not call MPI while another thread is stuck in it. */
    rank_for_messages();
    arx_waits_watch((double)arx_settings[ARX_TIMEOUT] * 1e-6);
}

static void abort_job(int status)
{
    if (arx_mpi_is_running())
        MPI_Abort(MPI_COMM_WORLD, status);
    else if (arx_world.job_size == 0 && arx_world.node_ranks != NULL)
        MPI_Abort(arx_world.comm, status);
}

/* Runs before main, because a call can fail before ARMCI_Init. */
ARX_CONSTRUCTOR static void install_job_hooks(void)
{
    arx_job_hooks = (struct arx_job_hooks){rank_for_messages, abort_job};
}

void arx_world_fail_rank(int rank, const char *name)
{
    if (!arx_world.running)
        arx_fail("called before ARMCI_Init, or after ARMCI_Finalize");
    arx_refuse("%s is %d, but the ranks are 0 to %d", name, rank, arx_world.size - 1);
}

/* Launchers often export a variable on the first node only, so where ranks differ, rank 0 most
 * likely has the value that the user meant. */
static void agree_on_settings(MPI_Comm comm)
{
    long long first[ARX_SETTING_COUNT];
    int dissenter[ARX_SETTING_COUNT];

    for (int id = 0; id < ARX_SETTING_COUNT; id++)
        first[id] = arx_settings[id];
    ARX_MPI_COLLECTIVE(MPI_Bcast, first, ARX_SETTING_COUNT, MPI_LONG_LONG, 0, comm);
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        const bool differs = arx_setting_table[id].collective && arx_settings[id] != first[id];

        dissenter[id] = differs ? arx_world.rank : INT_MAX;
        if (differs)
            arx_settings[id] = first[id];
    }
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, dissenter, ARX_SETTING_COUNT, MPI_INT, MPI_MIN,
                       comm);
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        char value[32];

        if (dissenter[id] != arx_world.rank)
            continue;
        arx_setting_format(&arx_setting_table[id], first[id], value, sizeof value);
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
    arx_world.even_run = arx_world.size;
    for (int rank = 0; rank < arx_world.size; rank++) {
        arx_world.node_ranks[rank] = leaders[rank] == leader ? arx_world.node_size++ : ARX_OFF_NODE;
        arx_world.node_count += leaders[rank] == rank;
        if (rank > 0 && leaders[rank] != leaders[rank - 1])
            arx_world.even_run = greatest_common_divisor(arx_world.even_run, rank);
    }
    free(leaders);
}

static void describe_mpi(void)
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
    describe_mpi();

    ARX_MPI(MPI_Comm_rank, comm, &arx_world.rank);
    ARX_MPI(MPI_Comm_size, comm, &arx_world.size);
    arx_world.running = true;
    arx_polling_start(comm);
    arx_world.messages = arx_mpi_private_copy(comm);
    arx_world.comm = arx_mpi_private_copy(comm);
    agree_on_settings(arx_world.comm);
    find_nodes();
    arx_world.all_are_threaded = arx_mpi_all(arx_world.is_thread_multiple, arx_world.comm);
    arx_world.is_alone_on_one_node =
        arx_world.node_count == 1 && arx_world.size == arx_world.job_size;
    arx_world.has_network_card =
        !arx_mpi_all(!arx_has_rdma_device() && arx_pinned_bytes() == 0, arx_world.comm);
    arx_world.pins_are_scarce =
        arx_world.has_network_card &&
        !arx_mpi_all(arx_pin_limit() == SIZE_MAX || arx_pinned_bytes() == 0, arx_world.comm);
}

void arx_world_set_sharing(bool sharing)
{
    const bool flat = arx_settings[ARX_TOPOLOGY] == ARX_TOPOLOGY_FLAT;

    arx_world.sharing = sharing;
    arx_world.domain_size = sharing && !flat ? arx_world.even_run : 1;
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

bool arx_node_is_crowded(MPI_Comm node)
{
    cpu_set_t processors = arx_own_binding().processors;
    int ranks;

    ARX_MPI(MPI_Comm_size, node, &ranks);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &processors, sizeof processors, MPI_BYTE,
                       MPI_BOR, node);
    return ranks > CPU_COUNT(&processors);
}
