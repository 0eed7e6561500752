/* A record of the waits that are in progress. The watchdog of ARMCI_TIMEOUT uses it to say what
 * a stuck rank is waiting for, and the profile to sum up the waiting time. With neither, a wait
 * costs one branch. */
#pragma once

#include "base/compiler.h"

#define ARX_NO_PEER (-1)

/* One wait in progress. The record lives on the waiting thread's stack. */
struct arx_wait {
    const char *call;
    const char *what;
    int peer;
    double since;
    long ticks; /* the watchdog's ticks since this wait began */
    struct arx_wait *next;
};

/* Whether waits are being recorded. The watchdog and the profile set this flag, and arx_waits_stop
 * clears it. */
ARX_EXTERN bool arx_waits_recorded;

/* Starts the watchdog, which ends the process if one wait lasts longer than `timeout` seconds.
 * It does nothing if `timeout` is 0, or if the watchdog is running already. */
void arx_waits_watch(double timeout);
void arx_waits_stop(void);

/* The seconds that all threads together have spent in recorded waits. */
double arx_waits_seconds(void);

void arx_wait_record(struct arx_wait *wait, const char *what, int peer);
void arx_wait_erase(struct arx_wait *wait);

/* If waits are nested, only the outermost is recorded. */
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
