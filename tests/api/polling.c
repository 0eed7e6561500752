/* A loop of any call that a program could wait in keeps MPI moving, so a failure is a hang. But a
 * thread that may not call MPI never does. */
#include "job.h"

#include <dlfcn.h>
#include <pthread.h>

enum { LOOPS = 14, DOUBLES_SENT = 256 * 1024 };

static void **bases;
static ARMCI_Group world, alone;
static _Thread_local long tests_by_this_thread;

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    static _Thread_local int (*real)(MPI_Request *, int *, MPI_Status *);

    if (real == NULL)
        *(void **)&real = dlsym(RTLD_NEXT, "MPI_Test");
    tests_by_this_thread++;
    return real(request, done, status);
}

static void make_call(int loop)
{
    long *word = LONGS(bases[me]) + 1;
    armci_hdl_t handle = {{0, 0}};
    long value = 0;

    switch (loop) {
    case 0:
        fetch_and_add(0, word, me);
        break;
    case 1:
        ARMCI_GetValueLong(word, me);
        break;
    case 2:
        ARMCI_GetS(word, (int[]){0}, &value, (int[]){0}, (int[]){8, 2}, 1, me);
        break;
    case 3:
        ARMCI_GetV(&(armci_giov_t){.src_ptr_array = (void *[]){word},
                                   .dst_ptr_array = (void *[]){&value},
                                   .bytes = 8,
                                   .ptr_array_len = 1},
                   1, me);
        break;
    case 4:
        ARMCI_AllFence();
        break;
    case 5:
        ARMCI_Fence(next);
        break;
    case 6:
        ARMCI_GroupFence(&world);
        break;
    case 7:
        ARMCI_WaitAll();
        break;
    case 8:
        ARMCI_WaitProc(next);
        break;
    case 9:
        ARMCI_Wait(&handle);
        break;
    case 10:
        ARMCI_Test(&handle);
        break;
    case 11:
        ARMCI_Lock(0, me);
        ARMCI_Unlock(0, me);
        break;
    case 12:
        ARMCI_Access_begin(word);
        ARMCI_Access_end(word);
        break;
    default:
        armci_msg_group_barrier(&alone);
    }
}

/* The flag comes only after a message that needs its sender's help, and across nodes the put needs
 * its target's. */
static void test_loop(int loop, MPI_Datatype strided, double *message)
{
    const int partner = nproc - 1;
    MPI_Request request;

    ARMCI_Barrier();
    if (me == 0) {
        MPI_Isend(message, 1, strided, partner, 0, job_world, &request);
        while (atomic_load((atomic_long *)bases[me]) != loop + 1)
            make_call(loop);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (me == partner) {
        message[2] = 0;
        MPI_Recv(message, 1, strided, 0, 0, job_world, MPI_STATUS_IGNORE);
        EXPECT_EQ(message[2], 1);
        ARMCI_PutValueLong(loop + 1, bases[0], 0);
        ARMCI_Fence(0);
    }
}

static void *work_without_mpi(void *unused)
{
    for (int call = 0; call < 10000; call++) {
        make_call(1);
        make_call(4);
    }
    EXPECT_EQ(tests_by_this_thread, 0);
    return unused;
}

/* A poll may give the processor away, so a program that computes between its calls gets few. */
static void test_computing_is_left_alone(void)
{
    const long before = tests_by_this_thread;
    const double began = armci_timer();

    for (int call = 0; call < 300; call++) {
        for (const double until = armci_timer() + 500e-6; armci_timer() < until;)
            continue;
        make_call(9);
    }
    /* The bound grows with the time that this took, so a slow machine cannot break it. */
    EXPECT((double)(tests_by_this_thread - before) < 20 + 2 * (armci_timer() - began) / 10e-3);
}

/* These may all return without a turn of MPI's progress engine, and flow control steps in late. */
static void test_remote_calls_poll(void)
{
    long *word = LONGS(bases[nproc - 1]) + 1;
    long zero = 0;
    armci_hdl_t handle = {{0, 0}};

    ARMCI_SET_AGGREGATE_HANDLE(&handle);
    for (int kind = 0; kind < 3; kind++) {
        long polls = 0;

        /* Fewer calls than a bundle takes, or than any limit allows. */
        for (int round = 0; round < 600; round++) {
            const long before = tests_by_this_thread;

            if (kind == 0)
                accumulate_long(0, word, nproc - 1);
            else
                ARMCI_NbPut(&zero, word, sizeof zero, nproc - 1, kind == 1 ? NULL : &handle);
            polls += tests_by_this_thread - before;
        }
        ARMCI_AllFence();
        EXPECT(polls >= 2);
    }
}

int main(void)
{
    double *message = new_array(2L * DOUBLES_SENT, sizeof *message);
    MPI_Datatype strided;
    pthread_t thread;

    job_start_at(job_wants_threads() ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED);
    bases = shared_new(2 * sizeof(long));
    ARMCI_Create_mutexes(1);
    ARMCI_Group_get_world(&world);
    ARMCI_Group_create(1, &me, &alone);
    MPI_Type_create_hvector(DOUBLES_SENT, 1, 16, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    message[2] = 1;
    for (int loop = 0; loop < LOOPS && nproc > 1; loop++)
        test_loop(loop, strided, message);
    MPI_Type_free(&strided);
    ARMCI_Barrier();

    if (!job_skips(strstr(ARMCIX_Mode(), "pure RMA") != NULL, "few polls",
                   "other ranks' RMA needs them"))
        test_computing_is_left_alone();
    else if (me == 0)
        test_remote_calls_poll();
    ARMCI_Barrier();

    int level;
    MPI_Query_thread(&level);
    if (level == MPI_THREAD_FUNNELED) {
        EXPECT_EQ(pthread_create(&thread, NULL, work_without_mpi, NULL), 0);
        pthread_join(thread, NULL);
    }
    EXPECT_EQ(*LONGS(bases[me]), me == 0 && nproc > 1 ? LOOPS : 0);
    free(message);
    shared_free(bases);
    return job_finish();
}
