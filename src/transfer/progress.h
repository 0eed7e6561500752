/* This module polls MPI periodically from calls that do not need MPI themselves, such as a get from
 * shared memory. A program may repeat such a call in a loop while it waits for something that only
 * MPI can deliver, such as another rank's put or one of the program's own messages. Without the
 * polls, the loop would never end. */
#pragma once

#include "channel/router.h"

ARX_EXTERN ARX_THREAD_LOCAL int arx_calls_until_poll, arx_remote_calls_until_poll;

/* Counts one call towards the next poll of MPI, and returns whether that poll is due. A poll that
 * is due remains due until arx_progress_periodically has been called. */
ARX_INLINE bool arx_progress_is_due(void)
{
    return ARX_UNLIKELY(--arx_calls_until_poll < 0);
}

/* Polls MPI, and sends any queued operations that the RMA and server channels can now send without
 * waiting. */
void arx_progress(void);

/* Calls arx_progress, and restarts the count of calls until the next poll. */
void arx_progress_and_restart_countdown(void);

ARX_INLINE void arx_progress_periodically(void)
{
    if (arx_progress_is_due())
        arx_progress_and_restart_countdown();
}

/* Returns whether a call may take the *fast path*, on which it accesses the target's memory with
 * loads and stores and bypasses the router. A call for which a poll of MPI is due takes the slow
 * path. */
ARX_INLINE bool arx_takes_fast_path(const struct arx_region *region, enum arx_op op)
{
    return ARX_LIKELY(arx_route_is_direct(region, op) &&
                      !atomic_load_explicit(&arx_fast_path.is_disabled, memory_order_acquire) &&
                      !arx_progress_is_due());
}

void arx_poll_for_remote_call(void);

/* Polls MPI if a poll is due. Every call that goes through the router calls this function first.
 *
 * Calls that reach another process through MPI need periodic polls too, because they may return
 * without running MPI's progress engine. They have a separate countdown, and their poll does not
 * send the queued operations. Sending the queued operations would break up batches, and might wait
 * for a target. */
ARX_INLINE void arx_progress_before_routing(bool is_direct, int proc)
{
    if (is_direct || proc == arx_world.rank)
        arx_progress_periodically();
    else if (ARX_UNLIKELY(--arx_remote_calls_until_poll < 0))
        arx_poll_for_remote_call();
}
