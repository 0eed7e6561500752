/* Non-blocking calls return while their target is away from MPI, even where they must follow an
 * earlier write. And aggregate handles aggregate. */
#include "job.h"
#include "turns.h"

#include <unistd.h>

enum { CELLS = 3 * 8192 };

static void **bases;
static long values[CELLS], seen[CELLS];
static void *here[CELLS], *there[CELLS];
static long turn;

/* Starts operations on cells that a completed write has just set to 1; and gives what a cell must
 * hold afterwards. */
struct scenario {
    void (*start)(long *remote, int proc, armci_hdl_t *handle);
    long (*result)(long cell);
};

static long first_is_replaced(long cell)
{
    return cell == 0 ? values[0] : 1;
}

static long all_are_replaced(long cell)
{
    return values[cell];
}

static long first_is_added_to(long cell)
{
    return cell == 0 ? 1 + values[0] : 1;
}

static long thirds_are_replaced(long cell)
{
    return cell % 3 == 0 ? values[cell] : 1;
}

static void put_one(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbPut(values, remote, sizeof(long), proc, handle);
}

static void put_value(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbPutValueLong(values[0], remote, proc, handle);
}

static void put_all(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbPut(values, remote, sizeof values, proc, handle);
}

static void put_strided(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbPutS(values, (int[]){24}, remote, (int[]){24}, (int[]){8, CELLS / 3}, 1, proc, handle);
}

static void add_to_one(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbAcc(ARMCI_ACC_LNG, (long[]){1}, values, remote, sizeof(long), proc, handle);
}

static void get_then_put(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbGet(remote + 1, seen, sizeof(long), proc, handle);
    put_one(remote, proc, handle);
}

/* Every third cell from `first` on, in scattered order. */
static armci_giov_t every_third(long *remote, long first)
{
    const long count = CELLS / 3;

    for (long i = 0; i < count; i++) {
        const long cell = i * 1237 % count * 3 + first;

        here[first * count + i] = &values[cell];
        there[first * count + i] = remote + cell;
    }
    return (armci_giov_t){.src_ptr_array = &here[first * count],
                          .dst_ptr_array = &there[first * count],
                          .bytes = sizeof(long),
                          .ptr_array_len = (int)count};
}

static void put_vector(long *remote, int proc, armci_hdl_t *handle)
{
    ARMCI_NbPutV((armci_giov_t[]){every_third(remote, 0)}, 1, proc, handle);
    memset((void *)there, 0, sizeof there);
}

static void put_interleaved(long *remote, int proc, armci_hdl_t *handle)
{
    armci_giov_t vectors[] = {every_third(remote, 0), every_third(remote, 1),
                              every_third(remote, 2)};

    ARMCI_NbPutV(vectors, 3, proc, handle);
    memset((void *)there, 0, sizeof there);
}

static const struct scenario scenarios[] = {
    {put_one, first_is_replaced},      {put_value, first_is_replaced},
    {put_all, all_are_replaced},       {put_strided, thirds_are_replaced},
    {add_to_one, first_is_added_to},   {get_then_put, first_is_replaced},
    {put_vector, thirds_are_replaced}, {put_interleaved, all_are_replaced},
};

static void set_to_one(long *remote, int proc, bool by_accumulate)
{
    for (long cell = 0; cell < CELLS; cell++)
        seen[cell] = 1;
    if (by_accumulate)
        ARMCI_Acc(ARMCI_ACC_LNG, (long[]){1}, seen, remote, sizeof seen, proc);
    else
        ARMCI_Put(seen, remote, sizeof seen, proc);
    seen[0] = 0;
}

/* The target stays out of MPI until rank 0 gives it the turn. */
static void send_target_away(int target)
{
    MPI_Barrier(job_world);
    turn += 2;
    if (me == target) {
        give_turn(turn - 1);
        await_turn(turn);
    } else if (me == 0) {
        await_turn(turn - 1);
    }
}

static void test_returns_at_once(struct scenario scenario, int target, bool after_accumulate)
{
    armci_hdl_t handle = {{0, 0}};
    long wrong = 0;

    memset(bases[me], 0, sizeof values);
    ARMCI_Barrier();
    if (me == 0)
        set_to_one(bases[target], target, after_accumulate);
    send_target_away(target);
    if (me == 0) {
        scenario.start(bases[target], target, &handle);
        give_turn(turn);
        if (turn % 4 == 0)
            ARMCI_Wait(&handle);
        while (ARMCI_Test(&handle) != 0)
            continue;
        if (scenario.start == get_then_put)
            EXPECT_EQ(seen[0], 1);
        /* Complete locally, so a get must see it with no fence. */
        EXPECT_EQ(ARMCI_GetValueLong(bases[target], target), scenario.result(0));
    }
    ARMCI_Barrier();
    for (long cell = 0; me == target && cell < CELLS; cell++)
        wrong += LONGS(bases[me])[cell] != scenario.result(cell);
    EXPECT_EQ(wrong, 0);
}

/* That the target answered an earlier Test does not let a later one wait for it. */
static void test_after_an_answered_test(int target)
{
    armci_hdl_t handle = {{0, 0}};

    if (me == 0)
        put_all(bases[target], target, &handle);
    while (ARMCI_Test(&handle) != 0)
        continue;
    send_target_away(target);
    if (me == 0) {
        ARMCI_NbPutValueLong(-1, bases[target], target, &handle);
        for (int test = 0; test < 100; test++)
            ARMCI_Test(&handle);
        give_turn(turn);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(bases[target], target), -1);
    ARMCI_Barrier();
}

/* Nor does Test wait when nothing else is pending at the target. */
static void test_lone_accumulate(int target)
{
    armci_hdl_t handle = {{0, 0}};

    *LONGS(bases[me]) = 0;
    ARMCI_Barrier();
    send_target_away(target);
    if (me == 0) {
        add_to_one(bases[target], target, &handle);
        for (int test = 0; test < 100; test++)
            ARMCI_Test(&handle);
        give_turn(turn);
        while (ARMCI_Test(&handle) != 0)
            continue;
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(bases[target], target), values[0]);
    ARMCI_Barrier();
}

/* Polling may issue a queued put, but never ahead of the write that it follows. */
static void test_polling_keeps_order(int target)
{
    for (long round = 1; round <= 8; round++) {
        if (me == 0) {
            ARMCI_PutValueLong(-round, bases[target], target);
            ARMCI_NbPutValueLong(round, bases[target], target, NULL);
        }
        for (int poll = 0; poll < 30; poll++) {
            ARMCIX_Progress();
            usleep(100);
        }
        ARMCI_Barrier();
        EXPECT_EQ(ARMCI_GetValueLong(bases[target], target), round);
        ARMCI_Barrier();
    }
}

/* Open MPI's rdma and ucx components cannot accumulate until the target has granted a lock. */
static bool accumulates_take_a_lock(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Win window;
    int length;

    if (job_has_servers())
        return false;
    MPI_Win_create(seen, sizeof seen, 1, MPI_INFO_NULL, job_world, &window);
    MPI_Win_get_name(window, name, &length);
    MPI_Win_free(&window);
    return strncmp(name, "rdma", 4) == 0 || strncmp(name, "ucx", 3) == 0;
}

/* A small blocking accumulate returns, and leaves, with no help from its target. Then the
 * target's polls are enough to serve it, or else the test hangs. */
static void test_small_accumulate(int target)
{
    *LONGS(bases[me]) = 0;
    ARMCI_Barrier();
    turn += 3;
    if (me == 0) {
        await_turn(turn - 2);
        accumulate_long(5, bases[target], target);
        give_turn(turn - 1);
        await_turn(turn);
    } else if (me == target) {
        give_turn(turn - 2);
        await_turn(turn - 1);
        while (atomic_load((atomic_long *)bases[me]) == 0) {
            usleep(1000);
            ARMCIX_Progress();
        }
        EXPECT_EQ(*LONGS(bases[me]), 5);
        give_turn(turn);
    }
    ARMCI_Barrier();
}

/* Later gets to the same rank must not keep a handle from being done. The rounds are too few for
 * flow control to step in, and their pauses add up to more than any run's time limit. */
static void test_agrees_despite_later_gets(int target)
{
    enum { ROUNDS = 900 };
    int stride[] = {16};
    int count[] = {8, 2};
    armci_hdl_t handle = {{0, 0}};
    bool done = false;

    if (me == 0)
        ARMCI_NbGetS(bases[target], stride, seen, (int[]){8}, count, 1, target, &handle);
    for (long round = 1; round <= ROUNDS && !done; round++) {
        if (me == 0) {
            ARMCI_NbGetS(bases[target], stride, &seen[2 * round], (int[]){8}, count, 1, target,
                         NULL);
            done = ARMCI_Test(&handle) == 0;
        }
        for (int step = 0; step < 2 && !done; step++)
            usleep(1000U * (unsigned)round);
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_C_BOOL, MPI_LOR, job_world);
    }
    EXPECT(done);
    ARMCI_Barrier();
}

/* A handle that is complete stays so, whatever else is pending at its target: one that aggregates,
 * and a plain one after so many calls that 16 bits could not count them. */
static void test_stays_complete(int target, bool aggregates)
{
    armci_hdl_t handle = {{0, 0}};
    armci_hdl_t filler = {{0, 0}};

    if (me == 0) {
        ARMCI_SET_AGGREGATE_HANDLE(aggregates ? &handle : &filler);
        ARMCI_NbGet(bases[target], seen, sizeof(long), target, &handle);
        for (long call = 0; !aggregates && call < 65536 - 1000; call++)
            ARMCI_NbGet(LONGS(bases[target]) + call % 2048, seen + 4 + call % 2048, sizeof(long),
                        target, &filler);
        ARMCI_Fence(target);
    }
    send_target_away(target);
    if (me == 0) {
        ARMCI_NbGetS(bases[target], (int[]){16}, seen + 2, (int[]){8}, (int[]){8, 2}, 1, target,
                     NULL);
        for (long call = 0; !aggregates && call < 1500; call++)
            ARMCI_NbGet(LONGS(bases[target]) + call, seen + 4 + call, sizeof(long), target,
                        &filler);
        EXPECT_EQ(ARMCI_Test(&handle), 0);
        give_turn(turn);
    }
    ARMCI_Barrier();
}

static long long operations(void)
{
    return ARMCIX_Counter("rma_operations") + ARMCIX_Counter("server_requests");
}

static void test_aggregate_handle(void)
{
    enum { COUNT = 1000 };
    long *remote = bases[next];
    armci_hdl_t handle;

    ARMCI_INIT_HANDLE(&handle);
    ARMCI_SET_AGGREGATE_HANDLE(&handle);
    const long long before = operations();
    for (long i = 0; i < COUNT; i++)
        ARMCI_NbPutValueLong(i, remote + 2 * i, next, &handle);
    ARMCI_Wait(&handle);
    for (long i = 0; i < COUNT; i++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, (long[]){2 + i % 2}, &values[i], remote + 2 * i, 8, next,
                    &handle);
    ARMCI_Wait(&handle);
    for (long i = 0; i < COUNT; i++)
        ARMCI_NbGet(remote + 2 * i, &seen[i], 8, next, &handle);
    while (ARMCI_Test(&handle) != 0)
        continue;
    /* The most cautious MPI takes 256 blocks in an operation, and Test adds probes. */
    EXPECT(operations() - before <= 24);
    for (long i = 0; i < COUNT; i++)
        EXPECT_EQ(seen[i], i + (2 + i % 2) * values[i]);

    for (int how = 0; how < 2; how++) {
        seen[0] = -1;
        ARMCI_NbGet(remote, seen, 8, next, &handle);
        EXPECT_EQ(how == 0 ? ARMCI_WaitAll() : ARMCI_WaitProc(next), 0);
        EXPECT_EQ(seen[0], 2 * values[0]);
    }

    /* More than can be collected at once, and left to the fence. */
    for (long cell = 0; cell < CELLS; cell++)
        ARMCI_NbPut(&values[cell], remote + cell, cell < 80 ? 8 - (int)cell % 5 : 8, next, &handle);
    for (long scale = 0; scale < 40; scale++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, &scale, values, remote + CELLS, 8, next, &handle);
    ARMCI_Barrier();
    for (long cell = 0; cell < CELLS; cell++)
        EXPECT_EQ(LONGS(bases[me])[cell], values[cell]);
    EXPECT_EQ(LONGS(bases[me])[CELLS], 39L * 20 * values[0]);
}

/* Neither handle is waited for: the garbage one must send at once, and polling must send for the
 * aggregate one. */
static void test_nothing_is_held_back(int target)
{
    armci_hdl_t handles[] = {{{-1, -1}}, {{0, 0}}};

    ARMCI_SET_AGGREGATE_HANDLE(&handles[1]);
    for (int aggregates = 0; aggregates < 2; aggregates++) {
        ARMCI_Barrier();
        const long long before = operations();

        if (me != 0)
            continue;
        ARMCI_NbPutValueLong(1, bases[target], target, &handles[aggregates]);
        if (aggregates)
            ARMCIX_Progress();
        EXPECT(operations() > before);
    }
    ARMCI_Barrier();
}

int main(void)
{
    job_start();
    turns_start();
    bases = shared_new(sizeof values + sizeof(long));
    for (long cell = 0; cell < CELLS; cell++)
        values[cell] = cell + 7;
    /* A neighbour, and a rank of the last node. */
    const int step = nproc > 2 ? nproc - 2 : 1;
    for (int target = 1; target < nproc; target += step) {
        for (int i = 0; i < 2 * COUNT_OF(scenarios); i++) {
            snprintf(test_context, sizeof test_context, "scenario %d, target %d", i, target);
            test_returns_at_once(scenarios[i % COUNT_OF(scenarios)], target,
                                 i < COUNT_OF(scenarios));
        }
        if (job_node_of(target) != job_node_of(0) &&
            !job_skips(getenv("STRICT_MPI") != NULL, "a small accumulate",
                       "the strict MPI holds it until a flush") &&
            !job_skips(accumulates_take_a_lock(), "a small accumulate",
                       "this MPI first locks the target"))
            test_small_accumulate(target);
        test_after_an_answered_test(target);
        test_lone_accumulate(target);
        test_polling_keeps_order(target);
        test_agrees_despite_later_gets(target);
        test_stays_complete(target, true);
        test_stays_complete(target, false);
    }
    if (job_node_of(nproc - 1) != job_node_of(0))
        test_nothing_is_held_back(nproc - 1);
    test_aggregate_handle();
    turns_finish();
    shared_free(bases);
    return job_finish();
}
