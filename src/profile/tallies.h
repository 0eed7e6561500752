/* This header defines the counts that each rank keeps for the profile.
 *
 * A public call is either a *transfer* (put, get, accumulate or Rmw) or an *activity* (any other
 * call that takes time). Waits and fences spend their time completing earlier transfers. That time
 * is *charged* to the operation and target of the awaited transfer, so that the profile shows which
 * transfers were slow. */
#pragma once

#include "base/counters.h"
#include "shape/op.h"

enum arx_distance { ARX_SELF, ARX_NODE, ARX_NETWORK, ARX_DISTANCES };

/* An activity is a timed public call that is not a transfer. The order of the constants matters:
 * ARX_BARRIER and all activities after it are calls that cannot return until other ranks make a
 * matching call. */
enum arx_activity {
    ARX_WAITING,
    ARX_FENCING,
    ARX_PROGRESSING,
    ARX_LOCKING,
    ARX_UNLOCKING,
    ARX_NOTIFYING,
    ARX_BARRIER,
    ARX_ALLOCATING,
    ARX_FREEING,
    ARX_COLLECTIVE,
    ARX_MESSAGING,
    ARX_ACTIVITIES
};

/* The profile counts transfers by size. Size class k holds the transfers of more than 2^(k-1) bytes
 * and at most 2^k bytes. */
#define ARX_SIZE_CLASSES 64

/* A transfer or a wait that takes longer than this many nanoseconds is counted as a stall. The
 * threshold is many round trips on any network. */
#define ARX_STALL_NANOSECONDS 200000

/* arx_tally, arx_profile_totals and arx_traffic must hold only longs, because MPI_Reduce sums them
 * as arrays. */
struct arx_tally {
    long calls, bytes;
    long nanoseconds; /* the time spent inside the calls */
    /* The nanoseconds that calls such as fences spent waiting for earlier transfers. Each such wait
     * is added both to the tally of the waiting call and to the tally of the awaited transfer. */
    long charged;
};

struct arx_profile_totals {
    struct arx_tally transfers[ARX_OPS][ARX_DISTANCES];
    struct arx_tally activities[ARX_ACTIVITIES];
    long sizes[ARX_SIZE_CLASSES][ARX_OPS];
    long counters[ARX_COUNTER_COUNT];
};

/* This struct counts the transfers to one target rank. `all.charged`, the time that later calls
 * spent waiting for the target, also includes the waits for the target's mutexes and for
 * notifications sent to the target. */
struct arx_traffic {
    struct arx_tally all;
    long rmw_calls;
    long stall_nanoseconds;
};

struct arx_server_load {
    long requests;
    double busy_seconds;
};

struct arx_profile_record {
    struct arx_profile_totals totals;
    struct arx_traffic *traffic; /* indexed by target rank */
};
