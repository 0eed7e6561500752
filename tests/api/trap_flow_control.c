/* Operations that nobody waits for must not pile up until MPI gives out.
 * Usage: trap_flow_control [OPERATIONS]; the stress tests ask for a million. */
#include "job.h"

/* Far more than a rank may grow by, if each put were kept as a message of its own. */
static void flood_with_large_puts(void)
{
    enum { PUTS = 20000, BYTES = 15000 };
    static char source[BYTES];
    void **bases = shared_new(BYTES);

    source[BYTES - 1] = 7;
    for (int put = 0; put < PUTS; put++)
        ARMCI_NbPut(source, bases[next], BYTES, next, NULL);
    ARMCI_Barrier();
    EXPECT_EQ(((char *)bases[me])[BYTES - 1], 7);
    shared_free(bases);
}

int main(int argc, char **argv)
{
    enum { CELLS = 4096 };
    static long values[CELLS];
    long one = 1;

    job_start();
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : job_rounds(30000);
    void **bases = shared_new(count * (long)sizeof(long));
    long *remote = bases[next];
    long *seen = new_array(count, sizeof *seen);
    memset(seen, 1, sizeof(long) * (size_t)count);
    for (long i = 0; i < CELLS; i++)
        values[i] = i + 1;
    const long memory = job_memory();
    const double began = armci_timer();

    for (long i = 0; i < count; i++)
        ARMCI_NbPut(&values[i % CELLS], remote + i, sizeof(long), next, NULL);
    ARMCI_WaitAll();
    for (long i = 0; i < count; i++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, &one, &values[i % CELLS], remote + i, sizeof(long), next, NULL);
    ARMCI_WaitAll();
    for (long i = 0; i < count; i++)
        ARMCI_NbGet(remote + i, &seen[i], sizeof(long), next, NULL);
    ARMCI_WaitAll();
    const double seconds = armci_timer() - began;

    flood_with_large_puts();
    const long growth = job_peak_memory() - memory;
    for (long i = 0; i < count; i++)
        EXPECT_EQ(seen[i], 2 * values[i % CELLS]);
    if (!job_skips_measuring("growth"))
        EXPECT(growth < 64 * MIB);
    if (me == 0)
        printf("MEASURED 3 x %ld operations: %.2f s, %ld KiB of growth\n", count, seconds,
               growth / KIB);

    /* Vector calls take another way to MPI. */
    const long vectors = count < 25000 ? count : 25000;
    memset(seen, 0, sizeof(long) * (size_t)vectors);
    for (long i = 0; i < vectors; i++)
        ARMCI_NbGetV(&(armci_giov_t){.src_ptr_array = (void *[]){remote + i},
                                     .dst_ptr_array = (void *[]){&seen[i]},
                                     .bytes = 8,
                                     .ptr_array_len = 1},
                     1, next, NULL);
    ARMCI_WaitAll();
    for (long i = 0; i < vectors; i++)
        EXPECT_EQ(seen[i], 2 * values[i % CELLS]);
    free(seen);
    shared_free(bases);
    return job_finish();
}
