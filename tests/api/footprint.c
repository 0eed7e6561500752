/* What transfers cost in memory, at the caller and at the target. */
#include "job.h"

/* More shapes than the datatype cache holds, again and again. */
static void test_strided_gets_leak_nothing(void)
{
    enum { SHAPES = 1000 };
    void **bases = shared_new(2 * sizeof(long));
    long *seen = new_array(SHAPES + 3, sizeof *seen);
    long before = 0;

    LONGS(bases[me])[1] = me + 1;
    ARMCI_Barrier();
    for (int lap = 0; me == 0 && lap < 3; lap++) {
        before = job_memory();
        for (int shape = 2; shape < SHAPES + 2; shape++) {
            ARMCI_NbGetS(bases[next], (int[]){8}, seen, (int[]){8 * shape}, (int[]){8, 2}, 1, next,
                         NULL);
            ARMCI_WaitAll();
            EXPECT_EQ(seen[shape], next + 1);
        }
    }
    if (me == 0 && !job_skips_measuring("leaks of strided gets"))
        EXPECT(job_memory() - before < 300L * SHAPES);
    free(seen);
    shared_free(bases);
}

static void test_large_accumulate_needs_no_copy(void)
{
    const long bytes = 96 * MIB;
    const int target = nproc - 1;
    void **bases = shared_new(me == target ? bytes : 0);
    long *terms = new_array(me == 0 ? bytes / 8 : 0, sizeof *terms);

    /* MPI may reach the array through a second mapping, whose pages Linux counts again. */
    if (me == 0)
        ARMCI_GetS(bases[target], (int[]){4096}, terms, (int[]){8}, (int[]){8, (int)(bytes / 4096)},
                   1, target);
    ARMCI_Barrier();
    const long before = job_peak_memory();
    ARMCI_Barrier();
    if (me == 0) {
        terms[bytes / 8 - 1] = 3;
        ARMCI_Acc(ARMCI_ACC_LNG, (long[]){1}, terms, bases[target], (int)bytes, target);
    }
    ARMCI_Barrier();
    if (me == target)
        EXPECT_EQ(LONGS(bases[me])[bytes / 8 - 1], 3);
    if (me == target && !job_skips_measuring("copies of a large accumulate"))
        EXPECT(job_peak_memory() - before < bytes / 2);
    free(terms);
    shared_free(bases);
}

int main(void)
{
    job_start();
    test_strided_gets_leak_nothing();
    test_large_accumulate_needs_no_copy();
    return job_finish();
}
