#include "engine/progress.h"

#include "base/clock.h"
#include "base/locks.h"
#include "base/settings.h"
#include "base/ticker.h"
#include "procs/world.h"

#define SHORTEST_SLEEP 20e-6

bool arx_progress_is_needed;
ARX_THREAD_LOCAL unsigned arx_calls_without_mpi;

static struct arx_ticker poller;

/* Every waking costs the computing thread some microseconds, so the idle sleep is long. But one
 * operation brings others, so after any work the sleep starts short and grows again. MPI does not
 * say whether a poll did work; one that takes twice the processor time of an idle one did. */
static double serve(void)
{
    static _Thread_local double pause, idle_cost;
    const double longest = (double)arx_settings[ARX_PROGRESS_USLEEP] * 1e-6;
    const double before = arx_clock_read(CLOCK_THREAD_CPUTIME_ID);

    arx_call = "the progress thread";
    /* Some MPIs take a message in on one poll, and answer it on the next. */
    arx_poll();
    arx_poll();
    const double cost = arx_clock_read(CLOCK_THREAD_CPUTIME_ID) - before;

    /* Follows the median of the polls after a long sleep, which find the caches cold. */
    if (idle_cost == 0)
        idle_cost = cost;
    else if (pause >= longest)
        idle_cost *= cost > idle_cost ? 1.05 : 0.95;
    pause = cost > 2 * idle_cost ? SHORTEST_SLEEP : 4 * pause + SHORTEST_SLEEP;
    return pause < longest ? pause : (pause = longest);
}

void arx_progress_start(bool job_uses_rma)
{
    static bool warned;
    const long long wish = arx_settings[ARX_PROGRESS_THREAD];
    const bool wanted = wish == ARX_ON || (wish == ARX_AUTO && arx_world.node_count > 1);

    if (wanted && arx_threaded) {
        arx_ticker_start(&poller, serve);
    } else if (wish == ARX_ON && arx_world.rank == 0 && !warned) {
        arx_warn("ARMCI_PROGRESS_THREAD is on, but MPI was started without MPI_THREAD_MULTIPLE; "
                 "going on without the thread");
        warned = true;
    }
    arx_progress_is_needed = job_uses_rma;
}

void arx_progress_stop(void)
{
    arx_ticker_stop(&poller);
    arx_progress_is_needed = false;
}

bool arx_progress_has_thread(void)
{
    return poller.running;
}
