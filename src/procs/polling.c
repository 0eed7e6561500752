#include "procs/polling.h"

#include "base/clock.h"

#include <pthread.h>
#include <sched.h>

/* A wait spins this many times before it begins to yield. That is a few microseconds, which is
 * enough for a neighbour that has a core of its own to answer. */
#define SPINS 128

/* A yield that takes longer than this, in seconds, has let somebody else run. */
#define LONGEST_EMPTY_YIELD 4e-6
#define MOST_POLLS_PER_YIELD 1024

#define ROUNDS_PER_HELP 4

/* To poll MPI, we test a receive that no message ever matches, so MPI has to run its progress
 * engine before it can answer. MPI_Iprobe is not enough, because Open MPI on UCX runs the engine
 * only in every hundredth call. */
static struct {
    bool running;
    bool any_thread; /* otherwise only the one that started MPI may call it */
    bool has_main_thread;
    pthread_t main_thread;
    atomic_flag testing;
    MPI_Comm comm;
    MPI_Request receive;
    void (*helper)(void);
} poller = {.testing = ATOMIC_FLAG_INIT};

void arx_polling_start(MPI_Comm comm)
{
    int level;
    int is_main = true;

    ARX_MPI(MPI_Query_thread, &level);
    /* Open MPI 5 crashes in this call if the program has only an MPI session. */
    if (arx_mpi_is_running())
        ARX_MPI(MPI_Is_thread_main, &is_main);
    poller.any_thread = level >= MPI_THREAD_SERIALIZED;
    poller.has_main_thread = is_main;
    poller.main_thread = pthread_self();
    poller.comm = arx_mpi_private_copy(comm);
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
           (poller.any_thread ||
            (poller.has_main_thread && pthread_equal(poller.main_thread, pthread_self())));
}

static void test_receive(void)
{
    int done;

    /* Only one thread at a time may test a request. */
    if (!arx_polling_may_call_mpi() || atomic_flag_test_and_set(&poller.testing))
        return;
    ARX_MPI(MPI_Test, &poller.receive, &done, MPI_STATUS_IGNORE);
    atomic_flag_clear(&poller.testing);
}

void arx_poll(void)
{
    if (poller.helper != NULL)
        poller.helper();
    test_receive();
}

void arx_spin_or_yield(unsigned long round)
{
    if (round < SPINS)
        arx_cpu_relax();
    else
        sched_yield();
}

/* A yield takes as long as twenty polls of MPI, and delays the answer to a message that arrives
 * meanwhile. So yields become rarer for as long as nobody else makes use of them. */
void arx_yield_if_shared(void)
{
    static ARX_THREAD_LOCAL size_t polls, polls_per_yield;

    if (++polls < polls_per_yield)
        return;
    const double began = arx_clock_now();

    sched_yield();
    polls = 0;
    polls_per_yield = arx_clock_now() - began > LONGEST_EMPTY_YIELD
                          ? 1
                          : arx_min(2 * polls_per_yield + 1, MOST_POLLS_PER_YIELD);
}

void arx_poll_with_backoff(unsigned long round)
{
    if (poller.helper != NULL)
        poller.helper();
    if (round < SPINS) {
        arx_cpu_relax();
        return;
    }
    test_receive();
    arx_yield_if_shared();
}

/* The helper polls MPI too, so calling it in every round would double the time that the caller
 * takes to notice its own reply. */
void arx_help_or_yield(unsigned long round)
{
    if (poller.helper != NULL && round % ROUNDS_PER_HELP == ROUNDS_PER_HELP - 1)
        poller.helper();
    if (round >= SPINS)
        arx_yield_if_shared();
}
