/* Counters prove which path a transfer took, and what it cost. MPI's own entry points are counted
 * too, so that the library's word is not taken for it. */
#include "job.h"

#include <dlfcn.h>

static long long mpi_rma_calls, mpi_flushes, mpi_commits, mpi_collectives;
static _Thread_local long long mpi_sends;

#define COUNT_CALLS(counter, name, parameters, arguments) \
    int name parameters                                   \
    {                                                     \
        int(*real) parameters;                            \
        *(void **)&real = dlsym(RTLD_NEXT, #name);        \
        (counter)++;                                      \
        return real arguments;                            \
    }

/* clang-format off */
COUNT_CALLS(mpi_rma_calls, MPI_Put,
    (const void *a, int b, MPI_Datatype c, int d, MPI_Aint e, int f, MPI_Datatype g, MPI_Win h),
    (a, b, c, d, e, f, g, h))
COUNT_CALLS(mpi_rma_calls, MPI_Get,
    (void *a, int b, MPI_Datatype c, int d, MPI_Aint e, int f, MPI_Datatype g, MPI_Win h),
    (a, b, c, d, e, f, g, h))
COUNT_CALLS(mpi_rma_calls, MPI_Rget,
    (void *a, int b, MPI_Datatype c, int d, MPI_Aint e, int f, MPI_Datatype g, MPI_Win h,
     MPI_Request *i), (a, b, c, d, e, f, g, h, i))
COUNT_CALLS(mpi_rma_calls, MPI_Accumulate,
    (const void *a, int b, MPI_Datatype c, int d, MPI_Aint e, int f, MPI_Datatype g, MPI_Op h,
     MPI_Win i), (a, b, c, d, e, f, g, h, i))
COUNT_CALLS(mpi_rma_calls, MPI_Rget_accumulate,
    (const void *a, int b, MPI_Datatype c, void *d, int e, MPI_Datatype f, int g, MPI_Aint h, int i,
     MPI_Datatype j, MPI_Op k, MPI_Win l, MPI_Request *m), (a, b, c, d, e, f, g, h, i, j, k, l, m))
COUNT_CALLS(mpi_rma_calls, MPI_Fetch_and_op,
    (const void *a, void *b, MPI_Datatype c, int d, MPI_Aint e, MPI_Op f, MPI_Win g),
    (a, b, c, d, e, f, g))
COUNT_CALLS(mpi_flushes, MPI_Win_flush, (int a, MPI_Win b), (a, b))
COUNT_CALLS(mpi_flushes, MPI_Win_flush_all, (MPI_Win a), (a))
COUNT_CALLS(mpi_commits, MPI_Type_commit, (MPI_Datatype *a), (a))
COUNT_CALLS(mpi_sends, MPI_Isend,
    (const void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request *g),
    (a, b, c, d, e, f, g))
COUNT_CALLS(mpi_collectives, MPI_Barrier, (MPI_Comm a), (a))
COUNT_CALLS(mpi_collectives, MPI_Bcast, (void *a, int b, MPI_Datatype c, int d, MPI_Comm e),
    (a, b, c, d, e))
COUNT_CALLS(mpi_collectives, MPI_Allreduce,
    (const void *a, void *b, int c, MPI_Datatype d, MPI_Op e, MPI_Comm f), (a, b, c, d, e, f))
/* clang-format on */

static void **bases, **second_bases;
static double tile[16][16];
static double one = 1;

static void transfer_tile(int how, int proc)
{
    int here[] = {sizeof tile[0]};
    int there[] = {512};
    int count[] = {sizeof tile[0], 16};

    if (how == 0)
        ARMCI_PutS(tile, here, bases[proc], there, count, 1, proc);
    else if (how == 1)
        ARMCI_GetS(bases[proc], there, tile, here, count, 1, proc);
    else
        ARMCI_AccS(ARMCI_ACC_DBL, &one, tile, here, bases[proc], there, count, 1, proc);
}

static void test_one_node_needs_no_mpi(void)
{
    armci_giov_t vector = {.src_ptr_array = (void *[]){tile},
                           .dst_ptr_array = (void *[]){bases[next]},
                           .bytes = 8,
                           .ptr_array_len = 1};

    ARMCI_Create_mutexes(1);
    const long long collectives = ARMCIX_Counter("collectives");
    ARMCI_Lock(0, 0);
    for (int how = 0; how < 3; how++)
        transfer_tile(how, next);
    ARMCI_AccV(ARMCI_ACC_DBL, &one, &vector, 1, next);
    fetch_and_add(1, bases[next], next);
    ARMCI_Unlock(0, 0);
    ARMCI_Barrier();
    EXPECT(mpi_rma_calls == 0 && mpi_flushes == 0 && mpi_commits == 0);
    EXPECT_EQ(ARMCIX_Counter("collectives"), collectives);
}

static void test_one_shape_commits_once(int proc)
{
    const long long commits = mpi_commits;
    const long long calls = mpi_rma_calls;
    const long long hits = ARMCIX_Counter("datatype_hits");

    for (int i = 0; i < 1000; i++)
        transfer_tile(1, proc);
    EXPECT_EQ(mpi_commits - commits, 1);
    EXPECT_EQ(mpi_rma_calls - calls, 1000);
    EXPECT_EQ(ARMCIX_Counter("datatype_hits") - hits, 999);
}

static void test_only_needed_flushes(int proc)
{
    const long long flushes = mpi_flushes;
    const long long local_flushes = ARMCIX_Counter("local_flushes");

    ARMCI_Fence(proc);
    ARMCI_AllFence();
    EXPECT(mpi_flushes == flushes && ARMCIX_Counter("local_flushes") == local_flushes);
    /* Accumulates commute, and a get elsewhere does not overlap them. */
    for (int i = 0; i < 10; i++)
        transfer_tile(2, proc);
    ARMCI_GetValueLong((char *)bases[proc] + 16 * KIB, proc);
    ARMCI_Fence(me);
    EXPECT_EQ(mpi_flushes, flushes);
    ARMCI_Fence(proc);
    ARMCI_AllFence();
    EXPECT_EQ(mpi_flushes, flushes + 1);
    /* Some MPIs answer before they update, so having the old value proves nothing to a load. */
    fetch_and_add(1, bases[proc], proc);
    EXPECT_EQ(mpi_flushes, flushes + 2);
}

static void test_vectors_are_batched(int proc)
{
    enum { SEGMENTS = 1000 };
    void *local[SEGMENTS];
    void *remote[SEGMENTS];
    const long long calls = mpi_rma_calls;

    for (long i = 0; i < SEGMENTS; i++) {
        local[i] = tile;
        remote[i] = LONGS(bases[proc]) + i * 37 % SEGMENTS * 2;
    }
    ARMCI_PutV(
        &(armci_giov_t){
            .src_ptr_array = local, .dst_ptr_array = remote, .bytes = 8, .ptr_array_len = SEGMENTS},
        1, proc);
    /* The most cautious row of the MPI table allows 256 blocks in an operation. */
    EXPECT(mpi_rma_calls - calls >= 1 && mpi_rma_calls - calls <= 4);
}

/* Descriptors of one segment each, which alternate between two allocations and jump about in them.
 */
static void test_many_descriptors_cost_little(int proc)
{
    enum { DESCRIPTORS = 2000 };
    static armci_giov_t vectors[DESCRIPTORS];
    static void *local[DESCRIPTORS], *remote[DESCRIPTORS];
    static long values[DESCRIPTORS];
    const long long before = mpi_flushes + ARMCIX_Counter("server_requests");
    const long long commits = mpi_commits;

    for (long i = 0; i < DESCRIPTORS; i++) {
        values[i] = i + 1;
        local[i] = &values[i];
        remote[i] = LONGS((i % 2 ? bases : second_bases)[proc]) + i * 37 % DESCRIPTORS;
        vectors[i] = (armci_giov_t){.src_ptr_array = &local[i],
                                    .dst_ptr_array = &remote[i],
                                    .bytes = 8,
                                    .ptr_array_len = 1};
    }
    ARMCI_PutV(vectors, DESCRIPTORS, proc);
    ARMCI_Fence(proc);
    EXPECT(mpi_flushes + ARMCIX_Counter("server_requests") - before <= 10);
    EXPECT_EQ(mpi_commits, commits);
    EXPECT_EQ(ARMCI_GetValueLong(remote[DESCRIPTORS - 1], proc), DESCRIPTORS);
}

/* However many ranks a node has, only one of them uses the network in a small collective. */
static void test_collectives_know_the_nodes(void)
{
    const int nodes = job_node_count();
    long data = 0;

    ARMCI_Barrier();
    const long long before = mpi_sends + mpi_collectives;

    ARMCI_Barrier();
    armci_msg_bcast(&data, sizeof data, nproc - 1);
    armci_msg_lgop(&data, 1, "+");
    if (nodes <= 2)
        EXPECT_EQ(mpi_sends + mpi_collectives - before,
                  nodes == 2 && job_node_of(me) == me ? 3 : 0);
}

/* Writes need no flush between them, and a fence needs at most one more message. */
static void test_messages_to_a_server(int proc)
{
    const long long calls = mpi_rma_calls;
    const long long before = ARMCIX_Counter("server_requests");

    ARMCI_Fence(proc);
    EXPECT_EQ(ARMCIX_Counter("server_requests") - before, 0);
    transfer_tile(2, proc);
    ARMCI_Fence(proc);
    ARMCI_AllFence();
    EXPECT_EQ(ARMCIX_Counter("server_requests") - before, 1);
    for (int i = 0; i < 10; i++)
        transfer_tile(i % 2 * 2, proc);
    transfer_tile(1, proc);
    ARMCI_AllFence();
    fetch_and_add(1, bases[proc], proc);
    ARMCI_AllFence();
    EXPECT_EQ(ARMCIX_Counter("server_requests") - before, 13);
    test_many_descriptors_cost_little(proc);
    EXPECT(mpi_rma_calls == calls && mpi_commits == 0);
}

static void test_neighbours_need_no_server(int proc)
{
    const long long before = mpi_rma_calls + ARMCIX_Counter("server_requests");

    ARMCI_Lock(0, proc);
    for (int how = 0; how < 3; how++)
        transfer_tile(how, proc);
    fetch_and_add(1, bases[proc], proc);
    ARMCI_Unlock(0, proc);
    EXPECT_EQ(mpi_rma_calls + ARMCIX_Counter("server_requests"), before);
}

static void test_with_servers(bool shares)
{
    ARMCI_Create_mutexes(1);
    for (int proc = 0; me == 0 && proc < nproc; proc++)
        if (proc == me || (shares && job_node_of(proc) == job_node_of(me)))
            test_neighbours_need_no_server(proc);
        else
            test_messages_to_a_server(proc);
}

int main(void)
{
    job_start();
    bases = shared_new(32 * KIB);
    second_bases = shared_new(32 * KIB);
    const bool shares = !job_has_setting("ARMCI_SHM", "0");
    if (nproc == 1 || (shares && job_node_count() == 1))
        test_one_node_needs_no_mpi();
    if (job_has_servers())
        test_with_servers(shares);
    for (int proc = 1; me == 0 && !job_has_servers() && proc < nproc; proc++)
        if (!shares || job_node_of(proc) != job_node_of(0)) {
            test_one_shape_commits_once(proc);
            test_only_needed_flushes(proc);
            test_vectors_are_batched(proc);
            test_many_descriptors_cost_little(proc);
            break;
        }
    ARMCI_Barrier();
    if (shares)
        test_collectives_know_the_nodes();
    EXPECT_EQ(ARMCIX_Counter("rma_operations"), mpi_rma_calls);
    EXPECT_EQ(ARMCIX_Counter(" Flushes "), mpi_flushes);
    EXPECT_EQ(ARMCIX_Counter("datatype_commits"), mpi_commits);
    EXPECT_EQ(ARMCIX_Counter("nonsense"), -1);
    shared_free(second_bases);
    shared_free(bases);
    return job_finish();
}
