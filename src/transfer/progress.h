/* Periodic polling of MPI from calls that do not need MPI themselves. A program may wait in a
 * loop of any such call for something that only MPI can deliver, such as another rank's put or a
 * message of its own. Without these polls that loop would never end. */
#pragma once

#include "channel/router.h"

ARX_EXTERN ARX_THREAD_LOCAL int arx_calls_until_poll, arx_remote_calls_until_poll;

/* Counts a call, and returns whether a poll is due. If so, it remains due until
 * arx_progress_periodically has been called. */
ARX_INLINE bool arx_progress_is_due(void)
{
    return ARX_UNLIKELY(--arx_calls_until_poll < 0);
}

/* Polls MPI, and sends the operations that the channels have queued or held back. */
void arx_progress(void);

/* Calls arx_progress, and restarts the count of calls until the next poll. */
void arx_progress_when_due(void);

ARX_INLINE void arx_progress_periodically(void)
{
    if (arx_progress_is_due())
        arx_progress_when_due();
}

/* Whether a call may bypass the router, and simply load and store. */
ARX_INLINE bool arx_takes_fast_path(const struct arx_region *region, enum arx_op op)
{
    return ARX_LIKELY(arx_route_is_direct(region, op) &&
                      !atomic_load_explicit(&arx_fast_path.is_disabled, memory_order_acquire) &&
                      !arx_progress_is_due());
}

void arx_poll_for_remote_call(void);

/* For a call that goes through the router. Even a call to another process may return without
 * running MPI's progress engine, so those are counted too. Their poll leaves the channels'
 * queues alone, because sending those would cut batches short and might wait for a target. */
ARX_INLINE void arx_progress_before_routing(bool is_direct, int proc)
{
    if (is_direct || proc == arx_world.rank)
        arx_progress_periodically();
    else if (ARX_UNLIKELY(--arx_remote_calls_until_poll < 0))
        arx_poll_for_remote_call();
}
