/* A background thread that calls one function again and again, and sleeps in between for as long
 * as that function says. Stopping it interrupts the sleep. The watchdog and the server thread
 * are tickers. */
#pragma once

#include "base/compiler.h"

#include <pthread.h>

struct arx_ticker {
    double (*tick)(void); /* returns the seconds to sleep */
    bool running;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping;
};

void arx_ticker_start(struct arx_ticker *ticker, double (*tick)(void));

/* Does nothing if the ticker is not running. */
void arx_ticker_stop(struct arx_ticker *ticker);
