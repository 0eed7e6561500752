/* The order in which operations land, and what completes them. Most of this can only fail under the
 * strict MPI. Ranks are paced by MPI_Barrier, which completes nothing. */
#include "job.h"

#include <unistd.h>

enum write { PUT, PUT_AND_WAIT, STRIDED, VECTOR, ACC, ACC_AND_WAIT, FETCH_ADD, SWAP, WRITES };

/* Two allocations in different windows. */
static void **data, **flags;
static long serial;

/* Takes a word from `old` to `value`, and completes that locally. */
static void write_by(enum write how, long *remote, long old, long value, int proc)
{
    long one = 1;
    long difference = value - old;
    armci_hdl_t handle = {{0, 0}};

    if (how == PUT)
        ARMCI_Put(&value, remote, sizeof value, proc);
    else if (how == PUT_AND_WAIT)
        ARMCI_NbPut(&value, remote, sizeof value, proc, &handle);
    else if (how == STRIDED)
        ARMCI_PutS(&value, (int[]){0}, remote, (int[]){16}, (int[]){8, 2}, 1, proc);
    else if (how == VECTOR)
        ARMCI_PutV(&(armci_giov_t){.src_ptr_array = (void *[]){&value},
                                   .dst_ptr_array = (void *[]){remote},
                                   .bytes = 8,
                                   .ptr_array_len = 1},
                   1, proc);
    else if (how == ACC)
        accumulate_long(difference, remote, proc);
    else if (how == ACC_AND_WAIT)
        ARMCI_NbAcc(ARMCI_ACC_LNG, &one, &difference, remote, sizeof value, proc, &handle);
    else if (how == FETCH_ADD)
        EXPECT_EQ(fetch_and_add((int)difference, remote, proc), old);
    else
        EXPECT(ARMCI_Rmw(ARMCI_SWAP_LONG, &value, remote, 0, proc) == 0 && value == old);
    ARMCI_Wait(&handle);
}

static long read_by(int how, long *remote, int proc)
{
    long value[2] = {-1, -1};

    if (how == 0)
        return ARMCI_GetValueLong(remote, proc);
    if (how == 1)
        ARMCI_GetS(remote + 1, (int[]){-8}, value, (int[]){8}, (int[]){8, 2}, 1, proc);
    else
        ARMCI_GetV(&(armci_giov_t){.src_ptr_array = (void *[]){remote},
                                   .dst_ptr_array = (void *[]){&value[1]},
                                   .bytes = 8,
                                   .ptr_array_len = 1},
                   1, proc);
    return value[1];
}

static void reset(void)
{
    ARMCI_Barrier();
    *LONGS(data[me]) = *LONGS(flags[me]) = 0;
    ARMCI_Barrier();
    serial += 10;
}

static void test_overlapping_operations(enum write first, enum write second, int proc)
{
    long *word = LONGS(data[proc]) + 4L * (me + 1);
    const long old = ARMCI_GetValueLong(word, proc);

    write_by(first, word, old, old + 1, proc);
    write_by(second, word, old + 1, old + 3, proc);
    EXPECT_EQ(read_by((int)(first + second) % 3, word, proc), old + 3);
}

static bool is_accumulate(enum write how)
{
    return how == ACC || how == ACC_AND_WAIT;
}

/* The owner looks at the data the moment that it sees the flag. */
static void test_data_before_watched_flag(enum write first, enum write second)
{
    const int owner = nproc - 1;

    reset();
    if (me == 0) {
        write_by(first, data[owner], 0, serial, owner);
        write_by(second, flags[owner], 0, serial, owner);
        /* Time for a flag that needs no fence to overtake data that does. */
        if (second >= VECTOR)
            usleep(1000);
        ARMCI_Fence(owner);
    }
    while (me == owner && atomic_load((atomic_long *)flags[me]) != serial)
        ARMCIX_Progress();
    if (me == owner)
        EXPECT_EQ(*LONGS(data[me]), serial);
}

/* RMA keeps that order by flushing, so the data has landed once the flag is on its way. */
static void test_data_before_flag(enum write first, enum write second)
{
    if (is_accumulate(first) && is_accumulate(second) &&
        !job_has_setting("ARMCI_ORDERING", "strict"))
        return;
    test_data_before_watched_flag(first, second);
    if (job_has_servers())
        return;
    reset();
    write_by(first, data[next], 0, serial, next);
    write_by(second, flags[next], 0, serial, next);
    MPI_Barrier(job_world);
    ARMCI_Access_begin(data[me]);
    EXPECT_EQ(*LONGS(data[me]), serial);
    ARMCI_Access_end(data[me]);
}

/* Data goes to a neighbour by RMA where the job spans nodes, but a word of the node's own group is
 * updated by the processor. */
static void test_data_before_flag_of_the_node(void)
{
    void **bases = new_array(nproc, sizeof *bases);
    ARMCI_Group world;
    ARMCI_Group node;

    ARMCI_Group_get_world(&world);
    ARMCIX_Group_split(&world, job_node_of(me), 0, &node);
    const int member = (node.rank + 1) % node.size;
    const int neighbour = ARMCI_Absolute_id(&node, member);
    ARMCI_Malloc_group(bases, sizeof(long), &node);
    reset();
    accumulate_long(serial, data[neighbour], neighbour);
    fetch_and_add(1, bases[member], neighbour);
    MPI_Barrier(job_world);
    EXPECT_EQ(*LONGS(data[me]), serial);
    ARMCI_Free_group(bases[node.rank], &node);
    ARMCI_Group_free(&node);
    free(bases);
}

static void fence_by(int how)
{
    ARMCI_Group world;

    ARMCI_Group_get_world(&world);
    if (how == 0)
        ARMCI_Fence(next);
    else if (how == 1)
        ARMCI_AllFence();
    else if (how == 2)
        ARMCI_GroupFence(&world);
    else
        ARMCI_Barrier();
}

static void test_fence_completes_everything(int how)
{
    long one = 1;

    reset();
    ARMCI_NbPut(&serial, data[next], sizeof serial, next, NULL);
    ARMCI_NbAcc(ARMCI_ACC_LNG, &one, &serial, flags[next], sizeof serial, next, NULL);
    fence_by(how);
    MPI_Barrier(job_world);
    EXPECT_EQ(*LONGS(data[me]), serial);
    EXPECT_EQ(*LONGS(flags[me]), serial);
}

/* A fence that ends a get on the way must not lose its data. */
static void test_get_across_a_fence(int how)
{
    long seen[2] = {0, 0};

    reset();
    LONGS(data[me])[2] = serial;
    ARMCI_Barrier();
    ARMCI_NbGetS(data[next], (int[]){16}, seen, (int[]){8}, (int[]){8, 2}, 1, next, NULL);
    fence_by(how);
    ARMCI_WaitAll();
    EXPECT_EQ(seen[1], serial);
}

/* MPI takes them in, and the library's next look finds them there. */
static void let_acknowledgements_arrive(void)
{
    usleep(1000);
    for (int poll = 0; poll < 10; poll++)
        ARMCIX_Progress();
}

/* With hardware RMA, the get may leave the server's channel only once both are acknowledged. */
static void test_get_after_two_accumulates(enum write how)
{
    reset();
    /* Rank 0 goes on alone, since its get is quickest when the target only waits. */
    for (long round = 1; round <= (me == 0 ? 100 : 20); round++) {
        write_by(how, data[next], 0, 1, next);
        let_acknowledgements_arrive();
        write_by(how, data[next], 0, 1, next);
        EXPECT_EQ(ARMCI_GetValueLong(data[next], next), 2 * round);
    }
}

/* A server acknowledges only some of the writes in a burst, and a fence must not take that for all.
 * The owner looks as soon as it hears of the fence. */
static void test_fence_after_a_burst(enum write how)
{
    enum { LONGEST = 40, REPEATS = 80 };
    const int owner = nproc - 1;
    void **cells = shared_new(sizeof(long[LONGEST]));

    for (long round = 1; round <= LONGEST + REPEATS && nproc > 1; round++) {
        /* Every length; then in turns the one at which a caller has used just over half its
         * credit, and a pair whose first acknowledgement has had time to arrive. */
        const long length = round <= LONGEST ? round : round % 2 == 0 ? 17 : 2;

        for (long i = 0; i < length && me == 0; i++) {
            if (length == 2 && i == 1)
                let_acknowledgements_arrive();
            write_by(how, LONGS(cells[owner]) + i, 0, round, owner);
        }
        if (me == 0) {
            ARMCI_Fence(owner);
            MPI_Send(NULL, 0, MPI_INT, owner, 0, job_world);
        } else if (me == owner) {
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, job_world, MPI_STATUS_IGNORE);
            EXPECT_EQ(LONGS(cells[me])[length - 1], round);
        }
        MPI_Barrier(job_world);
    }
    shared_free(cells);
}

/* In a pause the caller's own server sends the run so far, and the caller must not add to that.
 * Each time the caller holds back later, so the runs grow. */
static void test_run_of_writes_with_pauses(void)
{
    long sum = 0;

    reset();
    for (int length = 10; length <= 160; length *= 2) {
        for (int write = 0; write < length; write++, sum++)
            accumulate_long(1, data[next], next);
        usleep(20000);
    }
    ARMCI_Barrier();
    EXPECT_EQ(*LONGS(data[me]), sum);
}

static void test_writes_to_self_reach_plain_loads(enum write how)
{
    reset();
    write_by(how, data[me], 0, serial, me);
    EXPECT_EQ(*LONGS(data[me]), serial);
}

static void test_flag_put(int how)
{
    atomic_int *flag = flags[me];
    int count[] = {8, 2};
    int stride[] = {0};
    int spacing[] = {16};

    reset();
    if (how == 0)
        EXPECT_EQ(ARMCI_Put_flag(&serial, data[next], sizeof serial, flags[next], 7, next), 0);
    else if (how == 1)
        EXPECT_EQ(
            ARMCI_PutS_flag(&serial, stride, data[next], spacing, count, 1, flags[next], 7, next),
            0);
    else
        EXPECT_EQ(ARMCI_PutS_flag_dir(&serial, stride, data[next], spacing, count, 1, flags[next],
                                      7, next),
                  0);
    /* The sender has returned, so the flag is there with no further help from anybody. */
    MPI_Barrier(job_world);
    EXPECT_EQ(atomic_load(flag), 7);
    EXPECT_EQ(*LONGS(data[me]), serial);
}

static void test_notify(void)
{
    int count = 0;

    for (int signal = 1; signal <= 3; signal++) {
        reset();
        ARMCI_NbPut(&serial, flags[next], sizeof serial, next, NULL);
        EXPECT_EQ(armci_notify(next), signal);
        EXPECT_EQ(armci_notify_wait(previous, &count), signal);
        EXPECT_EQ(count, signal);
        EXPECT_EQ(*LONGS(flags[me]), serial);
    }
    armci_msg_barrier();
    armci_notify(next);
    armci_notify(next);
    armci_msg_barrier();
    EXPECT(armci_notify_wait(previous, &count) == 5 && count == 4);
    EXPECT_EQ(armci_notify_wait(previous, NULL), 5);
}

/* On libfabric a flush can return before small puts have landed. */
static void test_many_small_puts_land(void)
{
    enum { PUTS = 1000 };
    void **cells = shared_new(sizeof(long[PUTS]));

    for (long round = 1; round <= job_rounds(50); round++) {
        long missing = 0;

        for (long i = 0; i < PUTS; i++)
            ARMCI_NbPutValueLong(round + i, LONGS(cells[next]) + i, next, NULL);
        ARMCI_AllFence();
        MPI_Barrier(job_world);
        for (long i = PUTS - 1; i >= 0; i--)
            missing += LONGS(cells[me])[i] != round + i;
        EXPECT_EQ(missing, 0);
        armci_msg_barrier();
    }
    shared_free(cells);
}

/* Several targets at once, which may be flushed together. */
static void test_fence_of_every_rank(void)
{
    void **cells = shared_new(nproc * (long)sizeof(long));

    for (int proc = 0; proc < nproc; proc++) {
        ARMCI_PutValueLong(1, LONGS(cells[proc]) + me, proc);
        ARMCI_NbPutValueLong(serial, LONGS(cells[proc]) + me, proc, NULL);
    }
    ARMCI_AllFence();
    MPI_Barrier(job_world);
    for (int sender = 0; sender < nproc; sender++)
        EXPECT_EQ(LONGS(cells[me])[sender], serial);
    shared_free(cells);
}

/* A write that is still pending at Free must not land in the slice's next life. */
static void test_free_completes_writes(void)
{
    void **doomed = shared_new(64);
    void *address = doomed[me];

    ARMCI_NbPut(&serial, doomed[next], sizeof serial, next, NULL);
    shared_free(doomed);
    void **reborn = shared_new(64);
    EXPECT(reborn[me] == address);
    EXPECT_EQ(*LONGS(reborn[me]), 0);
    shared_free(reborn);
}

int main(void)
{
    job_start();
    data = shared_new(32L * (nproc + 2));
    flags = shared_new(5 * MIB);
    test_run_of_writes_with_pauses();
    for (enum write first = 0; first < WRITES; first++) {
        for (enum write second = 0; second < WRITES; second++) {
            for (int step = 0; step < nproc && step < 4; step++)
                test_overlapping_operations(first, second, (me + step) % nproc);
            test_data_before_flag(first, second);
        }
        test_writes_to_self_reach_plain_loads(first);
    }
    for (int how = 0; how < 4; how++) {
        test_fence_completes_everything(how);
        test_get_across_a_fence(how);
    }
    /* Blocking calls skip the queues that the others pass. */
    test_get_after_two_accumulates(ACC);
    test_get_after_two_accumulates(ACC_AND_WAIT);
    test_fence_after_a_burst(PUT);
    test_fence_after_a_burst(PUT_AND_WAIT);
    for (int how = 0; how < 3; how++)
        test_flag_put(how);
    test_data_before_flag_of_the_node();
    test_many_small_puts_land();
    test_fence_of_every_rank();
    test_notify();
    test_free_completes_writes();
    /* Finalize has to complete this one, and free what is left. */
    ARMCI_NbPut(&serial, data[next], sizeof serial, next, NULL);
    free(flags);
    free(data);
    return job_finish();
}
