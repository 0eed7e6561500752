#include "engine/progress.h"

#include "base/locks.h"
#include "base/settings.h"
#include "base/ticker.h"
#include "procs/world.h"

/* An operation may take MPI several steps, each of which would otherwise wait out a sleep. */
#define POLLS_PER_WAKING 2

bool arx_progress_is_needed;
ARX_THREAD_LOCAL unsigned arx_calls_without_mpi;

static struct arx_ticker poller;

static void serve(void)
{
    arx_call = "the progress thread";
    for (int poll = 0; poll < POLLS_PER_WAKING; poll++)
        arx_poll();
}

void arx_progress_start(bool job_uses_rma)
{
    static bool warned;
    const long long wish = arx_settings[ARX_PROGRESS_THREAD];
    const bool wanted = wish == ARX_ON || (wish == ARX_AUTO && arx_world.node_count > 1);

    if (wanted && arx_threaded) {
        arx_ticker_start(&poller, serve, (double)arx_settings[ARX_PROGRESS_USLEEP] * 1e-6);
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
    return atomic_load(&poller.running);
}
