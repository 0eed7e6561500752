/* A target that makes no call at all is served: by loads and stores on its node, and by a
 * server from other nodes. It stays away until the last operation has landed, so a failure
 * is a hang, whatever the speed of the machine. */
#include "job.h"

#include <unistd.h>

/* The last writes of a run must arrive although their caller then makes no call either. */
static void test_run_of_writes_arrives(void)
{
    enum { WRITES = 50 };
    void **bases = shared_new(sizeof(long));
    atomic_long *mine = bases[me];

    for (int write = 0; me > 0 && write < WRITES; write++)
        accumulate_long(1, bases[0], 0);
    while (atomic_load(mine) < (me == 0 ? WRITES * (nproc - 1) : 1))
        usleep(1000);
    for (int proc = 1; me == 0 && proc < nproc; proc++)
        accumulate_long(1, bases[proc], proc);
    ARMCI_Barrier();
    EXPECT_EQ(*mine, me == 0 ? WRITES * (nproc - 1) : 1);
    shared_free(bases);
}

int main(void)
{
    /* Within one node the thread does not start by itself. */
    if (job_has_setting("ARMCI_SHM", "0"))
        setenv("ARMCI_PROGRESS_THREAD", "1", 1);
    job_start_at(getenv("ARMCI_PROGRESS_RANKS") || getenv("TEST_DEFAULT_MODE")
                     ? MPI_THREAD_SINGLE
                     : MPI_THREAD_MULTIPLE);
    void **bases = shared_new(2 * sizeof(long));
    ARMCI_Create_mutexes(1);
    long *counter = bases[0];

    if (me == 0) {
        while (atomic_load((atomic_long *)counter + 1) < nproc - 1)
            usleep(1000);
        EXPECT_EQ(*counter, 2 * (nproc - 1));
    } else {
        accumulate_long(1, counter, 0);
        ARMCI_Fence(0);
        EXPECT(ARMCI_GetValueLong(counter, 0) >= 1);
        ARMCI_Lock(0, 0);
        EXPECT(fetch_and_add(1, counter, 0) >= 1);
        ARMCI_Unlock(0, 0);
        fetch_and_add(1, counter + 1, 0);
    }
    shared_free(bases);
    test_run_of_writes_arrives();
    return job_finish();
}
