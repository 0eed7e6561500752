/* This file produces the advice at the end of a profile. Every piece of advice is a change that the
 * user can make in the job script. A problem that requires a change to the program gets no advice,
 * and shows only in the profile's tables. */
#include "profile/summary.h"

/* A run of less than MIN_RUN_SECONDS gets no advice, because such a run is mostly start-up. A
 * problem that costs less than MIN_SHARE_OF_RUN of the run time gets no advice either. */
#define MIN_RUN_SECONDS 0.25
#define MIN_SHARE_OF_RUN 0.10

/* These constants estimate how long a transfer takes on a modest network. The advice subtracts this
 * estimate from each transfer's time, because no setting can make the network itself faster. */
#define SECONDS_PER_CALL 10e-6
#define SECONDS_PER_BYTE 2e-9

/* A server counts as overloaded if it is busy for this fraction of the run. The fraction is well
 * below 1, because the measured busy time leaves out the time spent receiving requests. */
#define OVERLOADED_BUSY_SHARE 0.4

/* If a single target rank accounts for this fraction of the bytes that its server handles, more
 * servers are not advised. They would not help, because all requests for one rank go to the same
 * server. */
#define DOMINANT_TARGET_SHARE 0.75

static double seconds_above_network_estimate(const struct arx_tally *tally)
{
    const double seconds = arx_transfer_seconds(tally) - SECONDS_PER_CALL * (double)tally->calls -
                           SECONDS_PER_BYTE * (double)tally->bytes;

    return seconds > 0 ? seconds : 0;
}

/* Returns the fraction of the run that ranks spent waiting for a target to handle their transfers.
 * In pure RMA, which is the mode without servers, accumulates and Rmw calls within the node are
 * included, because they too need the target's help. */
static double share_waiting_for_targets(const struct arx_profile_summary *summary)
{
    double seconds = 0;

    for (enum arx_op op = 0; op < ARX_OP_COUNT; op++) {
        seconds +=
            seconds_above_network_estimate(&summary->totals.transfers[op][ARX_DISTANCE_NETWORK]);
        if (summary->mode == ARX_PURE_RMA && (op == ARX_ACC || op == ARX_RMW))
            seconds +=
                seconds_above_network_estimate(&summary->totals.transfers[op][ARX_DISTANCE_NODE]);
    }
    return arx_share_of_run(summary, seconds);
}

static bool server_load_can_be_divided(const struct arx_profile_summary *summary, int server)
{
    size_t all_bytes = 0;
    size_t most_bytes = 0;

    for (int rank = 0; rank < summary->rank_count; rank++)
        if (summary->ranks[rank].server == server) {
            all_bytes += (size_t)summary->targets[rank].all.bytes;
            most_bytes = arx_max(most_bytes, (size_t)summary->targets[rank].all.bytes);
        }
    return (double)most_bytes < DOMINANT_TARGET_SHARE * (double)all_bytes;
}

/* Returns a text that explains why targets are slow to handle transfers, and which setting would
 * help. Returns NULL if no setting would help. */
static const char *advice_for_slow_targets(const struct arx_profile_summary *summary)
{
    if (summary->mode == ARX_PURE_RMA)
        return "No servers run, so a rank that computes serves nobody. Set "
               "ARMCI_PROGRESS_THREAD=on for server threads, or start one more rank on each node "
               "and set ARMCI_PROGRESS_RANKS=1.";
    if (summary->mode == ARX_SERVER_THREADS)
        return "The server threads share processors with the ranks. Leave a processor free on each "
               "node and set ARMCI_PROGRESS_CPUS=spare, or start one more rank there and set "
               "ARMCI_PROGRESS_RANKS=1.";
    const int busiest = arx_profile_busiest_server(summary);

    if (summary->servers[busiest].busy_seconds < OVERLOADED_BUSY_SHARE * summary->seconds ||
        !server_load_can_be_divided(summary, busiest))
        return NULL;
    if (summary->mode == ARX_POLLING_THREADS)
        return "A server is overloaded. List twice as many processors in ARMCI_PROGRESS_CPUS.";
    return "A server is overloaded. Double ARMCI_PROGRESS_RANKS.";
}

struct arx_advice arx_profile_advise(const struct arx_profile_summary *summary)
{
    struct arx_advice advice = {.count = 0};

    if (summary->seconds < MIN_RUN_SECONDS)
        return advice;
    const double library_seconds = arx_share_of_run(summary, arx_profile_library_seconds(summary));
    const double waiting = share_waiting_for_targets(summary);
    const char *target_advice = summary->node_count > 1 && waiting >= MIN_SHARE_OF_RUN
                                    ? advice_for_slow_targets(summary)
                                    : NULL;

    if (summary->has_oversubscribed_node && library_seconds >= MIN_SHARE_OF_RUN)
        snprintf(advice.lines[advice.count++], sizeof advice.lines[0],
                 "A node has more ranks than processors, and the library's calls take %.0f%% of "
                 "the run. Start fewer ranks on each node, or correct their binding.",
                 100 * library_seconds);
    if (target_advice != NULL)
        snprintf(advice.lines[advice.count++], sizeof advice.lines[0],
                 "Transfers wait for their targets for %.0f%% of the run. %s", 100 * waiting,
                 target_advice);
    return advice;
}
