/* The collectives that dominate small NWChem jobs, called as Global Arrays calls them. */
#include "rows.h"

#include <stdlib.h>

#define SUM_LENGTH 4
#define BROADCAST_LENGTH 32

/* GA_Sync makes these two calls. */
static void synchronise(void)
{
    ARMCI_AllFence();
    armci_msg_barrier();
}

static void run_sync(long repeats)
{
    for (; repeats > 0; repeats--)
        synchronise();
}

/* Each rank writes to the next. Two words take turns, because a rank may already be writing the
 * next value while its neighbour still checks this one. */
static void run_sync_after_put(long repeats)
{
    static long turn;
    const int next = (bench.me + 1) % bench.nproc;

    for (; repeats > 0; repeats--) {
        turn++;
        ARMCI_Put(&turn, (long *)space[next] + turn % 2, sizeof turn, next);
        synchronise();
        bench_require(((volatile long *)space[bench.me])[turn % 2] == turn, "sync after a put");
    }
}

static void run_sum(long repeats)
{
    for (; repeats > 0; repeats--) {
        double values[SUM_LENGTH] = {[SUM_LENGTH - 1] = (double)repeats};

        armci_msg_dgop(values, SUM_LENGTH, "+");
        bench_require(values[SUM_LENGTH - 1] == (double)repeats * bench.nproc, "collective sum");
    }
}

static void run_mpi_sum(long repeats)
{
    double values[SUM_LENGTH] = {0};

    for (; repeats > 0; repeats--)
        MPI_Allreduce(MPI_IN_PLACE, values, SUM_LENGTH, MPI_DOUBLE, MPI_SUM, bench.comm);
}

static void run_broadcast(long repeats)
{
    long values[BROADCAST_LENGTH] = {0};

    for (; repeats > 0; repeats--) {
        values[BROADCAST_LENGTH - 1] = bench.me == 0 ? repeats : 0;
        armci_msg_bcast(values, sizeof values, 0);
        bench_require(values[BROADCAST_LENGTH - 1] == repeats, "collective broadcast");
    }
}

static void run_mpi_broadcast(long repeats)
{
    long values[BROADCAST_LENGTH] = {0};

    for (; repeats > 0; repeats--)
        MPI_Bcast(values, BROADCAST_LENGTH, MPI_LONG, 0, bench.comm);
}

static void run_malloc(long repeats)
{
    void **bases = bench_allocate(bench.nproc, sizeof *bases);

    for (; repeats > 0; repeats--) {
        bench_require(ARMCI_Malloc(bases, 256 * KIB) == 0, "collective malloc");
        ARMCI_Free(bases[bench.me]);
    }
    free(bases);
}

void run_collective_rows(void)
{
    static const struct row rows[] = {
        {"collective sync", 0, true, run_sync, NULL, NULL},
        {"collective sync after a put", 0, true, run_sync_after_put, NULL, NULL},
        {"collective sum of 4 doubles", 0, true, run_sum, "MPI_Allreduce", run_mpi_sum},
        {"collective broadcast of 256 B", 0, true, run_broadcast, "MPI_Bcast", run_mpi_broadcast},
        {"collective malloc and free of 256 KiB", 0, true, run_malloc, NULL, NULL}};

    for (int i = 0; i < COUNT_OF(rows); i++)
        bench_measure(&rows[i]);
}
