/* What ARMCI_PROFILE counts. profile_report.c gathers and prints it. */
#ifndef ARX_PROFILE_H
#define ARX_PROFILE_H

#include "base/clock.h"
#include "path/op.h"
#include "procs/world.h"

enum arx_distance { ARX_SELF, ARX_NODE, ARX_NETWORK, ARX_DISTANCES };

enum arx_activity {
    ARX_WAITING,
    ARX_FENCING,
    ARX_BARRIER,
    ARX_LOCKING,
    ARX_UNLOCKING,
    ARX_NOTIFYING,
    ARX_ALLOCATING,
    ARX_FREEING,
    ARX_COLLECTIVE,
    ARX_MESSAGING,
    ARX_ACTIVITIES
};

/* Class k holds the sizes above 2^(k-1) up to 2^k. */
#define ARX_SIZE_CLASSES 64

struct arx_tally {
    long calls, bytes, nanoseconds;
};

/* Only longs, so that one reduction sums it over the ranks. */
struct arx_profile {
    struct arx_tally transfers[ARX_OPS][ARX_DISTANCES];
    struct arx_tally activities[ARX_ACTIVITIES];
    long sizes[ARX_SIZE_CLASSES][ARX_OPS];
    long counters[ARX_COUNTER_COUNT];
};

/* What one rank has to report. */
struct arx_profile_record {
    struct arx_profile totals;
    struct arx_tally *traffic; /* by target */
    double seconds, seconds_waited;
};

ARX_EXTERN bool arx_profile_is_on;

void arx_profile_start(void);

/* Collective. Prints the report. */
void arx_profile_stop(void);
void arx_profile_report(const struct arx_profile_record *record);

void arx_profile_count_transfer(enum arx_op op, int proc, size_t bytes, double began);
/* An arx_wait_observer. */
void arx_profile_blame(enum arx_op op, int proc);

void arx_profile_count_activity(enum arx_activity activity, double began);

ARX_INLINE double arx_profile_begin(void)
{
    return ARX_UNLIKELY(arx_profile_is_on) ? arx_clock_now() : 0;
}

ARX_INLINE void arx_profile_end_transfer(enum arx_op op, int proc, size_t bytes, double began)
{
    if (ARX_UNLIKELY(arx_profile_is_on))
        arx_profile_count_transfer(op, proc, bytes, began);
}

#define ARX_PROFILED(activity, statement)                         \
    do {                                                          \
        const double profiled_began = arx_profile_begin();        \
        statement;                                                \
        if (ARX_UNLIKELY(arx_profile_is_on))                      \
            arx_profile_count_activity(activity, profiled_began); \
    } while (0)

#endif
