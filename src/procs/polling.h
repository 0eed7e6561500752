/* How the library waits. A wait keeps MPI making progress, and lets a rank that hosts a server
 * thread answer requests. It soon yields the processor, in case the rank that it waits for runs on
 * the same processor. */
#pragma once

#include "procs/mpi_calls.h"

/* Collective. */
void arx_polling_start(MPI_Comm comm);
void arx_polling_stop(void);

/* Sets a function that is called in every poll and regularly during every wait, or NULL for
 * none. */
void arx_polling_set_helper(void (*helper)(void));

bool arx_polling_may_call_mpi(void);

/* Lets MPI make progress, if this thread may call it. */
void arx_poll(void);

/* For a loop that polls MPI. Gives the processor away if another thread has lately wanted it. */
void arx_yield_if_shared(void);

/* One round of a wait, where `round` counts from 0. Early rounds only spin, and later ones yield.
 */
void arx_spin_or_yield(unsigned long round);

/* Like arx_spin_or_yield, but later rounds also poll MPI. */
void arx_poll_with_backoff(unsigned long round);

/* One round of a wait whose condition itself polls MPI, so that the round needs neither a pause
 * nor a poll of its own. */
void arx_help_or_yield(unsigned long round);

/* These wait until `condition` is true. ARX_TEST_UNTIL is for a condition that polls MPI. If the
 * wait times out, the watchdog prints `what` and `peer`. */
#define ARX_WAIT_UNTIL(condition, what, peer) \
    ARX_WAIT_BY(arx_poll_with_backoff, condition, what, peer)
#define ARX_TEST_UNTIL(condition, what, peer) ARX_WAIT_BY(arx_help_or_yield, condition, what, peer)

#define ARX_WAIT_BY(step, condition, what, peer)                           \
    do {                                                                   \
        struct arx_wait polled_wait;                                       \
        arx_wait_begin(&polled_wait, what, peer);                          \
        for (unsigned long polled_round = 0; !(condition); polled_round++) \
            step(polled_round);                                            \
        arx_wait_end(&polled_wait);                                        \
    } while (0)
