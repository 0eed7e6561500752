/* This module builds the profile of the whole job. It sums the counts of all ranks into a summary
 * on rank 0, which then produces the table, the JSON file and the advice from that summary. */
#pragma once

#include "procs/mode.h"
#include "profile/tallies.h"

#include <stdio.h>

/* This struct summarises the run of one rank. All its times are in seconds. */
struct arx_rank_summary {
    int node;               /* the number of the rank's node */
    int server;             /* the index of the rank's server in `servers`, if any */
    double library_seconds; /* the time in all the calls that the profile measures */
    /* The part of `library_seconds` that was spent in collectives and messages. */
    double synchronising_seconds;
    double waiting_seconds; /* the time spent waiting, in MPI or in the library's loops */
    /* The most memory that the program had asked for, and the most that the library held. */
    long peak_allocated_bytes, peak_held_bytes;
};

struct arx_server_summary {
    int first_rank, ranks; /* the lowest served rank, and the number of served ranks */
    long requests;
    double busy_seconds;
};

/* This struct summarises the whole job. The table and the advice are computed from it alone, so a
 * test can fill it in to simulate any job. */
struct arx_profile_summary {
    int rank_count, node_count, server_count;
    double seconds; /* the run time so far */
    bool is_final;  /* false while the job is still running */
    const char *mode_description, *window_kind;
    enum arx_mode mode;
    bool has_oversubscribed_node; /* some node has more ranks than processors that they may use */
    struct arx_profile_totals totals;
    struct arx_rank_summary *ranks;
    struct arx_traffic *targets; /* indexed by target rank, and summed over all origins */
    struct arx_server_summary *servers;
};

/* Starts the profile's clock, and saves the current values of the library's counters and of the
 * server's `load`. The summary subtracts the saved values, because the counting may have begun
 * before the profile did. */
void arx_profile_take_baseline(struct arx_server_load load);
double arx_profile_elapsed(void);

/* Each rank sends this report to rank 0. Rank 0 numbers the nodes and servers later, so in a report
 * `summary.node` is the lowest rank on the sender's node, and `summary.server` is the MPI rank of
 * the sender's server. */
struct arx_rank_report {
    struct arx_rank_summary summary;
    struct arx_server_load load;
};

/* Returns the calling rank's report, in which the caller must still fill in `load`. The function
 * also copies the library's counters into `totals`. `server` is the MPI rank of the caller's
 * server, or -1 if there are no servers. */
struct arx_rank_report arx_profile_describe_caller(struct arx_profile_totals *totals, int server);

/* Gathers the counts of all ranks into `summary`, in which the caller has already set the mode, the
 * window kind and `is_final`. This call is collective. The result is valid only on rank 0, but
 * every rank must call arx_profile_summary_free. */
void arx_profile_gather(const struct arx_profile_record *mine, struct arx_rank_report report,
                        struct arx_profile_summary *summary);
void arx_profile_summary_free(struct arx_profile_summary *summary);

/* Returns the time that all ranks together spent in the library. */
double arx_profile_library_seconds(const struct arx_profile_summary *summary);

/* Returns the index in `summary->servers` of the server that was busy for longest. The job must
 * have servers. */
int arx_profile_busiest_server(const struct arx_profile_summary *summary);

/* The advice has at most two lines: one about nodes with more ranks than processors, and one about
 * targets that are slow to handle transfers. The lines are written into JSON without escaping, so
 * they must not contain quotes or backslashes. */
struct arx_advice {
    int count;
    char lines[2][256];
};

struct arx_advice arx_profile_advise(const struct arx_profile_summary *summary);

void arx_profile_print_table(const struct arx_profile_summary *summary);

/* Writes the profile as JSON. This call is collective: rank 0 writes to `file`, and every other
 * rank passes NULL as `file` and sends its `traffic` to rank 0. */
void arx_profile_write_json(FILE *file, const struct arx_profile_summary *summary,
                            const struct arx_traffic *traffic);

ARX_EXTERN const char *const arx_profile_op_names[ARX_OP_COUNT];
ARX_EXTERN const char *const arx_distance_names[ARX_DISTANCE_COUNT];
ARX_EXTERN const char *const arx_activity_names[ARX_ACTIVITY_COUNT];

static inline double arx_seconds(long nanoseconds)
{
    return (double)nanoseconds * 1e-9;
}

/* Returns the seconds spent on the transfers that `tally` counts, including the time in the waits
 * and fences that completed them. */
static inline double arx_transfer_seconds(const struct arx_tally *tally)
{
    return arx_seconds(tally->nanoseconds + tally->charged_nanoseconds);
}

/* Returns the seconds spent in the calls that `tally` counts, such as fences, minus the time that
 * they spent waiting for transfers. That waiting time is reported with the transfers. */
static inline double arx_activity_seconds(const struct arx_tally *tally)
{
    return arx_seconds(tally->nanoseconds - tally->charged_nanoseconds);
}

/* Converts `seconds`, which is a sum over all ranks, into a fraction of the total run time of all
 * ranks. */
static inline double arx_share_of_run(const struct arx_profile_summary *summary, double seconds)
{
    return seconds / (summary->seconds * summary->rank_count);
}

static inline bool arx_size_class_is_used(const long calls[ARX_OP_COUNT])
{
    return calls[ARX_PUT] + calls[ARX_GET] + calls[ARX_ACC] + calls[ARX_RMW] > 0;
}
