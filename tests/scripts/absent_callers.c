/* Absent callers hold every buffer that a server keeps for callers that compute. The server must
 * still finish the last rank's requests when that rank waits, fences, makes a blocking call or
 * tests. A failure is a hang.
 */
#include "job.h"
#include "turns.h"

#include <unistd.h>

static void transfer_and_finish(int how, long *local, long *remote, int bytes, int target)
{
    armci_hdl_t handle = {{0, 0}};
    int count[] = {1024, bytes / 1024};

    if (how % 2 == 0)
        ARMCI_NbAcc(ARMCI_ACC_LNG, (long[]){1}, local, remote, bytes, target, &handle);
    else
        ARMCI_NbGetS(remote, (int[]){1024}, local, (int[]){2048}, count, 1, target, &handle);
    if (how / 2 == 0)
        ARMCI_Wait(&handle);
    else if (how / 2 == 1)
        ARMCI_Fence(target);
    /* This call needs credit, which the request before it holds. */
    else if (how / 2 == 2)
        ARMCI_Acc(ARMCI_ACC_LNG, (long[]){0}, local, remote, 60 * KIB, target);
    while (ARMCI_Test(&handle) != 0)
        continue;
}

int main(void)
{
    const long cells = 512 * KIB;
    long *terms = new_array(cells, sizeof *terms);
    long *seen = new_array(2 * cells, sizeof *seen);

    job_start();
    turns_start();
    const int target = nproc - 1;
    void **bases = shared_new(2 * cells * (long)sizeof(long));
    long *sums = bases[target];

    for (long cell = 0; cell < cells; cell++)
        terms[cell] = cell % 1000;
    if (me < target - 1) {
        fetch_and_add(0, sums, target);
        await_turn(me);
        /* Rank 0 may host a thread, which would send its data and so make room again. The others'
         * data is held by the strict MPI until they test. */
        if (me > 0)
            ARMCI_NbAcc(ARMCI_ACC_LNG, (long[]){1}, terms, sums + cells, (int)cells * 8, target,
                        NULL);
        give_turn(me + 1);
        await_turn(target);
    } else if (me == target - 1) {
        await_turn(me);
        usleep(100000);
        for (int how = 0; how < 8; how += 2) {
            transfer_and_finish(how, terms, sums, 3 * MIB, target);
            transfer_and_finish(how + 1, seen, sums, 3 * MIB, target);
            EXPECT_EQ(seen[5], 5 * (how / 2 + 1));
            EXPECT_EQ(seen[2 * 3000 * 128 + 7], (3000 * 128 + 7) % 1000 * (how / 2 + 1));
        }
        give_turn(target);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(sums + 2 * cells - 1, target), (cells - 1) % 1000 * (target - 2));
    turns_finish();
    free(seen);
    free(terms);
    shared_free(bases);
    return job_finish();
}
