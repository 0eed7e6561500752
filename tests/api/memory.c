/* Allocating and freeing. */
#include "job.h"

#include <limits.h>

static void test_uneven_sizes(long step)
{
    void **bases = shared_new(me % 2 == 0 ? (me + 1) * step : 0);

    for (int rank = 0; rank < nproc; rank++) {
        EXPECT_EQ(bases[rank] == NULL, rank % 2);
        EXPECT_EQ((uintptr_t)bases[rank] % 64, 0);
    }
    if (next % 2 == 0)
        ARMCI_Put("z", (char *)bases[next] + (next + 1) * step - 1, 1, next);
    ARMCI_Barrier();
    if (me % 2 == 0)
        EXPECT_EQ(((char *)bases[me])[(me + 1) * step - 1], 'z');
    shared_free(bases);
}

static void test_nothing_at_all(void)
{
    void **bases = new_array(nproc, sizeof *bases);

    bases[next] = bases;
    EXPECT(ARMCI_Malloc(bases, 0) == 0 && bases[next] == NULL);
    shared_free(bases);
}

/* The same seed everywhere makes the ranks agree on what to free. */
static void test_random_lifetimes(void)
{
    enum { SLOTS = 40 };
    void **slots[SLOTS] = {NULL};
    long lengths[SLOTS] = {0};
    const long long held = ARMCIX_Counter("arena_bytes");

    random_seed(5);
    for (int round = job_rounds(1000); round > -SLOTS; round--) {
        const long slot = round > 0 ? random_below(SLOTS) : -round;

        if (slots[slot] != NULL) {
            EXPECT_EQ(ARMCI_GetValueLong(slots[slot][next], next), slot + next);
            EXPECT_EQ(ARMCI_GetValueLong(LONGS(slots[slot][next]) + lengths[slot] - 1, next),
                      slot + next);
            shared_free(slots[slot]);
            slots[slot] = NULL;
        } else if (round > 0) {
            lengths[slot] = 1 + random_below(1L << random_below(19));
            slots[slot] = shared_new(lengths[slot] * (long)sizeof(long));
            LONGS(slots[slot][me])[0] = LONGS(slots[slot][me])[lengths[slot] - 1] = slot + me;
            armci_msg_barrier();
        }
    }
    /* Only a few empty pools stay. */
    EXPECT(ARMCIX_Counter("arena_bytes") <= held + 8 * MIB);
}

static void test_small_allocations_share_a_window(void)
{
    enum { COUNT = 200 };
    void **small[COUNT];
    const long long arenas = ARMCIX_Counter("arenas");

    for (int i = 0; i < COUNT; i++)
        small[i] = shared_new(56);
    EXPECT_EQ(ARMCIX_Counter("arenas"), arenas);
    for (int i = 0; i < COUNT; i++)
        shared_free(small[i]);
}

static void test_large_request_is_given_back(void)
{
    const long long bytes = ARMCIX_Counter("arena_bytes");
    void **large = shared_new(me == 0 ? 80 * MIB : 0);

    EXPECT_EQ((ARMCIX_Counter("arena_bytes") - bytes) / MIB, me == 0 ? 80 : 0);
    shared_free(large);
    EXPECT_EQ(ARMCIX_Counter("arena_bytes"), bytes);
}

static void test_counters(void)
{
    const long long asked = ARMCIX_Counter("allocated_bytes");
    const long long peak = ARMCIX_Counter("peak_allocated_bytes");
    const long bytes = me == 0 ? peak + 3 : 5;
    void **bases = shared_new(bytes);
    const long long held = ARMCIX_Counter("arena_bytes");

    EXPECT_EQ(ARMCIX_Counter("allocated_bytes"), asked + bytes);
    shared_free(bases);
    EXPECT_EQ(ARMCIX_Counter("allocated_bytes"), asked);
    if (me == 0)
        EXPECT_EQ(ARMCIX_Counter("peak_allocated_bytes"), asked + bytes);
    EXPECT(ARMCIX_Counter("peak_arena_bytes") >= held && held >= bytes);
}

static ARMCI_Group copy_of_world(void)
{
    ARMCI_Group world;
    ARMCI_Group copy;

    ARMCI_Group_get_world(&world);
    ARMCIX_Group_dup(&world, &copy);
    return copy;
}

/* Returns the collectives that it took. */
static long long allocate_and_free(ARMCI_Group *group, long bytes)
{
    const long long before = ARMCIX_Counter("collectives");
    void **bases = new_array(nproc, sizeof *bases);

    EXPECT_EQ(ARMCI_Malloc_group(bases, bytes, group), 0);
    ARMCI_PutValueLong(me + bytes, bases[next], next);
    EXPECT_EQ(ARMCI_GetValueLong(bases[next], next), me + bytes);
    ARMCI_Free_group(bases[me], group);
    free(bases);
    return ARMCIX_Counter("collectives") - before;
}

static void test_subgroup_reuses_its_pool(void)
{
    const long long arenas = ARMCIX_Counter("arenas");
    void **large = new_array(nproc, sizeof *large);
    ARMCI_Group group = copy_of_world();

    allocate_and_free(&group, 8 * KIB);
    EXPECT_EQ(allocate_and_free(&group, 8 * KIB), 2);
    EXPECT_EQ(ARMCI_Malloc_group(large, 30 * MIB, &group), 0);
    EXPECT_EQ(allocate_and_free(&group, 8 * KIB), 2);
    ARMCI_Free_group(large[me], &group);
    ARMCI_Group_free(&group);
    ARMCI_Free(NULL);
    EXPECT_EQ(ARMCIX_Counter("arenas"), arenas);
    free(large);
}

/* Rank 0 frees each group only after the others have, and have gone on to use the next one. */
static void test_freed_groups_leave_little(void)
{
    const long long arenas = ARMCIX_Counter("arenas");
    ARMCI_Group last = copy_of_world();

    for (int round = 0; round < 12; round++) {
        ARMCI_Group group = copy_of_world();

        if (me != 0)
            ARMCI_Group_free(&last);
        allocate_and_free(&group, 8 + 8 * round);
        if (me == 0)
            ARMCI_Group_free(&last);
        last = group;
        EXPECT(ARMCIX_Counter("arenas") <= arenas + 8);
    }
    ARMCI_Group_free(&last);
    ARMCI_Free(NULL);
    EXPECT_EQ(ARMCIX_Counter("arenas"), arenas);
}

static void test_impossible_request(long bytes)
{
    void **bases = new_array(nproc, sizeof *bases);

    bases[me] = bases;
    EXPECT(ARMCI_Malloc(bases, me == nproc - 1 || bytes == LONG_MAX ? bytes : 8) != 0);
    EXPECT(bases[me] == NULL);
    free(bases);
    /* It has given back all that it did not need before refusing. */
    EXPECT(ARMCIX_Counter("arena_bytes") < 5 * MIB);
    test_uneven_sizes(8);
}

static void test_device_variants(void)
{
    void **bases = new_array(nproc, sizeof *bases);
    ARMCI_Group world;

    ARMCI_Group_get_world(&world);
    ARMCI_Set_shm_limit(1);
    for (int variant = 0; variant < 2; variant++) {
        EXPECT_EQ(variant ? ARMCI_Malloc_memdev(bases, 8, "dram")
                          : ARMCI_Malloc_group_memdev(bases, 8, &world, NULL),
                  0);
        ARMCI_PutValueLong(me + variant, bases[next], next);
        ARMCI_Barrier();
        EXPECT_EQ(*LONGS(bases[me]), previous + variant);
        EXPECT_EQ(ARMCI_Free_memdev(bases[me]), 0);
    }
    free(bases);
}

/* Used as Global Arrays' gparrays does: both addresses are advanced past a header. */
static void test_memget(int step)
{
    const int owner = (me + step) % nproc;
    const int sender = (me + 2 * nproc - step) % nproc;
    armci_meminfo_t mine;
    armci_meminfo_t other;
    armci_meminfo_t theirs;

    ARMCI_Memget(100 + (size_t)me, &other, 0);
    ARMCI_Memget(64, &mine, 0);
    EXPECT(mine.cpid == me && mine.size == 64 && mine.addr != other.addr);
    mine.addr += 16;
    mine.armci_addr += 16;
    EXPECT(ARMCI_Memat(&mine, 16) == mine.addr);
    MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, sender, 0, &theirs, sizeof theirs, MPI_BYTE, owner,
                 0, job_world, MPI_STATUS_IGNORE);
    void *address = armci_domain_same_id(ARMCI_DOMAIN_SMP, owner) ? ARMCI_Memat(&theirs, 16)
                                                                  : theirs.armci_addr;
    EXPECT(address == theirs.addr);
    EXPECT_EQ(ARMCI_GetValueLong(mine.armci_addr + 8, me), *LONGS(mine.addr + 8));
    ARMCI_PutValueLong(me + 50, address, theirs.cpid);
    ARMCI_Barrier();
    EXPECT_EQ(*LONGS(mine.addr), sender + 50);
    ARMCI_Memdt(&theirs, 16);
    if (owner != me)
        ARMCI_Memctl(&theirs);
    ARMCI_Memctl(&mine);
    ARMCI_Memctl(&other);
    /* Only a heap that is whole again has space for this. */
    ARMCI_Memget(MIB, &mine, 0);
    EXPECT(mine.addr == other.addr);
    ARMCI_Memctl(&mine);
}

int main(void)
{
    job_start();
    test_uneven_sizes(1);
    test_uneven_sizes(3 * MIB);
    test_nothing_at_all();
    test_random_lifetimes();
    test_small_allocations_share_a_window();
    test_large_request_is_given_back();
    test_counters();
    test_subgroup_reuses_its_pool();
    test_freed_groups_leave_little();
    test_impossible_request(1L << 50);
    test_impossible_request(LONG_MAX);
    test_device_variants();
    test_memget(1);
    /* Dealt out round-robin, this is a rank on the same node but in another domain. */
    test_memget(2);
    return job_finish();
}
