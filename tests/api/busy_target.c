/* Without a progress thread: ARMCI_Test does not wait for a target that is away from MPI, and
 * ARMCIX_Progress is enough to serve it. The target stays away until a file appears. */
#include "job.h"

#include <unistd.h>

int main(void)
{
    char signal_file[] = "busy_target.XXXXXX";
    armci_hdl_t handle = {{0, 0}};
    long seen[2] = {0, 0};

    job_start();
    void **bases = shared_new(4 * sizeof(long));
    const int busy = nproc - 1;
    LONGS(bases[me])[0] = LONGS(bases[me])[2] = me + 1;
    if (me == busy)
        close(mkstemp(signal_file));
    armci_msg_bcast(signal_file, sizeof signal_file, busy);
    ARMCI_Barrier();

    if (me == 0) {
        ARMCI_NbGetS(bases[busy], (int[]){16}, seen, (int[]){8}, (int[]){8, 2}, 1, busy, &handle);
        for (int test = 0; test < 100; test++)
            if (ARMCI_Test(&handle) == 0)
                EXPECT(seen[0] == nproc && seen[1] == nproc);
        EXPECT_EQ(unlink(signal_file), 0);
        while (ARMCI_Test(&handle) != 0)
            continue;
        EXPECT(seen[0] == nproc && seen[1] == nproc);
        ARMCI_PutValueLong(1, LONGS(bases[busy]) + 1, busy);
        ARMCI_Fence(busy);
    }
    if (me == busy) {
        while (access(signal_file, F_OK) == 0)
            usleep(1000);
        while (atomic_load((atomic_long *)bases[me] + 1) == 0)
            ARMCIX_Progress();
    }
    shared_free(bases);
    return job_finish();
}
