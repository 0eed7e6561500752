/* Usage: allocate MIB [refused]. Allocates that much on each rank and uses all of it, or expects to
 * be refused. Either way the library must go on working. */
#include "job.h"

static void use(void **bases, long bytes)
{
    const long long operations = ARMCIX_Counter("rma_operations");
    const long last = bytes / (long)sizeof(long) - 1;

    memset(bases[me], 1, (size_t)bytes);
    ARMCI_Barrier();
    ARMCI_PutValueLong(me, LONGS(bases[next]) + last, next);
    ARMCI_Barrier();
    EXPECT_EQ(LONGS(bases[me])[last], previous);
    if (job_node_of(next) == job_node_of(me) && !job_has_setting("ARMCI_SHM", "0")) {
        EXPECT_EQ(ARMCIX_Counter("rma_operations"), operations);
        EXPECT_EQ(LONGS(bases[next])[last], me);
    }
    shared_free(bases);
}

int main(int argc, char **argv)
{
    job_start();
    EXPECT(argc > 1);
    const long bytes = strtol(argv[1], NULL, 10) * MIB;

    if (argc > 2) {
        void **bases = new_array(nproc, sizeof *bases);

        EXPECT(ARMCI_Malloc(bases, bytes) != 0);
        free(bases);
    } else {
        use(shared_new(bytes), bytes);
    }
    use(shared_new(KIB), KIB);
    return job_finish();
}
