/* Records the program's calls and their times for ARMCI_PROFILE. Any thread may record. While the
 * profile is off, each inline function and macro here costs the test of one flag. */
#pragma once

#include "base/clock.h"
#include "procs/group.h"
#include "profile/tallies.h"

ARX_EXTERN bool arx_profile_is_on;

void arx_profile_counting_start(void);
void arx_profile_counting_stop(void);

/* Takes a consistent copy of the counts, even while other threads are recording. The caller frees
 * `copy->traffic`. */
void arx_profile_copy_record(struct arx_profile_record *copy);

/* `began` is the clock reading from the start of the call. */
void arx_profile_count_transfer(enum arx_op op, int proc, size_t bytes, double began);
double arx_profile_begin_activity(enum arx_activity activity);
void arx_profile_count_activity(double began);

/* Says which transfer the thread is now waiting for. The time from here to the next such call, or
 * to the end of the activity, is charged to that operation and target. The first transfer named in
 * an activity is also charged with the time before it. Outside an activity this does nothing. */
void arx_profile_attribute(enum arx_op op, int proc);
void arx_profile_start_charging(void);
void arx_profile_stop_charging(void);

/* A channel calls this before it waits for a transfer. */
ARX_INLINE void arx_profile_blame(enum arx_op op, int proc)
{
    if (ARX_UNLIKELY(arx_profile_is_on))
        arx_profile_attribute(op, proc);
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

/* Times a public call that is not a transfer. Its waits are charged to transfers, except in a
 * collective call, which mostly waits because another rank is late. */
#define ARX_PROFILED(activity, statement)                                               \
    do {                                                                                \
        const double profiled_began =                                                   \
            ARX_UNLIKELY(arx_profile_is_on) ? arx_profile_begin_activity(activity) : 0; \
        statement;                                                                      \
        if (ARX_UNLIKELY(arx_profile_is_on))                                            \
            arx_profile_count_activity(profiled_began);                                 \
    } while (0)

/* Marks the fence inside a collective call, so that its waits are charged to transfers after all.
 */
#define ARX_CHARGED(statement)               \
    do {                                     \
        if (ARX_UNLIKELY(arx_profile_is_on)) \
            arx_profile_start_charging();    \
        statement;                           \
        if (ARX_UNLIKELY(arx_profile_is_on)) \
            arx_profile_stop_charging();     \
    } while (0)
