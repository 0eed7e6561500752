/* Counting calls, and charging the time of waits to the operations that they waited for. */
#include "profile/record.h"

#include "base/locks.h"

#define NOBODY (-1)

bool arx_profile_is_on;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arx_profile_record record;

/* The activity that this thread is in. A transfer is not an activity: if it has to wait for an
 * earlier transfer, that time counts as its own. */
static ARX_THREAD_LOCAL struct {
    enum arx_activity activity;
    bool is_in_activity, is_charging;
    long charged; /* the nanoseconds of this activity that have been charged to transfers */
    enum arx_op op;
    int proc; /* `op` and `proc` name the transfer being waited for; NOBODY until one is known */
    double since; /* the start of the time that has not been charged yet */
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
    return &record.totals.transfers[op][proc == arx_world.rank       ? ARX_SELF
                                        : arx_world_is_on_node(proc) ? ARX_NODE
                                                                     : ARX_NETWORK];
}

static void add_call(struct arx_tally *tally, size_t bytes, long nanoseconds)
{
    tally->calls++;
    tally->bytes += (long)bytes;
    tally->nanoseconds += nanoseconds;
}

static void note_if_stall(int proc, long nanoseconds)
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
    note_if_stall(proc, nanoseconds);
    traffic->rmw_calls += op == ARX_RMW;
    record.totals.sizes[bytes > 1 ? 64 - __builtin_clzl(bytes - 1) : 0][op]++;
    arx_thread_unlock(&lock);
}

static void charge_until(double now)
{
    if (!current.is_charging || current.proc == NOBODY)
        return;
    const long nanoseconds = nanoseconds_between(current.since, now);

    current.since = now;
    arx_thread_lock(&lock);
    record.traffic[current.proc].all.charged += nanoseconds;
    /* The program's own Rmw calls are blocking, so an Rmw inside an activity belongs to a mutex or
     * a notification. Its time depends on what the program does, and stays with the activity. */
    if (current.op != ARX_RMW) {
        tally_of(current.op, current.proc)->charged += nanoseconds;
        current.charged += nanoseconds;
        note_if_stall(current.proc, nanoseconds);
    }
    arx_thread_unlock(&lock);
}

void arx_profile_attribute(enum arx_op op, int proc)
{
    if (!current.is_charging || (op == current.op && proc == current.proc))
        return;
    if (current.proc != NOBODY)
        charge_until(arx_clock_now());
    current.op = op;
    current.proc = proc;
}

void arx_profile_start_charging(void)
{
    current.is_charging = current.is_in_activity;
    current.proc = NOBODY;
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
    current.is_charging = activity < ARX_BARRIER;
    current.charged = 0;
    current.proc = NOBODY;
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
    tally->charged += current.charged;
    arx_thread_unlock(&lock);
}
