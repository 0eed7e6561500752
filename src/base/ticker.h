/* A *ticker* is a background thread that calls one function repeatedly. After each call, the thread
 * sleeps for the number of seconds that the function returned. Stopping the ticker interrupts the
 * sleep. The watchdog of ARMCI_TIMEOUT and the server thread are tickers. */
#pragma once

#include "base/compiler.h"

#include <pthread.h>

struct arx_ticker {
    double (*tick)(void); /* returns how many seconds to sleep before its next call */
    bool running;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping; /* signalled to interrupt the thread's sleep */
};

void arx_ticker_start(struct arx_ticker *ticker, double (*tick)(void));

/* Stops the ticker and waits for its thread to exit. Does nothing if the ticker is not running. */
void arx_ticker_stop(struct arx_ticker *ticker);
