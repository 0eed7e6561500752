/* Reading the time and sleeping, in seconds. Nothing here calls MPI, so any thread may use it at
 * any time. */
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
    const time_t whole = (time_t)seconds;

    return (struct timespec){.tv_sec = whole, .tv_nsec = (long)((seconds - (double)whole) * 1e9)};
}

/* Sleeps the whole time, whatever signals come. */
static inline void arx_clock_sleep(double seconds)
{
    const struct timespec until = arx_clock_timespec(arx_clock_now() + seconds);

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
