/* Fetch-and-add, mutexes, barriers, and many ranks on one target. */
#include "rows.h"

#define TILE 512

/* How many updates this rank has made since the target was cleared. */
static long updates;
static long tile[TILE];
static long tile_offset;

static void run_fetch_and_add(long repeats)
{
    long old;

    for (updates += repeats; repeats > 0; repeats--)
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, space[bench.target], 1, bench.target);
}

static void run_plain_fetch_and_add(long repeats)
{
    long one = 1;
    long old;

    for (; repeats > 0; repeats--) {
        MPI_Fetch_and_op(&one, &old, MPI_LONG, bench.target, 0, MPI_SUM, plain_window);
        MPI_Win_flush(bench.target, plain_window);
    }
}

/* What an ARMCI pays that does not order the update before later operations. */
static void run_locally_flushed_fetch_and_add(long repeats)
{
    long one = 1;
    long old;

    for (; repeats > 0; repeats--) {
        MPI_Fetch_and_op(&one, &old, MPI_LONG, bench.target, 0, MPI_SUM, plain_window);
        MPI_Win_flush_local(bench.target, plain_window);
    }
}

static void run_accumulate(long repeats)
{
    int bytes = sizeof tile;

    for (updates += repeats; repeats > 0; repeats--)
        ARMCI_AccS(ARMCI_ACC_LNG, tile, tile, &bytes, (char *)space[bench.target] + tile_offset,
                   &bytes, &bytes, 0, bench.target);
    ARMCI_Fence(bench.target);
}

/* The first words of the target's parts must add up to the number of updates. */
static void measure_updates(const struct row *row)
{
    long counted = 0;

    if (!bench_wants(row->name))
        return;
    clear_space();
    updates = 0;
    bench_measure(row);
    ARMCI_Barrier();
    armci_msg_lgop(&updates, 1, "+");
    for (long part = 0; part < SPACE; part += MIB)
        counted += *(long *)((char *)space[bench.me] + part);
    bench_require(bench.me != bench.target || counted == updates, row->name);
}

static void run_lock(long repeats)
{
    for (; repeats > 0; repeats--) {
        ARMCI_Lock(0, bench.target);
        ARMCI_Unlock(0, bench.target);
    }
}

/* Increments that are not atomic add up only if the mutex excludes. */
static void measure_contended_lock(const struct row *row)
{
    const long turns = 5;
    long *sum = space[bench.target];

    if (!bench_wants(row->name))
        return;
    clear_space();
    for (long turn = 0, seen; turn < turns; turn++) {
        ARMCI_Lock(0, bench.target);
        ARMCI_Get(sum, &seen, sizeof seen, bench.target);
        seen++;
        ARMCI_Put(&seen, sum, sizeof seen, bench.target);
        ARMCI_Fence(bench.target);
        ARMCI_Unlock(0, bench.target);
    }
    ARMCI_Barrier();
    bench_require(bench.me != bench.target || *sum == turns * bench.nproc, row->name);
    bench_measure(row);
}

static void put_to_all(long repeats, bool fences_each)
{
    for (; bench.me == 0 && repeats > 0; repeats--) {
        updates++;
        for (int rank = 1; rank < bench.nproc; rank++) {
            ARMCI_Put(&updates, space[rank], sizeof updates, rank);
            if (fences_each)
                ARMCI_Fence(rank);
        }
        if (!fences_each)
            ARMCI_AllFence();
    }
}

static void run_all_fence(long repeats)
{
    put_to_all(repeats, false);
}

static void run_each_fence(long repeats)
{
    put_to_all(repeats, true);
}

/* Collective only so that every target stays in MPI. */
static void measure_all_fence(const struct row *row)
{
    if (bench.nproc < 3 || !bench_wants(row->name))
        return;
    updates = 0;
    bench_measure(row);
    armci_msg_lgop(&updates, 1, "+");
    bench_require(bench.me == 0 || *(long *)space[bench.me] == updates, row->name);
}

static void run_barrier(long repeats)
{
    for (; repeats > 0; repeats--)
        ARMCI_Barrier();
}

static void run_mpi_barrier(long repeats)
{
    for (; repeats > 0; repeats--)
        MPI_Barrier(bench.comm);
}

void measure_fetch_and_add(void)
{
    measure_updates(&(struct row){"fetch-and-add", 0, false, run_fetch_and_add, "plain MPI",
                                  plain_window == MPI_WIN_NULL ? NULL : run_plain_fetch_and_add});
}

void measure_lock(void)
{
    ARMCI_Create_mutexes(1);
    bench_measure(&(struct row){"lock and unlock", 0, false, run_lock, NULL, NULL});
    ARMCI_Destroy_mutexes();
}

void run_synchronisation_rows(void)
{
    for (int i = 0; i < TILE; i++)
        tile[i] = 1;
    measure_fetch_and_add();
    if (plain_window != MPI_WIN_NULL)
        bench_measure(&(struct row){"plain MPI fetch-and-add, full flush", 0, false,
                                    run_plain_fetch_and_add, "local flush",
                                    run_locally_flushed_fetch_and_add});
    measure_updates(&(struct row){"fetch-and-add by all", 0, true, run_fetch_and_add, NULL, NULL});
    measure_updates(&(struct row){"acc 4 KiB by all to one tile", sizeof tile, true, run_accumulate,
                                  NULL, NULL});
    tile_offset = bench.me * MIB % SPACE;
    measure_updates(&(struct row){"acc 4 KiB by all to own tiles", sizeof tile, true,
                                  run_accumulate, NULL, NULL});

    measure_lock();
    ARMCI_Create_mutexes(1);
    measure_contended_lock(&(struct row){"lock and unlock by all", 0, true, run_lock, NULL, NULL});
    ARMCI_Destroy_mutexes();
    measure_all_fence(&(struct row){"AllFence after a put to each rank", 0, true, run_all_fence,
                                    "one by one", run_each_fence});
    bench_measure(&(struct row){"barrier", 0, true, run_barrier, "MPI_Barrier", run_mpi_barrier});
}
