/* Waiting without starving MPI, or a rank that shares the core. */
#ifndef ARX_POLLING_H
#define ARX_POLLING_H

#include "base/waits.h"

/* Lets MPI serve the operations of other ranks. */
void arx_poll(void);

/* One round of a wait: the first few only spin, later ones poll MPI and yield. */
void arx_poll_politely(unsigned long round);

/* Waits for `condition`; `what` and `peer` are for the watchdog to tell. */
#define ARX_WAIT_UNTIL(condition, what, peer)                              \
    do {                                                                   \
        struct arx_wait polled_wait;                                       \
        arx_wait_begin(&polled_wait, what, peer);                          \
        for (unsigned long polled_round = 0; !(condition); polled_round++) \
            arx_poll_politely(polled_round);                               \
        arx_wait_end(&polled_wait);                                        \
    } while (0)

#endif
