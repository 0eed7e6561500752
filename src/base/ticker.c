#include "base/ticker.h"

#include "base/clock.h"
#include "base/fail.h"

#include <signal.h>
#include <string.h>

static void *run_ticker(void *argument)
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
    pthread_condattr_t attributes;
    sigset_t blocked_signals;
    sigset_t previous_mask;

    *ticker = (struct arx_ticker){.tick = tick, .running = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->stopping, &attributes);
    pthread_condattr_destroy(&attributes);
    /* Start the thread with nearly all signals blocked, because the program's signal handlers
     * expect to run on the program's own threads. SIGSEGV and SIGBUS stay unblocked, so that a
     * crash in the new thread still reaches any handler that prints a backtrace. */
    sigfillset(&blocked_signals);
    sigdelset(&blocked_signals, SIGSEGV);
    sigdelset(&blocked_signals, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked_signals, &previous_mask);
    const int error = pthread_create(&ticker->thread, NULL, run_ticker, ticker);
    pthread_sigmask(SIG_SETMASK, &previous_mask, NULL);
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
