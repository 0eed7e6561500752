/* The advice at the end of a profile. Every rule ends in a change to the job script. Problems that
 * only a change to the program could cure get no advice; the tables show them. */
#include "profile/summary.h"

/* A shorter run is mostly start-up, and a smaller share of a run is not worth a change. */
#define SHORTEST_RUN 0.25
#define SMALLEST_SHARE 0.10

/* What a modest network needs for a transfer. No setting can win this time back. */
#define SECONDS_PER_CALL 10e-6
#define SECONDS_PER_BYTE 2e-9

/* A server's time for receiving requests does not count as busy, so its queue starts to grow long
 * before it is busy for the whole run. */
#define OVERLOADED 0.4

/* Each rank has one server. If a rank gets this share of its server's bytes, then more servers
 * would have nothing to take over. */
#define DOMINANT 0.75

static double time_beyond_network(const struct arx_tally *tally)
{
    const double seconds = arx_transfer_seconds(tally) - SECONDS_PER_CALL * (double)tally->calls -
                           SECONDS_PER_BYTE * (double)tally->bytes;

    return seconds > 0 ? seconds : 0;
}

/* Returns the share of the run in which callers waited for a target to serve them. In pure RMA,
 * accumulates and Rmw calls need the target's help even within a node. */
static double share_waiting_for_service(const struct arx_profile_summary *summary)
{
    double seconds = 0;

    for (enum arx_op op = 0; op < ARX_OPS; op++) {
        seconds += time_beyond_network(&summary->totals.transfers[op][ARX_NETWORK]);
        if (summary->mode == ARX_PURE_RMA && (op == ARX_ACC || op == ARX_RMW))
            seconds += time_beyond_network(&summary->totals.transfers[op][ARX_NODE]);
    }
    return arx_share_of_run(summary, seconds);
}

static bool load_can_be_divided(const struct arx_profile_summary *summary, int server)
{
    size_t all_bytes = 0;
    size_t most_bytes = 0;

    for (int rank = 0; rank < summary->rank_count; rank++)
        if (summary->ranks[rank].server == server) {
            all_bytes += (size_t)summary->targets[rank].all.bytes;
            most_bytes = arx_max(most_bytes, (size_t)summary->targets[rank].all.bytes);
        }
    return (double)most_bytes < DOMINANT * (double)all_bytes;
}

/* Returns why the service is slow and what cures that, or NULL if no setting would. */
static const char *cure_for_slow_service(const struct arx_profile_summary *summary)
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

    if (summary->servers[busiest].busy < OVERLOADED * summary->seconds ||
        !load_can_be_divided(summary, busiest))
        return NULL;
    if (summary->mode == ARX_POLLING_THREADS)
        return "A server is overloaded. List twice as many processors in ARMCI_PROGRESS_CPUS.";
    return "A server is overloaded. Double ARMCI_PROGRESS_RANKS.";
}

struct arx_advice arx_profile_advise(const struct arx_profile_summary *summary)
{
    struct arx_advice advice = {.count = 0};

    if (summary->seconds < SHORTEST_RUN)
        return advice;
    const double in_library = arx_share_of_run(summary, arx_profile_library_seconds(summary));
    const double waiting = share_waiting_for_service(summary);
    const char *cure = summary->node_count > 1 && waiting >= SMALLEST_SHARE
                           ? cure_for_slow_service(summary)
                           : NULL;

    if (summary->has_crowded_node && in_library >= SMALLEST_SHARE)
        snprintf(advice.lines[advice.count++], sizeof advice.lines[0],
                 "A node has more ranks than processors, and the library's calls take %.0f%% of "
                 "the run. Start fewer ranks on each node, or correct their binding.",
                 100 * in_library);
    if (cure != NULL)
        snprintf(advice.lines[advice.count++], sizeof advice.lines[0],
                 "Transfers wait for their targets for %.0f%% of the run. %s", 100 * waiting, cure);
    return advice;
}
