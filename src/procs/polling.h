/* This module provides the loops in which the library waits. While a rank waits, it keeps MPI
 * making progress, and if the rank has a server thread, the rank also answers requests for that
 * server. A wait soon yields the processor, in case the awaited rank runs on the same processor. */
#pragma once

#include "procs/mpi_calls.h"

/* arx_polling_start and arx_polling_stop are both collective over `comm`. */
void arx_polling_start(MPI_Comm comm);
void arx_polling_stop(void);

/* Sets the helper function, which is called in every arx_poll and regularly during every wait.
 * Passing NULL removes the helper. */
void arx_polling_set_helper(void (*helper)(void));

bool arx_polling_may_call_mpi(void);

/* Calls the helper function, if one is set, and lets MPI make progress if MPI's thread level allows
 * this thread to call MPI. */
void arx_poll(void);

/* Call this function in each round of a loop that polls MPI. It yields the processor often if
 * another thread has recently wanted the processor, and rarely otherwise. */
void arx_yield_if_shared(void);

/* Pauses for one round of a wait loop, where `round` counts from 0. Early rounds only spin, and
 * later rounds yield the processor. */
void arx_spin_or_yield(unsigned long round);

/* Works like arx_spin_or_yield, but every round also calls the helper function, and later rounds
 * also poll MPI. */
void arx_poll_with_backoff(unsigned long round);

/* Does one round of a wait loop whose condition already polls MPI. The function therefore neither
 * spins nor polls; it only calls the helper function now and then, and yields in later rounds. */
void arx_run_helper_or_yield(unsigned long round);

/* These macros wait until `condition` is true. Use ARX_TEST_UNTIL if evaluating the condition polls
 * MPI, and ARX_WAIT_UNTIL otherwise. If the wait exceeds ARMCI_TIMEOUT, the watchdog prints the
 * description `what` and the awaited rank `peer`. */
#define ARX_WAIT_UNTIL(condition, what, peer) \
    ARX_WAIT_BY(arx_poll_with_backoff, condition, what, peer)
#define ARX_TEST_UNTIL(condition, what, peer) \
    ARX_WAIT_BY(arx_run_helper_or_yield, condition, what, peer)

#define ARX_WAIT_BY(step, condition, what, peer)                           \
    do {                                                                   \
        struct arx_wait polled_wait;                                       \
        arx_wait_begin(&polled_wait, what, peer);                          \
        for (unsigned long polled_round = 0; !(condition); polled_round++) \
            step(polled_round);                                            \
        arx_wait_end(&polled_wait);                                        \
    } while (0)
