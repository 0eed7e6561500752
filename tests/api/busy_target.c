/* Without a progress thread: ARMCI_Test does not wait for a target that is away from MPI, and
 * ARMCIX_Progress is enough to serve it. The two ranks take turns through a file. */
#include "job.h"

#include <sys/stat.h>
#include <unistd.h>

static char turn_file[] = "busy_target.XXXXXX";

static void await_turn(off_t turn)
{
    struct stat file;

    while (nproc > 1 && stat(turn_file, &file) == 0 && file.st_size < turn)
        usleep(1000);
}

static void give_turn(off_t turn)
{
    EXPECT_EQ(truncate(turn_file, turn), 0);
}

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
    if (me == target)
        EXPECT_EQ(close(mkstemp(turn_file)), 0);
    armci_msg_bcast(turn_file, sizeof turn_file, target);
    ARMCI_Barrier();

    if (me == 0)
        act_as_origin(bases[target], target);
    else if (me == target)
        act_as_target((atomic_long *)bases[me] + 1);
    shared_free(bases);
    if (me == target)
        EXPECT_EQ(unlink(turn_file), 0);
    return job_finish();
}
