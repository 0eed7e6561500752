/* This module reads the time and sleeps. All times are in seconds. The module does not call MPI, so
 * any thread may use it at any time. */
#pragma once

#include <errno.h>
#include <time.h>

static inline double arx_clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double arx_clock_now(void)
{
    return arx_clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec arx_clock_timespec(double seconds)
{
    const time_t whole_seconds = (time_t)seconds;

    return (struct timespec){.tv_sec = whole_seconds,
                             .tv_nsec = (long)((seconds - (double)whole_seconds) * 1e9)};
}

/* Sleeps for the full number of seconds, and resumes the sleep if a signal interrupts it. */
static inline void arx_clock_sleep(double seconds)
{
    const struct timespec until = arx_clock_timespec(arx_clock_now() + seconds);

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
