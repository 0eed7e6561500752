/* Without servers: ARMCI_Test does not wait for a target that is away from MPI, and
 * ARMCIX_Progress is enough to serve it. */
#include "job.h"
#include "turns.h"

static void act_as_origin(long *remote, int target)
{
    armci_hdl_t handle = {{0, 0}};
    long seen[2] = {0, 0};

    await_turn(1);
    ARMCI_NbGetS(remote, (int[]){16}, seen, (int[]){8}, (int[]){8, 2}, 1, target, &handle);
    for (int test = 0; test < 100; test++)
        if (ARMCI_Test(&handle) == 0)
            EXPECT(seen[0] == nproc && seen[1] == nproc);
    give_turn(2);
    while (ARMCI_Test(&handle) != 0)
        continue;
    EXPECT(seen[0] == nproc && seen[1] == nproc);
    ARMCI_PutValueLong(1, remote + 1, target);
    ARMCI_Fence(target);
}

/* It has left the barrier before the get starts, so it answers none of it while away. */
static void act_as_target(atomic_long *done)
{
    give_turn(1);
    await_turn(2);
    while (atomic_load(done) == 0)
        ARMCIX_Progress();
}

/* A compare-and-swap does not wait for an earlier operation on another rank, which is away. */
static void swap_beside_absent_rank(void **bases)
{
    long one = 1;

    ARMCI_Barrier();
    if (me == 2) {
        give_turn(3);
        await_turn(4);
    } else if (me == 0) {
        await_turn(3);
        ARMCI_NbAcc(ARMCI_ACC_LNG, &one, &one, LONGS(bases[2]) + 3, sizeof one, 2, NULL);
        EXPECT_EQ(ARMCIX_Compare_swap_long(LONGS(bases[1]) + 3, 0, 5, 1), 0);
        give_turn(4);
    }
    ARMCI_Barrier();
    EXPECT_EQ(LONGS(bases[me])[3], me == 1 ? 5 : me == 2);
}

int main(void)
{
    job_start();
    void **bases = shared_new(4 * sizeof(long));
    const int target = nproc - 1;
    LONGS(bases[me])[0] = LONGS(bases[me])[2] = me + 1;
    turns_start();
    ARMCI_Barrier();

    if (me == 0)
        act_as_origin(bases[target], target);
    else if (me == target)
        act_as_target((atomic_long *)bases[me] + 1);
    if (nproc > 2)
        swap_beside_absent_rank(bases);
    shared_free(bases);
    turns_finish();
    return job_finish();
}
