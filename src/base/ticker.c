#include "base/ticker.h"

#include "base/clock.h"
#include "base/fail.h"

#include <signal.h>
#include <string.h>

static void *run(void *argument)
{
    struct arx_ticker *ticker = argument;

    while (atomic_load(&ticker->running)) {
        ticker->tick();
        arx_clock_sleep(ticker->interval);
    }
    return NULL;
}

void arx_ticker_start(struct arx_ticker *ticker, void (*tick)(void), double interval)
{
    sigset_t every;
    sigset_t before;

    ticker->tick = tick;
    ticker->interval = interval;
    atomic_store(&ticker->running, true);
    /* The application's signal handlers expect to run on its own threads. */
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    const int error = pthread_create(&ticker->thread, NULL, run, ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        arx_fail("cannot start a thread: %s", strerror(error));
}

void arx_ticker_stop(struct arx_ticker *ticker)
{
    if (atomic_exchange(&ticker->running, false))
        pthread_join(ticker->thread, NULL);
}
