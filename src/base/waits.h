/* This module keeps a list of the waits that are in progress in this process. The watchdog, a
 * thread that enforces ARMCI_TIMEOUT, uses the list to report what a stuck rank is waiting for. The
 * profile uses the total waiting time. If neither the watchdog nor the profile is on, nothing is
 * recorded, and a wait costs only one branch. */
#pragma once

#include "base/compiler.h"

#define ARX_NO_PEER (-1)

/* This struct describes one wait in progress. It lives on the waiting thread's stack. */
struct arx_wait {
    const char *call; /* the name of the public call that is waiting */
    const char *what; /* a description of what is awaited */
    int peer;         /* the awaited rank, or ARX_NO_PEER */
    double since;     /* the clock reading at which the wait began */
    long ticks;       /* how many times the watchdog has checked this wait */
    struct arx_wait *next;
};

/* This flag is true while waits are being recorded. Starting the watchdog or the profile sets it,
 * and arx_waits_stop clears it. */
ARX_EXTERN bool arx_waits_recorded;

/* Starts the watchdog, which ends the process if one wait lasts longer than `timeout` seconds.
 * It does nothing if `timeout` is 0, or if the watchdog is running already. */
void arx_waits_start_watchdog(double timeout);
void arx_waits_stop(void);

/* Returns the total number of seconds that this process's threads have spent in recorded waits. */
double arx_waits_total_seconds(void);

void arx_wait_record(struct arx_wait *wait, const char *what, int peer);
void arx_wait_erase(struct arx_wait *wait);

/* Marks the beginning of a wait, which arx_wait_end ends. `what` and `peer` say what the thread is
 * waiting for. If waits are nested, only the outermost wait is recorded. */
static inline void arx_wait_begin(struct arx_wait *wait, const char *what, int peer)
{
    wait->what = NULL;
    if (ARX_UNLIKELY(arx_waits_recorded))
        arx_wait_record(wait, what, peer);
}

static inline void arx_wait_end(struct arx_wait *wait)
{
    if (ARX_UNLIKELY(wait->what != NULL))
        arx_wait_erase(wait);
}
