/* Threads transfer, wait, fence and lock while the main one allocates and frees. */
#include "job.h"

#include <pthread.h>

enum { THREADS = 3, CELLS = 64 };

static void **private_cells, **totals;
static int rounds;
static atomic_int finished;

static void put_and_check(long thread, long round, int proc)
{
    long *remote = LONGS(private_cells[proc]) + (me * (long)THREADS + thread) * CELLS;
    long values[CELLS / 2];
    long seen[CELLS / 2];
    int count[] = {8, CELLS / 2};
    armci_hdl_t handle = {{0, 0}};

    for (long i = 0; i < CELLS / 2; i++)
        values[i] = round * CELLS + i;
    ARMCI_NbPutS(values, (int[]){8}, remote, (int[]){16}, count, 1, proc, &handle);
    if (round % 3 == 0)
        ARMCI_Fence(proc);
    ARMCI_Wait(&handle);
    ARMCI_NbGetS(remote, (int[]){16}, seen, (int[]){8}, count, 1, proc, &handle);
    while (round % 2 == 0 && ARMCI_Test(&handle) != 0)
        continue;
    ARMCI_Wait(&handle);
    EXPECT(memcmp(values, seen, sizeof seen) == 0);
}

static void *work(void *argument)
{
    const long thread = *(long *)argument;

    for (long round = 0; round < rounds; round++) {
        put_and_check(thread, round, (int)((round + thread) % nproc));
        accumulate_long(1, totals[0], 0);
        fetch_and_add(1, totals[0], 0);
        if (round % 10 == 0) {
            long *guarded = LONGS(totals[0]) + 1;

            ARMCI_Lock(0, nproc - 1);
            ARMCI_PutValueLong(ARMCI_GetValueLong(guarded, 0) + 1, guarded, 0);
            ARMCI_Unlock(0, nproc - 1);
        }
    }
    finished++;
    return NULL;
}

/* Once a process has had several threads, its fences take another path. MPI_Barrier completes
 * nothing. */
static void test_fence(void)
{
    void **words = shared_new(sizeof(long));

    for (long round = 1; round <= 10; round++) {
        const long long flushes = ARMCIX_Counter("flushes");

        ARMCI_PutValueLong(round, words[next], next);
        ARMCI_Fence(next);
        if (!job_has_servers() && job_node_of(next) != job_node_of(me))
            EXPECT(ARMCIX_Counter("flushes") > flushes);
        MPI_Barrier(job_world);
        EXPECT_EQ(*LONGS(words[me]), round);
        MPI_Barrier(job_world);
    }
    shared_free(words);
}

int main(void)
{
    pthread_t threads[THREADS];
    long numbers[THREADS];
    long lives = 0;

    job_start_at(MPI_THREAD_MULTIPLE);
    rounds = 10 * job_rounds(strcmp(ARMCIX_Window_kind(), "shared") == 0 ? 500 : 10);
    private_cells = shared_new(nproc * (long)sizeof(long[THREADS][CELLS]));
    totals = shared_new(2 * sizeof(long));
    ARMCI_Create_mutexes(1);
    for (int thread = 0; thread < THREADS; thread++) {
        numbers[thread] = thread;
        EXPECT_EQ(pthread_create(&threads[thread], NULL, work, &numbers[thread]), 0);
    }
    /* Some of these need a window of their own. */
    for (int working = 1; working; armci_msg_igop(&working, 1, "max")) {
        shared_free(shared_new(lives++ % 4 == 1 && me == 0 ? 6 * MIB : 1000));
        working = finished < THREADS;
    }
    for (int thread = 0; thread < THREADS; thread++)
        pthread_join(threads[thread], NULL);
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(totals[0], 0), 2L * rounds * THREADS * nproc);
    EXPECT_EQ(ARMCI_GetValueLong(LONGS(totals[0]) + 1, 0), rounds / 10 * THREADS * nproc);
    test_fence();
    shared_free(totals);
    shared_free(private_cells);
    return job_finish();
}
