/* This file writes the profile as JSON. Users keep old profiles, so new keys may be added to
 * version 1 of the format, but no existing key may change its meaning. */
#include "profile/summary.h"

#include "procs/group.h"

#include <stdlib.h>

static void write_tally(FILE *file, const char *prefix, const char *name,
                        const struct arx_tally *tally)
{
    fprintf(file,
            "%s\"%s\": {\"calls\": %ld, \"bytes\": %ld, \"seconds\": %.9f, "
            "\"charged_seconds\": %.9f}",
            prefix, name, tally->calls, tally->bytes, arx_seconds(tally->nanoseconds),
            arx_seconds(tally->charged_nanoseconds));
}

static void write_totals(FILE *file, const struct arx_profile_totals *totals)
{
    const char *separator = "";

    fputs("\"transfers\": {", file);
    for (int op = 0; op < ARX_OP_COUNT; op++) {
        fprintf(file, "%s\n \"%s\": ", op > 0 ? "}," : "", arx_profile_op_names[op]);
        for (int distance = 0; distance < ARX_DISTANCE_COUNT; distance++)
            write_tally(file, distance > 0 ? ",\n  " : "{\n  ", arx_distance_names[distance],
                        &totals->transfers[op][distance]);
    }
    fputs("}},\n\"activities\": {", file);
    for (int activity = 0; activity < ARX_ACTIVITY_COUNT; activity++)
        write_tally(file, activity > 0 ? ",\n " : "\n ", arx_activity_names[activity],
                    &totals->activities[activity]);
    fputs("},\n\"sizes\": [", file);
    for (int size = 0; size < ARX_SIZE_CLASSES; size++) {
        if (!arx_size_class_is_used(totals->sizes[size]))
            continue;
        fprintf(file, "%s\n {\"up_to\": %lu", separator, 1UL << size);
        for (int op = 0; op < ARX_OP_COUNT; op++)
            fprintf(file, ", \"%s\": %ld", arx_profile_op_names[op], totals->sizes[size][op]);
        fputc('}', file);
        separator = ",";
    }
    fputs("],\n\"counters\": {", file);
    for (int counter = 0; counter <= ARX_COLLECTIVES; counter++)
        fprintf(file, "\"%s\": %ld, ", arx_counter_names[counter], totals->counters[counter]);
    fprintf(file, "\"%s\": %ld},\n", arx_counter_names[ARX_SERVER_REQUESTS],
            totals->counters[ARX_SERVER_REQUESTS]);
}

#define WRITE_BY_RANK(file, summary, key, format, field)                                    \
    do {                                                                                    \
        fputs("\"" key "\": [", file);                                                      \
        for (int rank = 0; rank < (summary)->rank_count; rank++)                            \
            fprintf(file, "%s" format, rank > 0 ? ", " : "", (summary)->ranks[rank].field); \
        fputs("],\n", file);                                                                \
    } while (0)

static void write_servers(FILE *file, const struct arx_profile_summary *summary)
{
    if (summary->server_count > 0)
        WRITE_BY_RANK(file, summary, "server_of_rank", "%d", server);
    fputs("\"servers\": [", file);
    for (int i = 0; i < summary->server_count; i++)
        fprintf(file, "%s\n {\"requests\": %ld, \"busy_seconds\": %.9f}", i > 0 ? "," : "",
                summary->servers[i].requests, summary->servers[i].busy_seconds);
    fputs("],\n", file);
}

static void write_summary(FILE *file, const struct arx_profile_summary *summary)
{
    const struct arx_advice advice = arx_profile_advise(summary);

    fprintf(file,
            "{\"format\": \"armci-profile\", \"version\": 1, \"ranks\": %d, \"nodes\": %d, "
            "\"seconds\": %.9f,\n",
            summary->rank_count, summary->node_count, summary->seconds);
    fprintf(file, "\"final\": %s, \"mode\": \"%s\", \"window_kind\": \"%s\",\n\"advice\": [",
            summary->is_final ? "true" : "false", summary->mode_description, summary->window_kind);
    for (int line = 0; line < advice.count; line++)
        fprintf(file, "%s\n \"%s\"", line > 0 ? "," : "", advice.lines[line]);
    fputs("],\n", file);
    write_totals(file, &summary->totals);
    WRITE_BY_RANK(file, summary, "node_of_rank", "%d", node);
    WRITE_BY_RANK(file, summary, "library_seconds", "%.9f", library_seconds);
    WRITE_BY_RANK(file, summary, "waiting_seconds", "%.9f", waiting_seconds);
    WRITE_BY_RANK(file, summary, "peak_allocated_bytes", "%ld", peak_allocated_bytes);
    WRITE_BY_RANK(file, summary, "peak_arena_bytes", "%ld", peak_held_bytes);
    write_servers(file, summary);
}

/* The JSON file has two lists of (origin, target) pairs of ranks. TRAFFIC gives the calls, bytes
 * and seconds of the origin's transfers to the target. CHARGED gives the seconds that the origin
 * spent waiting for the target in later calls, such as fences. */
enum pair_list { TRAFFIC, CHARGED, PAIR_LIST_COUNT };

static void write_pairs_of_origin(FILE *file, enum pair_list list, int origin,
                                  const struct arx_traffic *traffic, const char **separator)
{
    for (int target = 0; target < arx_world.size; target++) {
        const struct arx_tally *tally = &traffic[target].all;

        if ((list == TRAFFIC ? tally->calls : tally->charged_nanoseconds) == 0)
            continue;
        fprintf(file, "%s\n [%d, %d, ", *separator, origin, target);
        if (list == TRAFFIC)
            fprintf(file, "%ld, %ld, ", tally->calls, tally->bytes);
        fprintf(file, "%.9f]",
                arx_seconds(list == TRAFFIC ? tally->nanoseconds : tally->charged_nanoseconds));
        *separator = ",";
    }
}

static int longs_in_traffic_table(void)
{
    return arx_world.size * (int)(sizeof(struct arx_traffic) / sizeof(long));
}

/* Writes one list of pairs on rank 0. Rank 0 fetches the traffic of one rank at a time, because the
 * traffic between all pairs of a large job would not fit in its memory. */
static void write_pairs(FILE *file, enum pair_list list, const struct arx_traffic *own_traffic)
{
    struct arx_traffic *traffic = arx_new((size_t)arx_world.size, sizeof *traffic);
    const char *separator = "";

    write_pairs_of_origin(file, list, 0, own_traffic, &separator);
    for (int origin = 1; origin < arx_world.size; origin++) {
        ARX_MPI_WITH(origin, MPI_Sendrecv, NULL, 0, MPI_BYTE, origin, 0, traffic,
                     longs_in_traffic_table(), MPI_LONG, origin, 0, arx_world.comm,
                     MPI_STATUS_IGNORE);
        write_pairs_of_origin(file, list, origin, traffic, &separator);
    }
    free(traffic);
}

static void send_traffic_when_asked(const struct arx_traffic *own_traffic)
{
    MPI_Comm comm = arx_world.comm;

    ARX_MPI_WITH(0, MPI_Recv, NULL, 0, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    ARX_MPI_WITH(0, MPI_Send, own_traffic, longs_in_traffic_table(), MPI_LONG, 0, 0, comm);
}

void arx_profile_write_json(FILE *file, const struct arx_profile_summary *summary,
                            const struct arx_traffic *traffic)
{
    if (arx_world.rank != 0) {
        for (int list = 0; list < PAIR_LIST_COUNT; list++)
            send_traffic_when_asked(traffic);
        return;
    }
    write_summary(file, summary);
    fputs("\"traffic\": [", file);
    write_pairs(file, TRAFFIC, traffic);
    fputs("],\n\"charged\": [", file);
    write_pairs(file, CHARGED, traffic);
    fputs("]}\n", file);
}
