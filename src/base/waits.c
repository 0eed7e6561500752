#include "base/waits.h"

#include "base/clock.h"
#include "base/fail.h"
#include "base/ticker.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

bool arx_waits_recorded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arx_wait *active_waits;
static ARX_THREAD_LOCAL bool thread_is_waiting;
static double total_seconds_waited;
static double timeout_seconds;
static struct arx_ticker watchdog;

void arx_wait_record(struct arx_wait *wait, const char *what, int peer)
{
    if (thread_is_waiting)
        return;
    thread_is_waiting = true;
    *wait = (struct arx_wait){.call = arx_current_call_name, .what = what, .peer = peer};
    wait->since = arx_clock_now();
    pthread_mutex_lock(&lock);
    wait->next = active_waits;
    active_waits = wait;
    pthread_mutex_unlock(&lock);
}

void arx_wait_erase(struct arx_wait *wait)
{
    const double seconds = arx_clock_now() - wait->since;
    struct arx_wait **link = &active_waits;

    pthread_mutex_lock(&lock);
    while (*link != wait)
        link = &(*link)->next;
    *link = wait->next;
    total_seconds_waited += seconds;
    pthread_mutex_unlock(&lock);
    thread_is_waiting = false;
}

double arx_waits_total_seconds(void)
{
    pthread_mutex_lock(&lock);
    const double seconds = total_seconds_waited;
    pthread_mutex_unlock(&lock);
    return seconds;
}

/* Reports a wait that has timed out, and ends the process. This function runs on the watchdog's
 * thread, and must not call MPI_Abort, because the stuck thread may be inside MPI. It kills the
 * process with SIGKILL, which makes every launcher end the other ranks too. After a plain exit,
 * MPICH's launcher would leave the ranks on other nodes running. */
static _Noreturn void report_timeout_and_die(const struct arx_wait *wait)
{
    char peer[32] = "";

    if (wait->peer != ARX_NO_PEER)
        snprintf(peer, sizeof peer, " (rank %d)", wait->peer);
    arx_current_call_name = wait->call;
    arx_warn("waited longer than ARMCI_TIMEOUT (%g s) for %s%s", timeout_seconds, wait->what, peer);
    /* Give ranks that got stuck a moment later time to print their own message. */
    arx_clock_sleep(1);
    kill(getpid(), SIGKILL);
    _exit(1);
}

/* Ends the process if any wait has exceeded the timeout, and otherwise returns the seconds until
 * the next check. The watchdog calls this function once per tick.
 *
 * The length of a wait is measured in ticks instead of by the clock, because the clock keeps
 * running while a batch system has the job suspended. The first tick of a wait is not counted,
 * because the wait may have begun just before that tick. */
static double look_for_stuck_threads(void)
{
    const double period = timeout_seconds < 10 ? timeout_seconds / 10 + 0.01 : 1;

    pthread_mutex_lock(&lock);
    for (struct arx_wait *wait = active_waits; wait != NULL; wait = wait->next)
        if ((double)wait->ticks++ * period > timeout_seconds)
            report_timeout_and_die(wait);
    pthread_mutex_unlock(&lock);
    return period;
}

void arx_waits_start_watchdog(double timeout)
{
    if (timeout == 0 || watchdog.running)
        return;
    arx_waits_recorded = true;
    timeout_seconds = timeout;
    arx_ticker_start(&watchdog, look_for_stuck_threads);
}

void arx_waits_stop(void)
{
    arx_ticker_stop(&watchdog);
    arx_waits_recorded = false;
}
