/* This header defines the counts that each rank keeps for the profile.
 *
 * A public call is either a *transfer* (put, get, accumulate or Rmw) or an *activity* (any other
 * call that takes time). Waits and fences spend their time completing earlier transfers. That time
 * is *charged* to the operation and target of the awaited transfer, so that the profile shows which
 * transfers were slow. */
#pragma once

#include "base/counters.h"
#include "shape/op.h"

/* Where a transfer's target is: the caller itself, another rank of its node, or another node. */
enum arx_distance {
    ARX_DISTANCE_SELF,
    ARX_DISTANCE_NODE,
    ARX_DISTANCE_NETWORK,
    ARX_DISTANCE_COUNT
};

/* An activity is a timed public call that is not a transfer. The order of the constants matters:
 * ARX_ACTIVITY_BARRIER and all activities after it are calls that cannot return until other ranks
 * make a matching call. */
enum arx_activity {
    ARX_ACTIVITY_WAIT,
    ARX_ACTIVITY_FENCE,
    ARX_ACTIVITY_PROGRESS,
    ARX_ACTIVITY_LOCK,
    ARX_ACTIVITY_UNLOCK,
    ARX_ACTIVITY_NOTIFY,
    ARX_ACTIVITY_BARRIER,
    ARX_ACTIVITY_MALLOC,
    ARX_ACTIVITY_FREE,
    ARX_ACTIVITY_COLLECTIVE,
    ARX_ACTIVITY_MESSAGE,
    ARX_ACTIVITY_COUNT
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
    long charged_nanoseconds;
};

struct arx_profile_totals {
    struct arx_tally transfers[ARX_OP_COUNT][ARX_DISTANCE_COUNT];
    struct arx_tally activities[ARX_ACTIVITY_COUNT];
    long sizes[ARX_SIZE_CLASSES][ARX_OP_COUNT]; /* the number of calls of each size and kind */
    long counters[ARX_COUNTER_COUNT];
};

/* This struct counts the transfers to one target rank. `all.charged_nanoseconds`, the time that
 * later calls spent waiting for the target, also includes the waits for the target's mutexes and
 * for notifications sent to the target. */
struct arx_traffic {
    struct arx_tally all; /* summed over all kinds of operation */
    long rmw_calls;
    long stall_nanoseconds;
};

/* How many requests a server has carried out, and how long it has spent on them. */
struct arx_server_load {
    long requests;
    double busy_seconds;
};

struct arx_profile_record {
    struct arx_profile_totals totals;
    struct arx_traffic *traffic; /* indexed by target rank */
};
