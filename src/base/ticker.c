#include "base/ticker.h"

#include "base/clock.h"
#include "base/fail.h"

#include <signal.h>
#include <string.h>

static void *run(void *argument)
{
    struct arx_ticker *ticker = argument;

    for (bool running = true; running;) {
        const double pause = ticker->tick();
        const struct timespec until = arx_clock_timespec(arx_clock_now() + pause);

        pthread_mutex_lock(&ticker->lock);
        if (ticker->running && pause > 0)
            pthread_cond_timedwait(&ticker->stopping, &ticker->lock, &until);
        running = ticker->running;
        pthread_mutex_unlock(&ticker->lock);
    }
    return NULL;
}

void arx_ticker_start(struct arx_ticker *ticker, double (*tick)(void))
{
    pthread_condattr_t monotonic;
    sigset_t every;
    sigset_t before;

    *ticker = (struct arx_ticker){.tick = tick, .running = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->stopping, &monotonic);
    pthread_condattr_destroy(&monotonic);
    /* The new thread blocks nearly all signals, because the program's handlers expect to run on
     * its own threads. A fault in the thread should still reach the handler that prints a
     * backtrace. */
    sigfillset(&every);
    sigdelset(&every, SIGSEGV);
    sigdelset(&every, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    const int error = pthread_create(&ticker->thread, NULL, run, ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        arx_fail("cannot start a thread: %s", strerror(error));
}

void arx_ticker_stop(struct arx_ticker *ticker)
{
    if (!ticker->running)
        return;
    pthread_mutex_lock(&ticker->lock);
    ticker->running = false;
    pthread_cond_signal(&ticker->stopping);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
    pthread_cond_destroy(&ticker->stopping);
}
