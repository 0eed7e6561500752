/* Non-blocking operations and the ways of finishing them. */
#include "job.h"

#define CELLS 10000

static void **bases;
static long seen[CELLS];

static long content(int rank, long cell)
{
    return 1000000L * (rank + 1) + cell;
}

static int owner_of(long cell)
{
    return (int)((me + cell) % nproc);
}

static void get_cell(long cell, int proc, armci_hdl_t *handle)
{
    seen[cell] = 0;
    ARMCI_NbGet(LONGS(bases[proc]) + cell, &seen[cell], sizeof(long), proc, handle);
}

static void get_cells(long count, armci_hdl_t *handle)
{
    for (long cell = 0; cell < count; cell++)
        get_cell(cell, owner_of(cell), handle);
}

static void expect_cells(long count)
{
    for (long cell = 0; cell < count; cell++)
        EXPECT_EQ(seen[cell], content(owner_of(cell), cell));
}

static void test_fresh_and_finished_handles(void)
{
    armci_hdl_t handle;

    memset(&handle, 0x7f, sizeof handle);
    ARMCI_INIT_HANDLE(&handle);
    EXPECT(handle.opaque[0] == 0 && ARMCI_Test(&handle) == 0 && ARMCI_Wait(&handle) == 0);
    EXPECT(ARMCI_Wait(NULL) == 0 && ARMCI_Test(NULL) == 0);
    for (int reuse = 0; reuse < 3; reuse++) {
        get_cell(reuse, next, &handle);
        ARMCI_Wait(&handle);
        EXPECT_EQ(seen[reuse], content(next, reuse));
        EXPECT_EQ(ARMCI_Test(&handle), 0);
    }
}

/* Code written for ComEx never initialises a handle. */
static void test_uninitialised_handles(void)
{
    static const int garbage[] = {-1, 0, 1, 2, 3, 1000, -77, INT32_MAX, INT32_MIN};

    for (int i = 0; i < COUNT_OF(garbage) * COUNT_OF(garbage); i++) {
        armci_hdl_t handle = {{garbage[i / COUNT_OF(garbage)], garbage[i % COUNT_OF(garbage)]}};
        armci_hdl_t unused = handle;

        EXPECT_EQ(ARMCI_Wait(&unused), 0);
        get_cell(i, next, &handle);
        ARMCI_Wait(&handle);
        EXPECT_EQ(seen[i], content(next, i));
    }
}

static void test_many_operations_on_one_handle(void)
{
    armci_hdl_t handle = {{0, 0}};
    long value = -5;

    ARMCI_SET_AGGREGATE_HANDLE(&handle);
    get_cells(512, &handle);
    ARMCI_NbPut(&value, LONGS(bases[next]) + CELLS, sizeof value, next, &handle);
    ARMCI_Wait(&handle);
    value = 0;
    expect_cells(512);
    EXPECT_EQ(ARMCI_GetValueLong(LONGS(bases[next]) + CELLS, next), -5);
    ARMCI_UNSET_AGGREGATE_HANDLE(&handle);

    get_cells(512, &handle);
    while (ARMCI_Test(&handle) != 0)
        continue;
    expect_cells(512);
}

/* MPICH's local flush forgets the gets before a put, and pt2pt's hangs on gets to other ranks. */
static void test_completing_one_of_several(void)
{
    for (int round = 0; round < job_rounds(50); round++) {
        armci_hdl_t handle = {{0, 0}};
        long value = round;

        get_cell(0, previous, NULL);
        get_cell(1, next, &handle);
        ARMCI_NbPut(&value, LONGS(bases[next]) + CELLS, sizeof value, next, &handle);
        ARMCI_Wait(&handle);
        EXPECT_EQ(seen[1], content(next, 1));
        ARMCI_AllFence();
    }
}

static void test_many_handles(long count)
{
    armci_hdl_t *handles = new_array(count, sizeof *handles);

    for (long cell = 0; cell < count; cell++)
        get_cell(cell, owner_of(cell), &handles[cell]);
    for (long cell = count - 1; cell >= 0; cell--) {
        ARMCI_Wait(&handles[cell]);
        EXPECT_EQ(seen[cell], content(owner_of(cell), cell));
    }
    /* These are never waited for. */
    for (long cell = 0; cell < count; cell++)
        get_cell(cell, owner_of(cell), &handles[cell]);
    free(handles);
    EXPECT_EQ(ARMCI_WaitAll(), 0);
    expect_cells(count);
}

static void test_implicit_handles(void)
{
    get_cells(40, NULL);
    for (int proc = 0; proc < nproc; proc++) {
        EXPECT_EQ(ARMCI_WaitProc(proc), 0);
        for (long cell = 0; cell < 40; cell++)
            if (owner_of(cell) == proc)
                EXPECT_EQ(seen[cell], content(proc, cell));
    }
    get_cells(40, NULL);
    ARMCI_AllFence();
    expect_cells(40);
}

/* More shapes than the datatype cache holds, all in flight at once. */
static void test_many_shapes_in_flight(void)
{
    enum { SHAPES = 600 };

    for (int shape = 0; shape < SHAPES; shape++)
        ARMCI_NbGetS(bases[next], (int[]){8 * (shape + 2)}, &seen[3L * shape], (int[]){8},
                     (int[]){8, 3}, 1, next, NULL);
    ARMCI_WaitAll();
    for (long cell = 0; cell < 3L * SHAPES; cell++)
        EXPECT_EQ(seen[cell], content(next, cell % 3 * (cell / 3 + 2)));
}

/* Several times the staging pool, with nothing waited for. */
static void test_more_than_can_be_staged(void)
{
    enum { LENGTH = 64 * 1024, BLOCKS = 40 };
    void **sums = shared_new(sizeof(long[LENGTH]));
    long *ones = new_array(LENGTH, sizeof *ones);
    long wrong = 0;

    for (long i = 0; i < LENGTH; i++)
        ones[i] = 1;
    for (long scale = 2; scale < 2 + BLOCKS; scale++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, &scale, ones, sums[next], sizeof(long[LENGTH]), next, NULL);
    ARMCI_Barrier();
    for (long i = 0; i < LENGTH; i++)
        wrong += LONGS(sums[me])[i] != BLOCKS * (BLOCKS + 3) / 2;
    EXPECT_EQ(wrong, 0);
    free(ones);
    shared_free(sums);
}

int main(void)
{
    job_start();
    bases = shared_new((CELLS + 1) * sizeof(long));
    for (long cell = 0; cell < CELLS; cell++)
        LONGS(bases[me])[cell] = content(me, cell);
    ARMCI_Barrier();
    test_fresh_and_finished_handles();
    test_uninitialised_handles();
    test_many_operations_on_one_handle();
    test_completing_one_of_several();
    test_many_handles(job_rounds(CELLS));
    test_implicit_handles();
    test_many_shapes_in_flight();
    test_more_than_can_be_staged();
    shared_free(bases);
    return job_finish();
}
