/* Threads that never stop looking up addresses must not keep Malloc and Free from finishing. */
#include "job.h"

#include <pthread.h>

enum { THREADS = 16 };

static void **arrays[2];
static atomic_int started;
static atomic_bool is_over;

static void *get_from_both_arrays(void *unused)
{
    long own = 2;

    started++;
    for (long round = 0; !is_over; round++) {
        /* Private memory is never cached, so it takes the lock on the tables every time. */
        void *source = round % 3 < 2 ? arrays[round % 3][me] : &own;

        if (ARMCI_GetValueLong(source, me) != round % 3)
            EXPECT(!"the value is right");
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    job_start_mpi(MPI_THREAD_MULTIPLE);
    ARMCI_Init();
    for (int i = 0; i < 2; i++) {
        arrays[i] = shared_new(4 * KIB);
        *LONGS(arrays[i][me]) = i;
    }
    for (int i = 0; i < THREADS; i++)
        EXPECT_EQ(pthread_create(&threads[i], NULL, get_from_both_arrays, NULL), 0);
    while (started < THREADS)
        sched_yield();
    for (int round = 0; round < 200; round++)
        shared_free(shared_new(round % 50 == 0 ? 8 * MIB : KIB));
    is_over = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return job_finish();
}
