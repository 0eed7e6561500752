/* This file prints the profile as the table that rank 0 shows at the end of the run. doc/tools.md
 * explains the table. */
#include "profile/summary.h"

#define BUSIEST_TARGETS_SHOWN 3

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static double percent_of_run(const struct arx_profile_summary *summary, double seconds)
{
    return 100 * arx_share_of_run(summary, seconds);
}

static void print_time_shares(const struct arx_profile_summary *summary)
{
    const double library_seconds = arx_profile_library_seconds(summary);
    double at_targets = 0;
    double synchronising_seconds = 0;

    for (int rank = 0; rank < summary->rank_count; rank++) {
        synchronising_seconds += summary->ranks[rank].synchronising_seconds;
        at_targets += arx_transfer_seconds(&summary->targets[rank].all);
    }
    const double other_seconds = library_seconds - at_targets - synchronising_seconds;
    printf("  in the library: %.4f s, %.1f%% of the run; of that %.1f%% by operation and target, "
           "%.1f%% waiting for other ranks, %.1f%% other\n",
           library_seconds, percent_of_run(summary, library_seconds),
           percent(at_targets, library_seconds), percent(synchronising_seconds, library_seconds),
           percent(other_seconds > 0 ? other_seconds : 0, library_seconds));
}

/* Prints one row of the table of calls. The caller ends the line, because the row of a transfer has
 * one more column. */
static void print_tally(const struct arx_profile_summary *summary, const char *name,
                        const char *path, const struct arx_tally *tally, double seconds)
{
    printf("  %-11s %-8s %13ld %17ld %11.4f %11.3f %7.1f%%", name, path, tally->calls, tally->bytes,
           seconds, seconds * 1e6 / (double)tally->calls, percent_of_run(summary, seconds));
}

static void print_calls(const struct arx_profile_summary *summary)
{
    printf("  %-11s %-8s %13s %17s %11s %11s %8s %11s\n", "operation", "path", "calls", "bytes",
           "seconds", "us/call", "of run", "s in waits");
    for (int op = 0; op < ARX_OP_COUNT; op++)
        for (int distance = 0; distance < ARX_DISTANCE_COUNT; distance++) {
            const struct arx_tally *tally = &summary->totals.transfers[op][distance];

            if (tally->calls == 0)
                continue;
            print_tally(summary, arx_profile_op_names[op], arx_distance_names[distance], tally,
                        arx_transfer_seconds(tally));
            printf(" %11.4f\n", arx_seconds(tally->charged_nanoseconds));
        }
    for (int activity = 0; activity < ARX_ACTIVITY_COUNT; activity++) {
        const struct arx_tally *tally = &summary->totals.activities[activity];

        if (tally->calls == 0)
            continue;
        print_tally(summary, arx_activity_names[activity], "", tally, arx_activity_seconds(tally));
        putchar('\n');
    }
}

static void print_sizes(const struct arx_profile_totals *totals)
{
    printf("  %-20s", "calls up to (bytes)");
    for (int op = 0; op < ARX_OP_COUNT; op++)
        printf(" %13s", arx_profile_op_names[op]);
    putchar('\n');
    for (int size = 0; size < ARX_SIZE_CLASSES; size++) {
        const long *calls = totals->sizes[size];

        if (arx_size_class_is_used(calls))
            printf("  %20lu %13ld %13ld %13ld %13ld\n", 1UL << size, calls[ARX_PUT], calls[ARX_GET],
                   calls[ARX_ACC], calls[ARX_RMW]);
    }
}

/* Returns whether more time was spent on transfers to rank `one` than to rank `other`. In a tie,
 * the lower rank counts as busier, so that the order is strict and the list of busiest targets
 * skips no rank. */
static bool is_busier(const struct arx_traffic *targets, int one, int other)
{
    const double difference =
        arx_transfer_seconds(&targets[one].all) - arx_transfer_seconds(&targets[other].all);

    return difference > 0 || (difference == 0 && one < other);
}

static void print_busiest_targets(const struct arx_profile_summary *summary)
{
    const struct arx_traffic *targets = summary->targets;

    printf("  %-11s %-8s %13s %17s %11s %11s %8s %11s\n", "busiest", "node", "calls", "bytes",
           "seconds", "rmw calls", "of run", "s in stalls");
    for (int shown = 0, previous = -1; shown < BUSIEST_TARGETS_SHOWN; shown++) {
        int next = -1;

        for (int rank = 0; rank < summary->rank_count; rank++)
            if ((previous < 0 || is_busier(targets, previous, rank)) &&
                (next < 0 || is_busier(targets, rank, next)))
                next = rank;
        if (next < 0 || arx_transfer_seconds(&targets[next].all) == 0)
            return;
        const struct arx_traffic *target = &targets[next];
        const double seconds = arx_transfer_seconds(&target->all);

        printf("  rank %-6d %-8d %13ld %17ld %11.4f %11ld %7.1f%% %11.4f\n", next,
               summary->ranks[next].node, target->all.calls, target->all.bytes, seconds,
               target->rmw_calls, percent_of_run(summary, seconds),
               arx_seconds(target->stall_nanoseconds));
        previous = next;
    }
}

static void print_waiting_times(const struct arx_profile_summary *summary)
{
    const struct arx_rank_summary *ranks = summary->ranks;
    int least = 0;
    int most = 0;
    double mean = 0;

    for (int rank = 0; rank < summary->rank_count; rank++) {
        least = ranks[rank].waiting_seconds < ranks[least].waiting_seconds ? rank : least;
        most = ranks[rank].waiting_seconds > ranks[most].waiting_seconds ? rank : most;
        mean += ranks[rank].waiting_seconds / summary->rank_count;
    }
    printf("  waiting: mean %.4f s, least %.4f s (rank %d), most %.4f s (rank %d); imbalance "
           "%.2f (most / mean)\n",
           mean, ranks[least].waiting_seconds, least, ranks[most].waiting_seconds, most,
           mean > 0 ? ranks[most].waiting_seconds / mean : 1);
}

static void print_servers(const struct arx_profile_summary *summary)
{
    long requests = 0;
    double mean = 0;

    if (summary->server_count == 0)
        return;
    const struct arx_server_summary *busiest =
        &summary->servers[arx_profile_busiest_server(summary)];

    for (int i = 0; i < summary->server_count; i++) {
        requests += summary->servers[i].requests;
        mean += summary->servers[i].busy_seconds / summary->server_count;
    }
    printf("  servers: %ld requests; busy for %.1f%% of the run on average, and %.1f%% at most "
           "(the server of rank %d)\n",
           requests, percent(mean, summary->seconds),
           percent(busiest->busy_seconds, summary->seconds), busiest->first_rank);
}

static void print_memory(const struct arx_profile_summary *summary)
{
    const struct arx_rank_summary *ranks = summary->ranks;
    double allocated = 0;
    double held = 0;
    int most = 0;

    for (int rank = 0; rank < summary->rank_count; rank++) {
        allocated += (double)ranks[rank].peak_allocated_bytes;
        held += (double)ranks[rank].peak_held_bytes;
        most = ranks[rank].peak_held_bytes > ranks[most].peak_held_bytes ? rank : most;
    }
    printf("  memory at each rank's peak: %.1f MiB asked for, %.1f MiB held; most held %.1f MiB "
           "(rank %d)\n",
           allocated / ARX_MIB, held / ARX_MIB, (double)ranks[most].peak_held_bytes / ARX_MIB,
           most);
}

static void print_counters(const long *counters)
{
    const long lookups = counters[ARX_DATATYPE_HITS] + counters[ARX_DATATYPE_MISSES];

    printf("  MPI: %ld RMA operations, %ld flushes, %ld local flushes\n",
           counters[ARX_RMA_OPERATIONS], counters[ARX_FLUSHES], counters[ARX_LOCAL_FLUSHES]);
    if (lookups > 0)
        printf("  datatype cache: %.1f%% hits in %ld lookups\n",
               percent((double)counters[ARX_DATATYPE_HITS], (double)lookups), lookups);
    else
        printf("  datatype cache: no lookups\n");
}

void arx_profile_print_table(const struct arx_profile_summary *summary)
{
    const struct arx_advice advice = arx_profile_advise(summary);

    printf("ARMCI profile: %d ranks on %d nodes, %.3f s; sums over all ranks\n",
           summary->rank_count, summary->node_count, summary->seconds);
    printf("  mode: %s (window kind %s)\n", summary->mode_description, summary->window_kind);
    print_time_shares(summary);
    print_calls(summary);
    print_sizes(&summary->totals);
    print_busiest_targets(summary);
    print_waiting_times(summary);
    print_servers(summary);
    print_memory(summary);
    print_counters(summary->totals.counters);
    for (int line = 0; line < advice.count; line++)
        printf("  advice: %s\n", advice.lines[line]);
    fflush(stdout);
}
