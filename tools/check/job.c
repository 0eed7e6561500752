/* The ranks, their nodes and partners, and the memory that the trials use. */
#include "check.h"

#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#define SECONDS_PER_TRIAL 3.0

int me, nproc;

struct rank {
    int node;
    int node_rank;
    int partners[PLACEMENTS];
};

static struct rank *ranks;
static void **bases;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text != NULL ? strtol(text, NULL, 10) : 0;
}

/* MPI's own launchers come first, since they may run inside a step of Slurm's. */
static const char *launcher_variable(void)
{
    if (number_in("OMPI_COMM_WORLD_SIZE") > 0)
        return "OMPI_COMM_WORLD_SIZE";
    /* Under "srun --pty" the step's other tasks run no program. */
    if (number_in("PMI_SIZE") > 0 || getenv("SLURM_PTY_PORT") != NULL)
        return "PMI_SIZE";
    return "SLURM_STEP_NUM_TASKS";
}

bool launcher_started_several(void)
{
    return number_in(launcher_variable()) > 1;
}

bool launcher_matches_mpi(void)
{
    const char *variable = launcher_variable();
    int size;

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > 1 || !launcher_started_several())
        return true;
    printf("the launcher started %ld processes (%s), but MPI made each a job of one rank\n"
           "  use the launcher of this MPI, or with srun the --mpi= option that it needs\n",
           number_in(variable), variable);
    return false;
}

/* Collective over `comm`. */
static struct rank locate(MPI_Comm comm)
{
    struct rank self = {0};
    MPI_Comm node;

    MPI_Comm_rank(comm, &self.node);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &self.node_rank);
    MPI_Bcast(&self.node, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return self;
}

void describe_mpi_job(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    struct statvfs shm;
    unsigned long free_mib = statvfs("/dev/shm", &shm) == 0 ? shm.f_bavail * shm.f_frsize >> 20 : 0;
    int nodes = locate(MPI_COMM_WORLD).node_rank == 0;
    int length;
    int rank;
    int size;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(MPI_IN_PLACE, &nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &free_mib, 1, MPI_UNSIGNED_LONG, MPI_MIN, MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    if (rank != 0)
        return;
    printf("armci-rma %s\nMPI: %.*s\n", ARMCIX_Version(), (int)strcspn(version, ",\n"), version);
    printf("job: %d ranks on %d nodes\n", size, nodes);
    printf("room in /dev/shm: %lu MiB on the fullest node\n", free_mib);
    if (size == 1)
        puts("  one rank tries little: start this with the launcher of this MPI, on two nodes");
}

int rank_on(int node, int position)
{
    int size = 1;
    int rank = node;

    for (int other = node + 1; other < nproc; other++)
        size += ranks[other].node == node;
    while (ranks[rank].node != node || ranks[rank].node_rank != position % size)
        rank++;
    return rank;
}

/* Ranks that share a partner are all on one node, so their node ranks give them separate cells. */
static void choose_partners(struct rank *self)
{
    int next_node = (self->node + 1) % nproc;

    while (ranks[next_node].node_rank != 0)
        next_node = (next_node + 1) % nproc;
    self->partners[WITHIN_NODE] = rank_on(self->node, self->node_rank + 1);
    self->partners[BETWEEN_NODES] =
        next_node != self->node ? rank_on(next_node, self->node_rank) : NO_PARTNER;
}

void job_start(void)
{
    MPI_Comm world;

    ARMCI_Init();
    ARMCIX_Get_world_comm(&world);
    me = armci_msg_me();
    nproc = armci_msg_nproc();
    ranks = ARMCI_Malloc_local(nproc * (long)sizeof *ranks);
    bases = ARMCI_Malloc_local(nproc * (long)sizeof *bases);

    struct rank self = locate(world);
    MPI_Allgather(&self, sizeof self, MPI_BYTE, ranks, sizeof self, MPI_BYTE, world);
    choose_partners(&self);
    MPI_Allgather(&self, sizeof self, MPI_BYTE, ranks, sizeof self, MPI_BYTE, world);

    long most_senders = self.node_rank + 1;
    armci_msg_lgop(&most_senders, 1, "max");
    if (ARMCI_Malloc(bases, (most_senders + 1) * CELLS * (long)sizeof(long)) != 0 ||
        ARMCI_Create_mutexes(1) != 0)
        ARMCI_Error("there is not even memory for this check", 1);
}

void job_stop(void)
{
    ARMCI_Finalize();
    ARMCI_Free_local(bases);
    ARMCI_Free_local(ranks);
}

int partner_of(int rank, enum placement placement)
{
    return ranks[rank].partners[placement];
}

int node_of(int rank)
{
    return ranks[rank].node;
}

int node_rank_of(int rank)
{
    return ranks[rank].node_rank;
}

long *cells_of(int sender, int owner)
{
    return counter_on(owner) + (node_rank_of(sender) + 1L) * CELLS;
}

long *counter_on(int owner)
{
    return bases[owner];
}

bool has_another_round(int round, int most)
{
    static double began;

    if (round == 0)
        began = armci_timer();
    int has_time = armci_timer() - began < SECONDS_PER_TRIAL;
    armci_msg_igop(&has_time, 1, "min");
    return round < most && has_time;
}
