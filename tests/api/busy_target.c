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
    shared_free(bases);
    turns_finish();
    return job_finish();
}
