/* Groups, and memory that belongs to them. */
#include "job.h"

#include <dlfcn.h>

/* The wrappers below must not call PMPI, or they would bypass the strict MPI's check for leaks. */
#define NEXT(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

/* The communicators that were made by the two calls below, less all that were freed. */
static int live_communicators;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    live_communicators++;
    return NEXT(MPI_Comm_dup)(comm, newcomm);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    live_communicators++;
    return NEXT(MPI_Comm_create_group)(comm, group, tag, newcomm);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    live_communicators--;
    return NEXT(MPI_Comm_free)(comm);
}

static int size_of(ARMCI_Group *group)
{
    int size = -1;

    ARMCI_Group_size(group, &size);
    return size;
}

static int rank_in(ARMCI_Group *group)
{
    int rank = -2;

    EXPECT_EQ(ARMCI_Group_rank(group, &rank), group->comm == MPI_COMM_NULL);
    return rank;
}

/* By value, as Global Arrays passes them. Every member adds to every member. */
static void exercise(ARMCI_Group group)
{
    const int size = size_of(&group);
    const int rank = rank_in(&group);
    const long long arenas = ARMCIX_Counter("arenas");
    void **bases = new_array(size, sizeof *bases);
    long sum = me + 1;
    int mpi_rank;

    MPI_Comm_rank(armci_group_comm(&group), &mpi_rank);
    EXPECT(mpi_rank == rank && armci_group_comm(&group) == group.comm);
    EXPECT_EQ(ARMCI_Absolute_id(&group, rank), me);
    EXPECT_EQ(ARMCI_Malloc_group(bases, sizeof(long), &group), 0);
    *LONGS(bases[rank]) = 0;
    armci_msg_group_barrier(&group);
    for (int member = 0; member < size; member++)
        accumulate_long(me + 1, bases[member], ARMCI_Absolute_id(&group, member));
    ARMCI_GroupFence(&group);
    armci_msg_group_barrier(&group);
    armci_msg_group_lgop(&sum, 1, "+", &group);
    EXPECT_EQ(*LONGS(bases[rank]), sum);
    EXPECT_EQ(ARMCI_Free_group(bases[rank], &group), 0);
    EXPECT(ARMCIX_Counter("arenas") <= arenas + 1); /* an empty pool stays until the group goes */
    free(bases);
}

/* Even and odd ranks pass different lists at the same time, highest rank first. */
static void test_disjoint_groups_and_children(void)
{
    int *ranks = new_array(nproc, sizeof *ranks);
    int count = 0;
    int first = 0;
    ARMCI_Group half;
    ARMCI_Group child;
    ARMCI_Group found;

    for (int rank = nproc - 1; rank >= 0; rank--)
        if (rank % 2 == me % 2)
            ranks[count++] = rank;
    ARMCI_Group_create(count, ranks, &half);
    EXPECT(size_of(&half) == count && ARMCI_Absolute_id(&half, 0) == ranks[0]);
    exercise(half);

    ARMCI_Group_create_child(1, &first, &child, &half);
    EXPECT_EQ(rank_in(&child), me == ranks[0] ? 0 : -1);
    EXPECT_EQ(ARMCI_Absolute_id(&child, 0), ranks[0]);
    ARMCI_Group_free(&child);

    ARMCI_Group_set_default(&half);
    ARMCI_Group_get_default(&found);
    EXPECT(found.comm == half.comm);
    ARMCI_Group_create(1, &first, &child);
    EXPECT_EQ(ARMCI_Absolute_id(&child, 0), ranks[0]);
    ARMCI_Group_free(&child);
    /* The default group changes neither the ranks nor what the plain collectives span. */
    count = 1;
    armci_msg_igop(&count, 1, "+");
    EXPECT(count == nproc && armci_msg_me() == me && armci_msg_nproc() == nproc);
    ARMCI_Group_free(&half);
    ARMCI_Group_get_default(&found);
    EXPECT(found.comm == ARMCI_COMM_WORLD);
    free(ranks);
}

static void test_only_members_take_part(void)
{
    int pair[] = {0, nproc - 1};
    ARMCI_Group group;

    if (me != 0 && me != nproc - 1)
        return;
    ARMCI_Group_create(nproc > 1 ? 2 : 1, pair, &group);
    exercise(group);
    ARMCI_Group_free(&group);
}

static void test_split_and_dup(int color)
{
    ARMCI_Group world;
    ARMCI_Group part;
    ARMCI_Group copy;

    ARMCI_Group_get_world(&world);
    EXPECT_EQ(ARMCIX_Group_split(&world, color, -me, &part), 0);
    if (color == MPI_UNDEFINED) {
        EXPECT_EQ(rank_in(&part), -1);
    } else {
        EXPECT(ARMCI_Absolute_id(&part, 0) >= me);
        EXPECT_EQ(ARMCIX_Group_dup(&part, &copy), 0);
        EXPECT(copy.comm != part.comm && rank_in(&copy) == rank_in(&part));
        exercise(copy);
        ARMCI_Group_free(&copy);
    }
    ARMCI_Group_free(&part);
}

/* Open MPI 4 would give the windows of pairs that keep step the same backing file. */
static void test_disjoint_groups_get_memory_of_their_own(void)
{
    ARMCI_Group world;
    ARMCI_Group pair;
    void *bases[2];

    ARMCI_Group_get_world(&world);
    ARMCIX_Group_split(&world, me / 2, me, &pair);
    for (int round = 0; round < job_rounds(200); round++) {
        EXPECT_EQ(ARMCI_Malloc_group(bases, sizeof(long), &pair), 0);
        *LONGS(bases[me % 2]) = me;
        armci_msg_barrier();
        EXPECT_EQ(*LONGS(bases[me % 2]), me);
        EXPECT_EQ(ARMCI_Free_group(bases[me % 2], &pair), 0);
        armci_msg_barrier();
    }
    ARMCI_Group_free(&pair);
}

/* The order in which Global Arrays destroys a read-only array. Ranks for which `is_late` is true
 * free the group only afterwards. */
static void free_group_before_its_memory(ARMCI_Group group, bool is_late)
{
    void **bases = new_array(nproc, sizeof *bases);

    EXPECT_EQ(ARMCI_Malloc_group(bases, 8, &group), 0);
    if (!is_late)
        ARMCI_Group_free(&group);
    EXPECT_EQ(ARMCI_Free_group(bases[rank_in(&group)], &group), 0);
    armci_msg_group_barrier(&group);
    if (is_late)
        ARMCI_Group_free(&group);
    free(bases);
}

/* All ranks of the world, in one of many orders. */
static ARMCI_Group shuffled_world(int order)
{
    int *ranks = new_array(nproc, sizeof *ranks);
    ARMCI_Group group;

    for (int i = 0; i < nproc; order /= ++i) {
        const int other = i - order % (i + 1);

        ranks[i] = ranks[other];
        ranks[other] = i;
    }
    ARMCI_Group_create(nproc, ranks, &group);
    free(ranks);
    return group;
}

static void test_freed_groups_return_their_communicators(void)
{
    const int before = live_communicators;

    for (int round = 0; round < 24; round++)
        free_group_before_its_memory(shuffled_world(round), false);
    EXPECT(live_communicators <= before + 16);
    for (int round = 0; round < 24; round++)
        free_group_before_its_memory(shuffled_world(round), me == round % nproc);
    EXPECT(live_communicators <= before + 16);
}

/* Rank 0 frees each group one round later than the others, so no two ranks have the same groups. */
static void test_ranks_free_groups_at_different_times(void)
{
    const int before = live_communicators;
    void **bases = new_array(nproc, sizeof *bases);
    ARMCI_Group last = shuffled_world(0);

    if (me != 0)
        ARMCI_Group_free(&last);
    for (int round = 0; round < 30; round++) {
        ARMCI_Group group = shuffled_world(0);

        if (me == 0)
            ARMCI_Group_free(&last);
        EXPECT_EQ(ARMCI_Malloc_group(bases, 64, &group), 0);
        if (me != 0)
            ARMCI_Group_free(&group);
        EXPECT_EQ(ARMCI_Free_group(bases[me], &group), 0);
        last = group;
    }
    if (me == 0)
        ARMCI_Group_free(&last);
    EXPECT(live_communicators <= before + 16);
    free(bases);
}

/* However many groups come and go, a freed group works for as long as it owns something. */
static void test_freed_group_lasts_as_long_as_its_memory(long bytes)
{
    void **bases = new_array(nproc, sizeof *bases);
    ARMCI_Group group = shuffled_world(0);

    EXPECT_EQ(ARMCI_Malloc_group(bases, bytes, &group), 0);
    ARMCI_Group_free(&group);
    for (int round = 0; round < 12; round++)
        free_group_before_its_memory(shuffled_world(round), false);
    exercise(group);
    EXPECT_EQ(ARMCI_Free_group(bases[me], &group), 0);
    armci_msg_group_barrier(&group);
    free(bases);
}

static void test_groups_freed_before_their_memory(void)
{
    ARMCI_Group world;
    MPI_Comm comm;

    ARMCI_Group_get_world(&world);
    ARMCIX_Get_world_comm(&comm);
    EXPECT(comm == world.comm);
    test_freed_groups_return_their_communicators();
    test_ranks_free_groups_at_different_times();
    test_freed_group_lasts_as_long_as_its_memory(8);
    test_freed_group_lasts_as_long_as_its_memory(0);
    /* MPICH has about 2,000 communicators, and a group takes at least two. */
    for (int round = 0; round < job_rounds(1100); round++) {
        ARMCI_Group alone;

        ARMCI_Group_create(1, &me, &alone);
        free_group_before_its_memory(alone, false);
    }
}

static void test_group_freed_before_its_empty_allocation(void)
{
    void **bases = new_array(nproc, sizeof *bases);
    ARMCI_Group world;
    ARMCI_Group copy;

    ARMCI_Group_get_world(&world);
    ARMCIX_Group_dup(&world, &copy);
    EXPECT_EQ(ARMCI_Malloc_group(bases, 0, &copy), 0);
    ARMCI_Group_free(&copy);
    EXPECT_EQ(ARMCI_Free_group(bases[me], &copy), 0);
    /* A program may as well never free a NULL pointer, and MPI's communicators must last. */
    for (int round = 0; round < job_rounds(1100); round++) {
        ARMCI_Group_create(1, &me, &copy);
        EXPECT_EQ(ARMCI_Malloc_group(bases, 0, &copy), 0);
        ARMCI_Group_free(&copy);
    }
    free(bases);
}

/* Each of these groups leaves an empty window behind, which keeps its communicator. */
static void test_windows_outlive_their_groups(void)
{
    void **bases = new_array(nproc, sizeof *bases);
    ARMCI_Group world;

    ARMCI_Group_get_world(&world);
    for (int round = 0; round < 12; round++) {
        ARMCI_Group copy;

        ARMCIX_Group_dup(&world, &copy);
        EXPECT_EQ(ARMCI_Malloc_group(bases, sizeof(long), &copy), 0);
        *LONGS(bases[me]) = 0;
        /* A Free of the world closes the windows that were left. */
        if (round % 3 != 1)
            shared_free(shared_new(8));
        void **bystander = shared_new(round % 3 == 1 ? 8 : 9 * MIB);
        accumulate_long(me + 1, bases[next], next);
        ARMCI_Barrier();
        EXPECT_EQ(*LONGS(bases[me]), previous + 1);
        EXPECT_EQ(*LONGS(bystander[me]), 0);
        shared_free(bystander);
        ARMCI_Free_group(bases[me], &copy);
        ARMCI_Group_free(&copy);
    }
    free(bases);
}

int main(void)
{
    job_start();
    test_disjoint_groups_and_children();
    test_only_members_take_part();
    test_split_and_dup(job_node_of(me));
    test_split_and_dup(me == 1 ? MPI_UNDEFINED : 7);
    for (int round = 0; round < job_rounds(50); round++)
        test_split_and_dup(me / 2);
    test_disjoint_groups_get_memory_of_their_own();
    test_groups_freed_before_their_memory();
    test_group_freed_before_its_empty_allocation();
    test_windows_outlive_their_groups();
    return job_finish();
}
