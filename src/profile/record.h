/* This module records the program's calls and their times for ARMCI_PROFILE. Any thread may record.
 * While the profile is off, each inline function and macro in this header costs only the test of
 * one flag.
 *
 * A call is either a transfer (put, get, accumulate or Rmw) or an *activity* (any other timed
 * call). Time that an activity spends waiting for an earlier transfer is *charged* to that
 * transfer. */
#pragma once

#include "base/clock.h"
#include "procs/group.h"
#include "profile/tallies.h"

ARX_EXTERN bool arx_profile_is_on;

void arx_profile_counting_start(void);
void arx_profile_counting_stop(void);

/* Copies this rank's counts into `*copy`. The copy is consistent even while other threads are
 * recording. The caller frees `copy->traffic`. */
void arx_profile_copy_record(struct arx_profile_record *copy);

/* These three functions record a transfer, and the beginning and end of any other timed call.
 * `began` is the clock reading at the start of the call, which arx_profile_begin_activity
 * returns. */
void arx_profile_count_transfer(enum arx_op op, int proc, size_t bytes, double began);
double arx_profile_begin_activity(enum arx_activity activity);
void arx_profile_count_activity(double began);

/* arx_profile_set_awaited_transfer tells the profile that the thread is now waiting for a transfer
 * of kind `op` to `proc`. The time until the next call of this function, or until the enclosing
 * ARX_PROFILED ends, is counted as a wait for that operation and target. The first transfer that is
 * named within an ARX_PROFILED also gets the time before it was named. Outside ARX_PROFILED, the
 * function does nothing. */
void arx_profile_set_awaited_transfer(enum arx_op op, int proc);
void arx_profile_start_charging(void);
void arx_profile_stop_charging(void);

/* Tells the profile, if it is on, that the thread is about to wait for a transfer of kind `op` to
 * `proc`. The RMA and server channels call this function before they wait. */
ARX_INLINE void arx_profile_note_wait(enum arx_op op, int proc)
{
    if (ARX_UNLIKELY(arx_profile_is_on))
        arx_profile_set_awaited_transfer(op, proc);
}

ARX_INLINE double arx_profile_begin(void)
{
    return ARX_UNLIKELY(arx_profile_is_on) ? arx_clock_now() : 0;
}

ARX_INLINE void arx_profile_end_transfer(enum arx_op op, int proc, size_t bytes, double began)
{
    if (ARX_UNLIKELY(arx_profile_is_on))
        arx_profile_count_transfer(op, proc, bytes, began);
}

/* Runs `statement`, the body of a public call that is not a transfer, and counts its time under
 * `activity`. Time spent waiting for an earlier transfer is also counted for that transfer.
 * Collective calls are an exception, because they mostly wait for another rank to arrive. */
#define ARX_PROFILED(activity, statement)                                               \
    do {                                                                                \
        const double profiled_began =                                                   \
            ARX_UNLIKELY(arx_profile_is_on) ? arx_profile_begin_activity(activity) : 0; \
        statement;                                                                      \
        if (ARX_UNLIKELY(arx_profile_is_on))                                            \
            arx_profile_count_activity(profiled_began);                                 \
    } while (0)

/* Runs `statement`, a fence inside a collective call, and counts its waiting time for the transfers
 * that it completes. Without this macro, the profile would count all of the time for the
 * collective. */
#define ARX_PROFILED_FENCE(statement)        \
    do {                                     \
        if (ARX_UNLIKELY(arx_profile_is_on)) \
            arx_profile_start_charging();    \
        statement;                           \
        if (ARX_UNLIKELY(arx_profile_is_on)) \
            arx_profile_stop_charging();     \
    } while (0)
