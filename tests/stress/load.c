/* Usage: load KIND COUNT. Heavy use, checked for exact data; prints its time and memory. */
#include "job.h"

static void live_allocations(long count)
{
    void ***all = new_array(count, sizeof *all);

    for (long i = 0; i < count; i++) {
        all[i] = shared_new(8 + i % 5 * 4000);
        ARMCI_PutValueLong(i + me, all[i][next], next);
    }
    ARMCI_Barrier();
    for (long i = 0; i < count; i++) {
        const long pick = i * 7919 % count;

        EXPECT_EQ(ARMCI_GetValueLong(all[pick][previous], previous),
                  pick + (previous + nproc - 1) % nproc);
    }
    for (long i = 0; i < count; i++)
        shared_free(all[i * 7919 % count]);
    free(all);
}

/* More arrays of 8 MiB than MPICH has windows for, once the program has taken most of those. */
static void large_allocations(long count)
{
    void ***all = new_array(count, sizeof *all);
    MPI_Comm comms[1000];

    for (int i = 0; i < COUNT_OF(comms); i++)
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    for (long i = 0; i < count; i++) {
        all[i] = shared_new(me == i % nproc ? 8 * MIB : 0);
        if (me == 0)
            ARMCI_PutValueLong(i, all[i][i % nproc], (int)(i % nproc));
    }
    EXPECT(ARMCIX_Counter("arenas") < 820);
    ARMCI_Barrier();
    for (long i = 0; i < count; i++) {
        if (me == i % nproc)
            EXPECT_EQ(*LONGS(all[i][me]), i);
        shared_free(all[i]);
    }
    for (int i = 0; i < COUNT_OF(comms); i++)
        MPI_Comm_free(&comms[i]);
    free(all);
}

static void live_mutexes(long count)
{
    void **counters = shared_new(count * (long)sizeof(long));

    EXPECT_EQ(ARMCI_Create_mutexes((int)count), 0);
    for (int mutex = 0; mutex < count; mutex++) {
        long *counter = LONGS(counters[0]) + mutex;

        ARMCI_Lock(mutex, nproc - 1);
        ARMCI_PutValueLong(ARMCI_GetValueLong(counter, 0) + 1, counter, 0);
    }
    for (int mutex = (int)count - 1; mutex >= 0; mutex--)
        ARMCI_Unlock(mutex, nproc - 1);
    ARMCI_Barrier();
    for (long i = 0; me == 0 && i < count; i++)
        EXPECT_EQ(LONGS(counters[0])[i], nproc);
    shared_free(counters);
}

static void churn(long pairs)
{
    enum { SLOTS = 64 };
    void **bases = new_array((long)SLOTS * nproc, sizeof *bases);
    long settled = 0;

    random_seed(3);
    for (long pair = 0; pair < pairs + SLOTS; pair++) {
        const long slot = pair < SLOTS ? pair : random_below(SLOTS);
        void **mine = bases + slot * nproc;

        if (mine[me] != NULL) {
            EXPECT_EQ(*LONGS(mine[me]), slot);
            ARMCI_Free(mine[me]);
        }
        EXPECT_EQ(ARMCI_Malloc(mine, 8 + random_below(1L << random_below(19))), 0);
        *LONGS(mine[me]) = slot;
        if (pair == pairs / 10)
            settled = job_memory();
    }
    EXPECT(job_memory() - settled < 16 * MIB);
    free(bases);
}

static void many_handles(long count)
{
    void **bases = shared_new(count * (long)sizeof(long));
    armci_hdl_t *handles = new_array(count, sizeof *handles);
    long *values = new_array(count, sizeof *values);

    for (long i = 0; i < count; i++) {
        values[i] = i;
        ARMCI_NbPut(&values[i], LONGS(bases[next]) + i, sizeof(long), next, &handles[i]);
    }
    /* Every other one is never waited for. */
    for (long i = 0; i < count; i += 2)
        ARMCI_Wait(&handles[i]);
    ARMCI_Barrier();
    for (long i = 0; i < count; i++)
        EXPECT_EQ(LONGS(bases[me])[i], i);
    free(values);
    free(handles);
    shared_free(bases);
}

/* The last rank has `mib`, the others nothing, and rank 0 moves half of it in one strided call. */
static void huge_transfer(long mib)
{
    enum { ROW = 4096 };
    const int owner = nproc - 1;
    const long cells = mib * MIB / 2 / (long)sizeof(long);
    int count[] = {ROW, (int)(mib * MIB / 2 / ROW)};
    int packed[] = {ROW};
    int spread[] = {2 * ROW};
    void **bases = shared_new(me == owner ? mib * MIB : 0);
    long wrong = 0;

    if (me == 0) {
        long *local = new_array(cells, sizeof *local);

        for (long i = 0; i < cells; i++)
            local[i] = i;
        ARMCI_PutS(local, packed, bases[owner], spread, count, 1, owner);
        ARMCI_AccS(ARMCI_ACC_LNG, &(long){1}, local, packed, bases[owner], spread, count, 1, owner);
        ARMCI_GetS(bases[owner], spread, local, packed, count, 1, owner);
        for (long i = 0; i < cells; i++)
            wrong += local[i] != 2 * i;
        /* Beyond 4 GiB, short requests cannot say where a word is. */
        long *last = LONGS(bases[owner]) + 2 * cells - ROW / sizeof(long) - 1;

        EXPECT_EQ(fetch_and_add(0, last, owner), 2 * (cells - 1));
        EXPECT_EQ(ARMCI_GetValueLong(last, owner), 2 * (cells - 1));
        free(local);
    }
    ARMCI_Barrier();
    for (long i = 0, row = ROW / sizeof(long); me == owner && i < 2 * cells; i++)
        wrong += LONGS(bases[me])[i] != (i / row % 2 ? 0 : i + i % row);
    EXPECT_EQ(wrong, 0);
    shared_free(bases);
}

static void expect_cost_of_lopsided(long count)
{
    const long long before = ARMCIX_Counter("table_bytes");
    const long long arenas = ARMCIX_Counter("arenas");
    void **bases = new_array(nproc, sizeof *bases);

    for (long i = 0; i < count; i++)
        ARMCI_Malloc(bases, me == 0 ? 16 * KIB : 0);
    EXPECT(ARMCIX_Counter("table_bytes") - before <=
           count * (200 + 12 * nproc + 8 * ARMCIX_Counter("arenas") + 8) +
               (ARMCIX_Counter("arenas") - arenas) * (256 + 200 * nproc));
    free(bases);
}

static long long network_calls(void)
{
    return ARMCIX_Counter("rma_operations") + ARMCIX_Counter("flushes") +
           ARMCIX_Counter("server_requests");
}

/* What doc/performance.md says a rank pays, against the counters. */
static void costs(long count)
{
    const long long fixed = ARMCIX_Counter("table_bytes");
    void **bases = new_array(nproc, sizeof *bases);
    long long bytes[2];

    for (int uneven = 0; uneven < 2; uneven++) {
        const long long before = ARMCIX_Counter("table_bytes");
        const long long collectives = ARMCIX_Counter("collectives");

        for (long i = 0; i < count; i++)
            ARMCI_Malloc(bases, 64 + uneven * me);
        bytes[uneven] = (ARMCIX_Counter("table_bytes") - before) / count;
        EXPECT_EQ(ARMCIX_Counter("collectives") - collectives, count);
        EXPECT(bytes[uneven] <= 176 + uneven * (24 + 12 * nproc));
    }
    const long long arenas = ARMCIX_Counter("arenas");
    int all_ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &all_ranks);
    EXPECT(fixed <= 1792 + (56 + 80 * arenas) * nproc + 32L * nproc / job_node_count() +
                        (job_has_servers() ? 18L * all_ranks + 256L * job_node_count() : 0));

    ARMCI_Barrier();
    const long long operations = network_calls();
    const int far = (me + nproc / 2) % nproc;
    ARMCI_PutValueLong(1, bases[far], far);
    ARMCI_AllFence();
    if (job_node_of(far) == job_node_of(me))
        EXPECT_EQ(network_calls() - operations, 0);
    else
        EXPECT_EQ(network_calls() - operations, job_has_servers() ? 1 : 2);
    if (me == 0)
        printf("MEASURED %d ranks: %lld bytes of tables at start, %lld an even allocation, %lld an "
               "uneven one\n",
               nproc, fixed, bytes[0], bytes[1]);
    expect_cost_of_lopsided(count);
    free(bases);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } kinds[] = {{"allocations", live_allocations}, {"mutexes", live_mutexes}, {"churn", churn},
                 {"handles", many_handles},         {"huge", huge_transfer},   {"costs", costs},
                 {"large", large_allocations}};

    job_start();
    if (argc != 3)
        EXPECT(!"the arguments are a kind and a count");
    const long memory = job_memory();
    const double began = armci_timer();
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run(strtol(argv[2], NULL, 10));
    if (me == 0)
        printf("MEASURED %s %s: %.2f s, %ld KiB of growth\n", argv[1], argv[2],
               armci_timer() - began, (job_peak_memory() - memory) / KIB);
    return job_finish();
}
