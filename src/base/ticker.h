/* A background thread that calls one function at intervals, and sleeps in between. */
#ifndef ARX_TICKER_H
#define ARX_TICKER_H

#include "base/compiler.h"

#include <pthread.h>
#include <stdatomic.h>

struct arx_ticker {
    void (*tick)(void);
    double interval;
    pthread_t thread;
    atomic_bool running;
};

void arx_ticker_start(struct arx_ticker *ticker, void (*tick)(void), double interval);

/* Waits for up to one interval. Does nothing if the ticker is not running. */
void arx_ticker_stop(struct arx_ticker *ticker);

#endif
