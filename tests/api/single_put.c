/* A job may end while its first contact with a rank is still under way. */
#include "job.h"

int main(void)
{
    job_start();
    void **bases = shared_new(sizeof(long));

    ARMCI_PutValueLong(me + 1, bases[next], next);
    ARMCI_Barrier();
    EXPECT_EQ(*LONGS(bases[me]), previous + 1);
    shared_free(bases);
    return job_finish();
}
