#include "transfer/progress.h"

#include "base/clock.h"
#include "procs/polling.h"

/* A thread polls MPI at least once in this many calls. A poll takes up to a microsecond, so on
 * average the polling adds less than a nanosecond to each call. */
#define MAX_CALLS_BETWEEN_POLLS 4096

/* In pure RMA, which is the mode without servers, a thread polls at least once in this many calls.
 * It polls more often because other ranks' operations on this rank make no progress until it
 * polls. */
#define MAX_CALLS_BETWEEN_POLLS_IN_PURE_RMA 256

/* If the program sleeps or computes between its calls, the number of calls between polls is
 * reduced, so that about this many seconds at most pass between polls. */
#define MAX_POLL_INTERVAL_SECONDS 200e-6
/* This longer interval applies outside pure RMA while the library has no operations pending. Only
 * the program's own MPI messages can then need a poll. Polls are kept rare in that case, because
 * MPI may yield the processor during a poll. */
#define MAX_IDLE_POLL_INTERVAL_SECONDS 20e-3

ARX_THREAD_LOCAL int arx_calls_until_poll, arx_remote_calls_until_poll;

void arx_progress(void)
{
    arx_poll();
    if (arx_router_has_pending() && arx_polling_may_call_mpi())
        arx_router_advance();
}

struct poll_schedule {
    double last_poll; /* the clock reading at the last poll */
    int calls;        /* the number of calls allowed between that poll and the next */
};

static int calls_until_next_poll(struct poll_schedule *schedule)
{
    const int max_calls =
        arx_fast_path.is_pure_rma ? MAX_CALLS_BETWEEN_POLLS_IN_PURE_RMA : MAX_CALLS_BETWEEN_POLLS;
    const double max_interval = arx_fast_path.is_pure_rma || arx_router_has_pending()
                                    ? MAX_POLL_INTERVAL_SECONDS
                                    : MAX_IDLE_POLL_INTERVAL_SECONDS;
    const double now = arx_clock_now();
    const double interval = now - schedule->last_poll;
    const int calls = interval > max_interval ? (int)(schedule->calls * max_interval / interval)
                                              : 2 * schedule->calls + 1;

    *schedule = (struct poll_schedule){now, calls < max_calls ? calls : max_calls};
    return schedule->calls;
}

void arx_progress_and_restart_countdown(void)
{
    static ARX_THREAD_LOCAL struct poll_schedule schedule;

    arx_calls_until_poll = calls_until_next_poll(&schedule);
    arx_progress();
}

void arx_poll_for_remote_call(void)
{
    static ARX_THREAD_LOCAL struct poll_schedule schedule;

    arx_remote_calls_until_poll = calls_until_next_poll(&schedule);
    arx_poll();
}
