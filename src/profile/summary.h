/* The profile of the whole job. Every rank's counts are summed on rank 0, which makes the table,
 * the JSON file and the advice from that summary. */
#pragma once

#include "procs/mode.h"
#include "profile/tallies.h"

#include <stdio.h>

/* All times in a summary are in seconds. */
struct arx_rank_summary {
    int node;
    int server;           /* an index into the summary's `servers`, if there are any */
    double in_library;    /* in all the calls that the profile times */
    double synchronising; /* the part of in_library spent in collectives and messages */
    double waited;        /* inside MPI and the library's waiting loops; see base/waits.h */
    long peak_allocated_bytes, peak_held_bytes;
};

struct arx_server_summary {
    int first_rank, ranks; /* the lowest rank that it serves, and how many it serves */
    long requests;
    double busy;
};

/* The table and the advice read nothing but this structure, so a test can describe any job. */
struct arx_profile_summary {
    int rank_count, node_count, server_count;
    double seconds;
    bool is_final; /* false while the job is still running */
    const char *mode_description, *window_kind;
    enum arx_mode mode;
    bool has_crowded_node; /* some node has more ranks than processors that they may use */
    struct arx_profile_totals totals;
    struct arx_rank_summary *ranks;
    struct arx_traffic *targets; /* by target, summed over the callers */
    struct arx_server_summary *servers;
};

/* Starts the profile's clock. The library's counters and the server's load may have been running
 * for longer, so this also saves their values, and the summary subtracts them. */
void arx_profile_take_baseline(struct arx_server_load load);
double arx_profile_elapsed(void);

/* What each rank sends to rank 0. Nodes and servers are not numbered yet: in `summary`, `node` is
 * the lowest rank of the node, and `server` is the server's MPI rank. */
struct arx_rank_report {
    struct arx_rank_summary summary;
    struct arx_server_load load;
};

/* Returns the calling rank's report, without the load, and copies the library's counters into
 * `totals`. `server` is the MPI rank of the caller's server, or -1 if there are no servers. */
struct arx_rank_report arx_profile_describe_caller(struct arx_profile_totals *totals, int server);

/* Collective. Completes a summary in which the caller has set the mode, the window kind and
 * is_final. The result is valid only on rank 0, but every rank must free its summary. */
void arx_profile_gather(const struct arx_profile_record *mine, struct arx_rank_report report,
                        struct arx_profile_summary *summary);
void arx_profile_summary_free(struct arx_profile_summary *summary);

/* Returns the time that all ranks together spent in the library. */
double arx_profile_library_seconds(const struct arx_profile_summary *summary);

/* Returns an index into `servers`. The job must have servers. */
int arx_profile_busiest_server(const struct arx_profile_summary *summary);

/* At most one line about crowded nodes and one about slow service. The lines go into JSON as they
 * are, so they must not contain quotes or backslashes. */
struct arx_advice {
    int count;
    char lines[2][256];
};

struct arx_advice arx_profile_advise(const struct arx_profile_summary *summary);

void arx_profile_print_table(const struct arx_profile_summary *summary);

/* Collective. Rank 0 writes to `file`. The other ranks pass NULL, and send it their `traffic`. */
void arx_profile_write_json(FILE *file, const struct arx_profile_summary *summary,
                            const struct arx_traffic *traffic);

ARX_EXTERN const char *const arx_profile_op_names[ARX_OPS];
ARX_EXTERN const char *const arx_distance_names[ARX_DISTANCES];
ARX_EXTERN const char *const arx_activity_names[ARX_ACTIVITIES];

static inline double arx_seconds(long nanoseconds)
{
    return (double)nanoseconds * 1e-9;
}

/* Returns the time in these transfers, including the waits and fences that completed them. */
static inline double arx_transfer_seconds(const struct arx_tally *tally)
{
    return arx_seconds(tally->nanoseconds + tally->charged);
}

/* Returns an activity's own time, without the part that was charged to transfers. */
static inline double arx_activity_seconds(const struct arx_tally *tally)
{
    return arx_seconds(tally->nanoseconds - tally->charged);
}

/* Returns `seconds`, a sum over the ranks, as a fraction of the run time of all ranks together. */
static inline double arx_share_of_run(const struct arx_profile_summary *summary, double seconds)
{
    return seconds / (summary->seconds * summary->rank_count);
}

static inline bool arx_size_class_is_used(const long calls[ARX_OPS])
{
    return calls[ARX_PUT] + calls[ARX_GET] + calls[ARX_ACC] + calls[ARX_RMW] > 0;
}
