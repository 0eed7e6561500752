/* This file gathers the profile counts of all ranks into a summary on rank 0. */
#include "profile/summary.h"

#include "base/clock.h"
#include "procs/group.h"

#include <stdlib.h>

const char *const arx_profile_op_names[ARX_OP_COUNT] = {"put", "get", "accumulate", "rmw"};
const char *const arx_distance_names[ARX_DISTANCE_COUNT] = {"self", "node", "network"};
const char *const arx_activity_names[ARX_ACTIVITY_COUNT] = {
    "wait",    "fence",  "progress", "lock",       "unlock", "notify",
    "barrier", "malloc", "free",     "collective", "message"};

/* The baseline holds the clock and the counters as they were when the profile started, so that they
 * can be subtracted later. The counters need not start at zero, because a program may start ARMCI
 * several times, and ranks that act as servers keep counting from one start to the next. */
static struct {
    double clock, waiting_seconds;
    long counters[ARX_COUNTER_COUNT];
    struct arx_server_load load;
} baseline;

void arx_profile_take_baseline(struct arx_server_load load)
{
    for (int counter = 0; counter < ARX_COUNTER_COUNT; counter++)
        baseline.counters[counter] = arx_counters[counter];
    baseline.load = load;
    baseline.waiting_seconds = arx_waits_total_seconds();
    baseline.clock = arx_clock_now();
}

double arx_profile_elapsed(void)
{
    return arx_clock_now() - baseline.clock;
}

struct arx_rank_report arx_profile_describe_caller(struct arx_profile_totals *totals, int server)
{
    struct arx_rank_summary me = {.server = server,
                                  .waiting_seconds =
                                      arx_waits_total_seconds() - baseline.waiting_seconds,
                                  .peak_allocated_bytes = arx_counters[ARX_PEAK_ALLOCATED_BYTES],
                                  .peak_held_bytes = arx_counters[ARX_PEAK_ARENA_BYTES]};

    for (int counter = 0; counter < ARX_COUNTER_COUNT; counter++)
        totals->counters[counter] = arx_counters[counter] - baseline.counters[counter];
    while (!arx_world_is_on_node(me.node))
        me.node++;
    for (int op = 0; op < ARX_OP_COUNT; op++)
        for (int distance = 0; distance < ARX_DISTANCE_COUNT; distance++)
            me.library_seconds += arx_transfer_seconds(&totals->transfers[op][distance]);
    for (int activity = 0; activity < ARX_ACTIVITY_COUNT; activity++) {
        const double seconds = arx_activity_seconds(&totals->activities[activity]);

        me.library_seconds += seconds;
        me.synchronising_seconds += activity >= ARX_ACTIVITY_BARRIER ? seconds : 0;
    }
    return (struct arx_rank_report){.summary = me};
}

/* Copies the ranks' summaries, and numbers the nodes in the order of their lowest ranks. */
static void list_ranks(struct arx_profile_summary *summary, const struct arx_rank_report *reports)
{
    for (int rank = 0; rank < summary->rank_count; rank++) {
        const int lowest_rank_on_node = reports[rank].summary.node;

        summary->ranks[rank] = reports[rank].summary;
        summary->ranks[rank].node = lowest_rank_on_node == rank
                                        ? summary->node_count++
                                        : summary->ranks[lowest_rank_on_node].node;
    }
}

/* Lists the servers in the summary, and numbers them in the order of the lowest rank that each
 * serves. All ranks that share a server report that server's whole load, so the load is taken from
 * only the first of their reports. */
static void list_servers(struct arx_profile_summary *summary, const struct arx_rank_report *reports)
{
    size_t mpi_rank_count = 0;

    for (int rank = 0; rank < summary->rank_count; rank++)
        mpi_rank_count = arx_max(mpi_rank_count, (size_t)reports[rank].summary.server + 1);
    /* numbers[r] is 1 plus the index in summary->servers of the server whose MPI rank is r, or 0 if
     * that server has not been listed yet. */
    int *numbers = arx_new(mpi_rank_count, sizeof *numbers);
    summary->servers = arx_new((size_t)summary->rank_count, sizeof *summary->servers);
    for (int rank = 0; rank < summary->rank_count; rank++) {
        const struct arx_rank_report *report = &reports[rank];
        int *number = &numbers[report->summary.server];

        if (*number == 0) {
            summary->servers[summary->server_count] = (struct arx_server_summary){
                rank, 0, report->load.requests, report->load.busy_seconds};
            *number = ++summary->server_count;
        }
        summary->ranks[rank].server = *number - 1;
        summary->servers[*number - 1].ranks++;
    }
    free(numbers);
}

static void sum_longs(const void *mine, void *sums, size_t bytes)
{
    ARX_MPI_COLLECTIVE(MPI_Reduce, mine, sums, (int)(bytes / sizeof(long)), MPI_LONG, MPI_SUM, 0,
                       arx_world.comm);
}

void arx_profile_gather(const struct arx_profile_record *mine, struct arx_rank_report report,
                        struct arx_profile_summary *summary)
{
    const size_t count = arx_world.rank == 0 ? (size_t)arx_world.size : 1;
    struct arx_rank_report *reports = arx_new(count, sizeof *reports);

    summary->rank_count = arx_world.size;
    summary->seconds = arx_profile_elapsed();
    summary->has_oversubscribed_node =
        !arx_mpi_all(!arx_node_is_oversubscribed(arx_world.node), arx_world.comm);
    summary->ranks = arx_new(count, sizeof *summary->ranks);
    summary->targets = arx_new(count, sizeof *summary->targets);
    report.load.requests -= baseline.load.requests;
    report.load.busy_seconds -= baseline.load.busy_seconds;
    sum_longs(&mine->totals, &summary->totals, sizeof mine->totals);
    sum_longs(mine->traffic, summary->targets, (size_t)arx_world.size * sizeof *mine->traffic);
    ARX_MPI_COLLECTIVE(MPI_Gather, &report, sizeof report, MPI_BYTE, reports, sizeof report,
                       MPI_BYTE, 0, arx_world.comm);
    if (arx_world.rank == 0) {
        list_ranks(summary, reports);
        if (report.summary.server >= 0)
            list_servers(summary, reports);
    }
    free(reports);
}

void arx_profile_summary_free(struct arx_profile_summary *summary)
{
    free(summary->ranks);
    free(summary->targets);
    free(summary->servers);
}

double arx_profile_library_seconds(const struct arx_profile_summary *summary)
{
    double seconds = 0;

    for (int rank = 0; rank < summary->rank_count; rank++)
        seconds += summary->ranks[rank].library_seconds;
    return seconds;
}

int arx_profile_busiest_server(const struct arx_profile_summary *summary)
{
    int busiest = 0;

    for (int server = 1; server < summary->server_count; server++)
        if (summary->servers[server].busy_seconds > summary->servers[busiest].busy_seconds)
            busiest = server;
    return busiest;
}
