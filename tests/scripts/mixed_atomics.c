/* Rank 0 adds to its own words with strided accumulates, while the others add to the same words
 * with contiguous ones. An MPI that gives one kind to the network card loses updates. */
#include "job.h"

enum { ROW = 64, ROWS = 2 };

int main(void)
{
    static double ones[2 * ROW * ROWS];
    int count[] = {sizeof(double[ROW]), ROWS};
    int stride[] = {sizeof(double[2 * ROW])};
    long done = 0;

    job_start();
    void **bases = shared_new(sizeof ones);

    for (int i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    for (const double end = MPI_Wtime() + 2; MPI_Wtime() < end; done++)
        if (me == 0)
            ARMCI_AccS(ARMCI_ACC_DBL, ones, ones, stride, bases[0], stride, count, 1, 0);
        else
            ARMCI_Acc(ARMCI_ACC_DBL, ones, ones, bases[0], count[0], 0);
    ARMCI_Barrier();
    armci_msg_lgop(&done, 1, "+");
    for (int i = 0; me == 0 && i < ROW; i++)
        EXPECT_EQ(DOUBLES(bases[0])[i], done);
    shared_free(bases);
    return job_finish();
}
