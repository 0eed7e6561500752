/* An address means the same byte on every rank, and lookups find it among many allocations. */
#include "job.h"

#include <sys/mman.h>

/* The caller tells the previous rank an address in its own slice, and uses the next rank's. */
static void expect_sent_address_to_work(long longs, ARMCI_Group *group)
{
    void **bases = new_array(nproc, sizeof *bases);
    long *theirs;

    EXPECT_EQ(ARMCI_Malloc_group(bases, longs * (long)sizeof(long), group), 0);
    long *mine = LONGS(bases[me]) + longs / 2;

    *mine = 100 + me;
    armci_msg_group_barrier(group);
    MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, previous, 0, &theirs, sizeof theirs, MPI_BYTE, next,
                 0, job_world, MPI_STATUS_IGNORE);
    EXPECT(theirs == LONGS(bases[next]) + longs / 2);
    EXPECT_EQ(ARMCI_GetValueLong(theirs, next), 100 + next);
    if (ARMCI_Same_node(next) && ARMCI_Uses_shm())
        EXPECT_EQ(*theirs, 100 + next);
    accumulate_long(1000, theirs, next);
    ARMCI_Barrier();
    EXPECT_EQ(*mine, 1100 + me);
    EXPECT_EQ(ARMCI_Free_group(bases[me], group), 0);
    free(bases);
}

static void test_sent_addresses(ARMCI_Group *group)
{
    expect_sent_address_to_work(8, group);
    expect_sent_address_to_work(5 * MIB / 8, group);
    expect_sent_address_to_work(9 * MIB / 8, group);
}

/* The other ranks occupy the stretch in which rank 0's kernel would put its next mappings. */
static void test_first_choice_is_taken(ARMCI_Group *world)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    const size_t step = 8 * MIB;
    char *taken[128] = {NULL};
    char *middle = mmap(NULL, 2 * step, PROT_NONE, flags, -1, 0);

    EXPECT(middle != MAP_FAILED && munmap(middle, 2 * step) == 0);
    armci_msg_bcast(&middle, sizeof middle, 0);
    for (int i = 0; me != 0 && i < COUNT_OF(taken); i++) {
        taken[i] =
            mmap(middle + (i - COUNT_OF(taken) + 2) * (long)step, step, PROT_NONE, flags, -1, 0);
        EXPECT(taken[i] != MAP_FAILED);
    }
    expect_sent_address_to_work(9 * MIB / 8, world);
    for (int i = 0; me != 0 && i < COUNT_OF(taken); i++)
        munmap(taken[i], step);
}

/* With this many allocations the library builds an index, which each later Free makes staler. */
static void test_many_uneven_allocations(void)
{
    enum { COUNT = 400 };
    void **bases = new_array((long)COUNT * nproc, sizeof *bases);

    random_seed(3);
    for (int round = 0; round < 4; round++) {
        for (long i = 0; i < COUNT; i++) {
            void **slot = bases + i * nproc;

            if (round > 0 && random_below(5) > 0)
                continue;
            if (round > 0)
                ARMCI_Free(slot[me]);
            EXPECT_EQ(ARMCI_Malloc(slot, 8 + (i + me + round) % 5 * 100), 0);
            *LONGS(slot[me]) = i * nproc + me;
        }
        ARMCI_Barrier();
        for (int get = 0; get < 100; get++) {
            const long slice = random_below(COUNT) * nproc + next;

            EXPECT_EQ(ARMCI_GetValueLong(bases[slice], next), slice);
        }
    }
    for (long i = 0; i < COUNT; i++)
        ARMCI_Free(bases[i * nproc + me]);
    free(bases);
}

int main(void)
{
    ARMCI_Group world;
    ARMCI_Group copy;

    job_start();
    ARMCI_Group_get_world(&world);
    ARMCIX_Group_dup(&world, &copy);
    test_sent_addresses(&world);
    test_sent_addresses(&copy);
    test_first_choice_is_taken(&world);
    test_many_uneven_allocations();
    ARMCI_Group_free(&copy);
    return job_finish();
}
