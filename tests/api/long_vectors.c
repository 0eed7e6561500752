/* All ranks add long vectors to each other at the same time. Open MPI 4's pt2pt component deadlocks
 * if they are described by long datatypes, so a failure is a hang. */
#include "job.h"

enum { SEGMENTS = 16384, SPACING = 8 };

static void *sources[SEGMENTS], *targets[SEGMENTS];

int main(void)
{
    long added[2] = {0, 0};
    long ones[4] = {1, 1, 1, 1};

    job_start();
    random_seed((uint64_t)me);
    void **bases = shared_new(sizeof(long[SEGMENTS][SPACING]));

    /* Open MPI 4 needs a few seconds for all rounds, but Open MPI 5 over TCP needs many minutes. */
    const double end = armci_timer() + 20;

    for (int round = 0; round < 60 && armci_timer() < end; round++) {
        const int proc = random_below(2) ? 0 : (int)random_below(nproc);
        armci_giov_t vector = {.src_ptr_array = sources,
                               .dst_ptr_array = targets,
                               .bytes = 8 << random_below(3),
                               .ptr_array_len = SEGMENTS >> random_below(3)};

        for (long i = 0; i < vector.ptr_array_len; i++) {
            sources[i] = ones;
            targets[i] = LONGS(bases[proc]) + i * SPACING;
        }
        ARMCI_AccV(ARMCI_ACC_LNG, ones, &vector, 1, proc);
        added[0] += (long)vector.ptr_array_len * vector.bytes / 8;
    }
    ARMCI_Barrier();
    for (long cell = 0; cell < (long)SEGMENTS * SPACING; cell++)
        added[1] += LONGS(bases[me])[cell];
    armci_msg_lgop(added, 2, "+");
    EXPECT_EQ(added[1], added[0]);
    shared_free(bases);
    return job_finish();
}
