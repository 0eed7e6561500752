/* Keeping MPI moving under calls that do not need it themselves. A program may wait in a loop of
 * any of them, for something that only MPI can bring: another rank's put, or its own message. */
#pragma once

#include "channel/router.h"

ARX_EXTERN ARX_THREAD_LOCAL int arx_calls_until_poll, arx_remote_calls_until_poll;

/* Counts a call, and returns whether a poll is due. It stays due until arx_progress_periodically.
 */
ARX_INLINE bool arx_progress_is_due(void)
{
    return ARX_UNLIKELY(--arx_calls_until_poll < 0);
}

/* Polls MPI, and sends what is queued or bundled. */
void arx_progress(void);

void arx_progress_when_due(void);

ARX_INLINE void arx_progress_periodically(void)
{
    if (arx_progress_is_due())
        arx_progress_when_due();
}

/* Whether a call may skip routing, and just load and store. */
ARX_INLINE bool arx_takes_fast_path(const struct arx_region *region, enum arx_op op)
{
    return ARX_LIKELY(arx_route_is_direct(region, op) &&
                      !atomic_load_explicit(&arx_fast_path.is_disabled, memory_order_acquire) &&
                      !arx_progress_is_due());
}

void arx_poll_for_remote_call(void);

/* For a routed call. One to another process may not reach MPI's progress engine either. It leaves
 * the channels alone, since advancing them would cut bundles short and may wait for a target. */
ARX_INLINE void arx_progress_before_routing(bool is_direct, int proc)
{
    if (is_direct || proc == arx_world.rank)
        arx_progress_periodically();
    else if (ARX_UNLIKELY(--arx_remote_calls_until_poll < 0))
        arx_poll_for_remote_call();
}
