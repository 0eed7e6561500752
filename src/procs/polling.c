#include "procs/polling.h"

#include "base/clock.h"

#include <pthread.h>
#include <sched.h>

/* A wait spins this many times before it begins to yield the processor. The spinning lasts a few
 * microseconds, which is long enough for another rank of the node to answer if that rank has a core
 * of its own. */
#define SPINS_BEFORE_YIELD 128

/* If sched_yield takes longer than this many seconds, the library assumes that another thread ran
 * on the processor in the meantime. */
#define UNCONTENDED_YIELD_SECONDS 4e-6
#define MOST_POLLS_PER_YIELD 1024

#define ROUNDS_PER_HELPER_CALL 4

/* The state for polling MPI. To poll, the library tests a receive that no message ever matches,
 * which forces MPI to run its progress engine. MPI_Iprobe is not enough, because Open MPI on UCX
 * runs the engine only in every hundredth call of MPI_Iprobe. */
static struct {
    bool running;
    bool any_thread_may_call_mpi; /* if false, only the thread that started MPI may call MPI */
    /* `main_thread` is the thread that started MPI. */
    bool has_main_thread;
    pthread_t main_thread;
    atomic_flag is_being_tested; /* some thread is testing `receive` */
    MPI_Comm comm;
    MPI_Request receive;
    void (*helper)(void); /* see arx_polling_set_helper */
} poller = {.is_being_tested = ATOMIC_FLAG_INIT};

void arx_polling_start(MPI_Comm comm)
{
    int level;
    int is_main = true;

    ARX_MPI(MPI_Query_thread, &level);
    /* Call MPI_Is_thread_main only after MPI_Init. Open MPI 5 crashes in that call if the program
     * has only an MPI session. */
    if (arx_mpi_is_running())
        ARX_MPI(MPI_Is_thread_main, &is_main);
    poller.any_thread_may_call_mpi = level >= MPI_THREAD_SERIALIZED;
    poller.has_main_thread = is_main;
    poller.main_thread = pthread_self();
    poller.comm = arx_mpi_private_comm_dup(comm);
    ARX_MPI(MPI_Irecv, NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, poller.comm, &poller.receive);
    poller.running = true;
}

void arx_polling_stop(void)
{
    poller.running = false;
    ARX_MPI(MPI_Cancel, &poller.receive);
    ARX_MPI(MPI_Wait, &poller.receive, MPI_STATUS_IGNORE);
    ARX_MPI(MPI_Comm_free, &poller.comm);
}

void arx_polling_set_helper(void (*helper)(void))
{
    poller.helper = helper;
}

bool arx_polling_may_call_mpi(void)
{
    return poller.running &&
           (poller.any_thread_may_call_mpi ||
            (poller.has_main_thread && pthread_equal(poller.main_thread, pthread_self())));
}

static void test_receive(void)
{
    int done;

    /* Only one thread at a time may test a request. */
    if (!arx_polling_may_call_mpi() || atomic_flag_test_and_set(&poller.is_being_tested))
        return;
    ARX_MPI(MPI_Test, &poller.receive, &done, MPI_STATUS_IGNORE);
    atomic_flag_clear(&poller.is_being_tested);
}

void arx_poll(void)
{
    if (poller.helper != NULL)
        poller.helper();
    test_receive();
}

void arx_spin_or_yield(unsigned long round)
{
    if (round < SPINS_BEFORE_YIELD)
        arx_cpu_relax();
    else
        sched_yield();
}

/* A yield takes as long as twenty polls of MPI, and delays the answer to any message that arrives
 * meanwhile. So the number of polls between yields doubles, up to a limit, each time that a yield
 * finds no other thread wanting the processor. */
void arx_yield_if_shared(void)
{
    static ARX_THREAD_LOCAL size_t polls, polls_per_yield;

    if (++polls < polls_per_yield)
        return;
    const double began = arx_clock_now();

    sched_yield();
    polls = 0;
    polls_per_yield = arx_clock_now() - began > UNCONTENDED_YIELD_SECONDS
                          ? 1
                          : arx_min(2 * polls_per_yield + 1, MOST_POLLS_PER_YIELD);
}

void arx_poll_with_backoff(unsigned long round)
{
    if (poller.helper != NULL)
        poller.helper();
    if (round < SPINS_BEFORE_YIELD) {
        arx_cpu_relax();
        return;
    }
    test_receive();
    arx_yield_if_shared();
}

/* The helper function is called only in every few rounds. The helper polls MPI too, so calling it
 * in every round would make each round twice as long, and the caller would notice its reply
 * later. */
void arx_run_helper_or_yield(unsigned long round)
{
    if (poller.helper != NULL && round % ROUNDS_PER_HELPER_CALL == ROUNDS_PER_HELPER_CALL - 1)
        poller.helper();
    if (round >= SPINS_BEFORE_YIELD)
        arx_yield_if_shared();
}
