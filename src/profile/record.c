/* This file counts the program's calls and their times. When a call such as a fence waits for an
 * earlier transfer, the waiting time is *charged* to that transfer: it is added to the counts of
 * the transfer's operation and target. */
#include "profile/record.h"

#include "base/locks.h"

#define NO_TARGET (-1)

bool arx_profile_is_on;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arx_profile_record record;

/* This struct tracks the thread's current *activity*, which is a timed public call other than a
 * transfer, such as a fence. A transfer is not tracked here: if it has to wait for an earlier
 * transfer, the wait counts as part of the later transfer's time. */
static ARX_THREAD_LOCAL struct {
    enum arx_activity activity; /* valid while `is_in_activity` is true */
    bool is_in_activity, is_charging;
    long charged_nanoseconds; /* the part of this activity spent waiting for transfers */
    enum arx_op op;
    /* `op` and `proc` are the operation and the target of the transfer that the thread is waiting
     * for. `proc` is NO_TARGET until a transfer has been named. */
    int proc;
    double since; /* the clock reading up to which the waiting time has been counted */
} current;

void arx_profile_counting_start(void)
{
    record = (struct arx_profile_record){
        .traffic = arx_table_new((size_t)arx_world.size, sizeof *record.traffic)};
    arx_profile_is_on = true;
}

void arx_profile_counting_stop(void)
{
    arx_profile_is_on = false;
    arx_table_free(record.traffic);
}

void arx_profile_copy_record(struct arx_profile_record *copy)
{
    copy->traffic = arx_new((size_t)arx_world.size, sizeof *copy->traffic);
    arx_thread_lock(&lock);
    copy->totals = record.totals;
    memcpy(copy->traffic, record.traffic, (size_t)arx_world.size * sizeof *copy->traffic);
    arx_thread_unlock(&lock);
}

static long nanoseconds_between(double began, double ended)
{
    return (long)((ended - began) * 1e9);
}

static struct arx_tally *tally_of(enum arx_op op, int proc)
{
    return &record.totals.transfers[op][proc == arx_world.rank       ? ARX_DISTANCE_SELF
                                        : arx_world_is_on_node(proc) ? ARX_DISTANCE_NODE
                                                                     : ARX_DISTANCE_NETWORK];
}

static void add_call(struct arx_tally *tally, size_t bytes, long nanoseconds)
{
    tally->calls++;
    tally->bytes += (long)bytes;
    tally->nanoseconds += nanoseconds;
}

static void count_if_stalled(int proc, long nanoseconds)
{
    if (nanoseconds > ARX_STALL_NANOSECONDS && proc != arx_world.rank)
        record.traffic[proc].stall_nanoseconds += nanoseconds;
}

void arx_profile_count_transfer(enum arx_op op, int proc, size_t bytes, double began)
{
    const long nanoseconds = nanoseconds_between(began, arx_clock_now());
    struct arx_traffic *traffic = &record.traffic[proc];

    arx_thread_lock(&lock);
    add_call(tally_of(op, proc), bytes, nanoseconds);
    add_call(&traffic->all, bytes, nanoseconds);
    count_if_stalled(proc, nanoseconds);
    traffic->rmw_calls += op == ARX_RMW;
    record.totals.sizes[bytes > 1 ? 64 - __builtin_clzl(bytes - 1) : 0][op]++;
    arx_thread_unlock(&lock);
}

static void charge_until(double now)
{
    if (!current.is_charging || current.proc == NO_TARGET)
        return;
    const long nanoseconds = nanoseconds_between(current.since, now);

    current.since = now;
    arx_thread_lock(&lock);
    record.traffic[current.proc].all.charged_nanoseconds += nanoseconds;
    /* Add the wait to the totals of the transfer's operation, unless the operation is an Rmw.
     * ARMCI_Rmw is blocking, so an Rmw that is awaited here normally belongs to a mutex or a
     * notification. The length of such a wait depends on what the program does, so the wait remains
     * part of the time of the lock or notify call. */
    if (current.op != ARX_RMW) {
        tally_of(current.op, current.proc)->charged_nanoseconds += nanoseconds;
        current.charged_nanoseconds += nanoseconds;
        count_if_stalled(current.proc, nanoseconds);
    }
    arx_thread_unlock(&lock);
}

void arx_profile_set_awaited_transfer(enum arx_op op, int proc)
{
    if (!current.is_charging || (op == current.op && proc == current.proc))
        return;
    if (current.proc != NO_TARGET)
        charge_until(arx_clock_now());
    current.op = op;
    current.proc = proc;
}

void arx_profile_start_charging(void)
{
    current.is_charging = current.is_in_activity;
    current.proc = NO_TARGET;
    current.since = arx_clock_now();
}

void arx_profile_stop_charging(void)
{
    charge_until(arx_clock_now());
    current.is_charging = false;
}

double arx_profile_begin_activity(enum arx_activity activity)
{
    current.activity = activity;
    current.is_in_activity = true;
    current.is_charging = activity < ARX_ACTIVITY_BARRIER;
    current.charged_nanoseconds = 0;
    current.proc = NO_TARGET;
    return current.since = arx_clock_now();
}

void arx_profile_count_activity(double began)
{
    const double now = arx_clock_now();
    const long nanoseconds = nanoseconds_between(began, now);
    struct arx_tally *tally = &record.totals.activities[current.activity];

    charge_until(now);
    current.is_in_activity = current.is_charging = false;
    arx_thread_lock(&lock);
    add_call(tally, 0, nanoseconds);
    tally->charged_nanoseconds += current.charged_nanoseconds;
    arx_thread_unlock(&lock);
}
