/* The counts that each rank keeps for the profile.
 *
 * A public call is either a transfer (put, get, accumulate or Rmw) or an activity (any other call
 * that takes time). Waits and fences spend their time on earlier transfers. That time is "charged"
 * to the operation and target of the transfer, so that the profile shows what was slow. */
#pragma once

#include "base/counters.h"
#include "shape/op.h"

enum arx_distance { ARX_SELF, ARX_NODE, ARX_NETWORK, ARX_DISTANCES };

/* ARX_BARRIER and the activities after it cannot end until other ranks make a matching call. */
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

/* Size class k counts the transfers of more than 2^(k-1) bytes and at most 2^k. */
#define ARX_SIZE_CLASSES 64

/* A transfer or wait that takes longer than this, which is many round trips on any network, counts
 * as a stall. */
#define ARX_STALL_NANOSECONDS 200000

/* arx_tally, arx_profile_totals and arx_traffic must hold only longs, because MPI_Reduce sums them
 * as arrays. */
struct arx_tally {
    long calls, bytes;
    long nanoseconds; /* inside the calls */
    /* The nanoseconds that activities spent waiting for transfers. Each such wait is added both to
     * the activity's tally and to the transfer's. */
    long charged;
};

struct arx_profile_totals {
    struct arx_tally transfers[ARX_OPS][ARX_DISTANCES];
    struct arx_tally activities[ARX_ACTIVITIES];
    long sizes[ARX_SIZE_CLASSES][ARX_OPS];
    long counters[ARX_COUNTER_COUNT];
};

/* The calls aimed at one target. `all.charged` includes the waits for mutexes that the target
 * hosts, and for notifications sent to it. */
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
    struct arx_traffic *traffic; /* by target */
};
