#include "base/waits.h"

#include "base/clock.h"
#include "base/fail.h"
#include "base/ticker.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

bool arx_waits_recorded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arx_wait *waits;
static ARX_THREAD_LOCAL bool waiting;
static double waited;
static double limit;
static struct arx_ticker watchdog;

void arx_wait_record(struct arx_wait *wait, const char *what, int peer)
{
    if (waiting)
        return;
    waiting = true;
    *wait = (struct arx_wait){.call = arx_call, .what = what, .peer = peer};
    wait->since = arx_clock_now();
    pthread_mutex_lock(&lock);
    wait->next = waits;
    waits = wait;
    pthread_mutex_unlock(&lock);
}

void arx_wait_erase(struct arx_wait *wait)
{
    const double seconds = arx_clock_now() - wait->since;
    struct arx_wait **link = &waits;

    pthread_mutex_lock(&lock);
    while (*link != wait)
        link = &(*link)->next;
    *link = wait->next;
    waited += seconds;
    pthread_mutex_unlock(&lock);
    waiting = false;
}

double arx_waits_seconds(void)
{
    pthread_mutex_lock(&lock);
    const double seconds = waited;
    pthread_mutex_unlock(&lock);
    return seconds;
}

/* Ends the process from the watchdog's thread. It must not call MPI_Abort, because the stuck
 * thread may be inside MPI. It sends itself SIGKILL, since that makes every launcher end the
 * other ranks; after a plain exit, MPICH's launcher leaves those on other nodes running. */
static _Noreturn void give_up(const struct arx_wait *wait)
{
    char peer[32] = "";

    if (wait->peer != ARX_NO_PEER)
        snprintf(peer, sizeof peer, " (rank %d)", wait->peer);
    arx_call = wait->call;
    arx_warn("waited longer than ARMCI_TIMEOUT (%g s) for %s%s", limit, wait->what, peer);
    /* Give ranks that got stuck a moment later time to print their own message. */
    arx_clock_sleep(1);
    kill(getpid(), SIGKILL);
    _exit(1);
}

/* The watchdog counts its own ticks in place of reading the clock, because the clock keeps
 * running while a batch system has the job suspended. A wait may have begun just before its
 * first tick, so that tick does not count. */
static double look_for_stuck_threads(void)
{
    const double period = limit < 10 ? limit / 10 + 0.01 : 1;

    pthread_mutex_lock(&lock);
    for (struct arx_wait *wait = waits; wait != NULL; wait = wait->next)
        if ((double)wait->ticks++ * period > limit)
            give_up(wait);
    pthread_mutex_unlock(&lock);
    return period;
}

void arx_waits_watch(double timeout)
{
    if (timeout == 0 || watchdog.running)
        return;
    arx_waits_recorded = true;
    limit = timeout;
    arx_ticker_start(&watchdog, look_for_stuck_threads);
}

void arx_waits_stop(void)
{
    arx_ticker_stop(&watchdog);
    arx_waits_recorded = false;
}
