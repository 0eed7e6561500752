#include "transfer/progress.h"

#include "base/clock.h"
#include "procs/polling.h"

/* A poll takes up to a microsecond, so at this rate polling adds less than a nanosecond to each
 * call. */
#define MAX_CALLS_BETWEEN_POLLS 4096

/* In pure RMA, other ranks' operations wait until this rank polls, so it polls more often. */
#define MAX_CALLS_WITH_PURE_RMA 256

/* A loop that sleeps or computes between its calls polls after fewer calls, so that no more than
 * this many seconds pass between polls. */
#define LONGEST_GAP 200e-6
/* This longer gap applies when only the program's own messages could need a poll. Polls are kept
 * rare then, because MPI may give the processor away in one. */
#define LONGEST_GAP_WITH_NOTHING_PENDING 20e-3

ARX_THREAD_LOCAL int arx_calls_until_poll, arx_remote_calls_until_poll;

void arx_progress(void)
{
    arx_poll();
    if (arx_router_has_pending() && arx_polling_may_call_mpi())
        arx_router_advance();
}

struct poll_rhythm {
    double last_poll;
    int calls;
};

static int calls_until_next_poll(struct poll_rhythm *rhythm)
{
    const int most = arx_fast_path.is_pure_rma ? MAX_CALLS_WITH_PURE_RMA : MAX_CALLS_BETWEEN_POLLS;
    const double longest = arx_fast_path.is_pure_rma || arx_router_has_pending()
                               ? LONGEST_GAP
                               : LONGEST_GAP_WITH_NOTHING_PENDING;
    const double now = arx_clock_now();
    const double gap = now - rhythm->last_poll;
    const int calls = gap > longest ? (int)(rhythm->calls * longest / gap) : 2 * rhythm->calls + 1;

    *rhythm = (struct poll_rhythm){now, calls < most ? calls : most};
    return rhythm->calls;
}

void arx_progress_when_due(void)
{
    static ARX_THREAD_LOCAL struct poll_rhythm rhythm;

    arx_calls_until_poll = calls_until_next_poll(&rhythm);
    arx_progress();
}

void arx_poll_for_remote_call(void)
{
    static ARX_THREAD_LOCAL struct poll_rhythm rhythm;

    arx_remote_calls_until_poll = calls_until_next_poll(&rhythm);
    arx_poll();
}
