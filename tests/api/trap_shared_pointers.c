/* One rank of each domain allocates a matrix and writes it. The other ranks contribute no memory,
 * and read the matrix with plain loads. */
#include "job.h"

enum { CELLS = 100 * 100 };

int main(void)
{
    job_start();
    const int writer = armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, -1, 0);
    void **bases = shared_new(me == writer ? sizeof(double[CELLS]) : 0);
    double *matrix = bases[writer];

    for (int round = 0; round < 3; round++) {
        for (int cell = 0; me == writer && cell < CELLS; cell++)
            matrix[cell] = cell + writer + round;
        armci_msg_barrier();
        for (int cell = 0; cell < CELLS; cell++)
            EXPECT_EQ(matrix[cell], cell + writer + round);
        armci_msg_barrier();
    }
    shared_free(bases);
    return job_finish();
}
