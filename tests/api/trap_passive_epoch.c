/* Request-based RMA is legal only in a passive epoch. Barriers between an operation and its
 * test must not matter, as they would if they were MPI_Win_fence. */
#include "job.h"

int main(void)
{
    job_start();
    void **bases = shared_new(sizeof(long));
    for (long round = 1; round <= job_rounds(100); round++) {
        armci_hdl_t handle = {{0, 0}};
        long seen = 0;

        *LONGS(bases[me]) = round * nproc + me;
        armci_msg_barrier();
        ARMCI_NbGet(bases[next], &seen, sizeof seen, next, &handle);
        ARMCI_Test(&handle);
        MPI_Barrier(job_world);
        while (ARMCI_Test(&handle) != 0)
            continue;
        EXPECT_EQ(seen, round * nproc + next);
        armci_msg_barrier();
    }
    shared_free(bases);
    return job_finish();
}
