#include "engine/profile.h"

#include "base/locks.h"
#include "base/settings.h"

#include <errno.h>
#include <stdio.h>

bool arx_profile_is_on;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arx_profile_record record;

/* Better to learn of a bad path now than after the run. An earlier profile is left as it is. */
static void require_writable(const char *path)
{
    FILE *file = fopen(path, "ae");

    if (file == NULL)
        arx_fail("ARMCI_PROFILE is \"%s\", which cannot be written: %s", path, strerror(errno));
    fclose(file);
}

/* Turns readings taken at the start into what has happened since; all zeros into readings. */
static void take_differences(void)
{
    record.seconds = arx_clock_now() - record.seconds;
    record.seconds_waited = arx_waits_seconds() - record.seconds_waited;
    for (int counter = 0; counter < ARX_COUNTER_COUNT; counter++)
        record.totals.counters[counter] = arx_counters[counter] - record.totals.counters[counter];
}

void arx_profile_start(void)
{
    if (!arx_settings[ARX_PROFILE])
        return;
    if (arx_world.rank == 0 && arx_profile_file != NULL)
        require_writable(arx_profile_file);
    record = (struct arx_profile_record){
        .traffic = arx_table_new((size_t)arx_world.size, sizeof *record.traffic)};
    take_differences();
    arx_profile_is_on = arx_waits_recorded = true;
}

void arx_profile_stop(void)
{
    if (!arx_profile_is_on)
        return;
    arx_profile_is_on = false;
    take_differences();
    arx_profile_report(&record);
    arx_table_free(record.traffic);
}

static void add(struct arx_tally *tally, size_t bytes, double seconds)
{
    tally->calls++;
    tally->bytes += (long)bytes;
    tally->nanoseconds += (long)(seconds * 1e9);
}

void arx_profile_count_transfer(enum arx_op op, int proc, size_t bytes, double began)
{
    const double seconds = arx_clock_now() - began;
    const enum arx_distance distance = proc == arx_world.rank       ? ARX_SELF
                                       : arx_world_is_on_node(proc) ? ARX_NODE
                                                                    : ARX_NETWORK;

    arx_thread_lock(&lock);
    add(&record.totals.transfers[op][distance], bytes, seconds);
    add(&record.traffic[proc], bytes, seconds);
    record.totals.sizes[bytes > 1 ? 64 - __builtin_clzl(bytes - 1) : 0][op]++;
    arx_thread_unlock(&lock);
}

void arx_profile_blame(enum arx_op op, int proc)
{
    (void)op, (void)proc;
}

void arx_profile_count_activity(enum arx_activity activity, double began)
{
    const double seconds = arx_clock_now() - began;

    arx_thread_lock(&lock);
    add(&record.totals.activities[activity], 0, seconds);
    arx_thread_unlock(&lock);
}
