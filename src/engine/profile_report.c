/* Gathers the ranks' profiles, and writes them as a table and as JSON. */
#include "engine/profile.h"

#include "base/settings.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const op_names[ARX_OPS] = {"put", "get", "accumulate", "rmw"};
static const char *const distance_names[ARX_DISTANCES] = {"self", "node", "network"};
static const char *const activity_names[ARX_ACTIVITIES] = {
    "wait",   "fence",  "barrier", "lock",       "unlock",
    "notify", "malloc", "free",    "collective", "message"};

/* The sums over all ranks, on rank 0. */
struct summary {
    struct arx_profile totals;
    double seconds;
    double *waited; /* by rank */
};

static double seconds_of(const struct arx_tally *tally)
{
    return (double)tally->nanoseconds * 1e-9;
}

static void print_tally(const char *name, const char *path, const struct arx_tally *tally)
{
    if (tally->calls > 0)
        printf("  %-11s %-8s %13ld %17ld %11.4f %11.3f\n", name, path, tally->calls, tally->bytes,
               seconds_of(tally), seconds_of(tally) * 1e6 / (double)tally->calls);
}

static bool is_used(const long calls[ARX_OPS])
{
    return calls[ARX_PUT] + calls[ARX_GET] + calls[ARX_ACC] + calls[ARX_RMW] > 0;
}

static void print_waiting(const double *waited)
{
    int least = 0;
    int most = 0;
    double mean = 0;

    for (int rank = 0; rank < arx_world.size; rank++) {
        least = waited[rank] < waited[least] ? rank : least;
        most = waited[rank] > waited[most] ? rank : most;
        mean += waited[rank] / arx_world.size;
    }
    printf("  waiting: mean %.4f s, least %.4f s (rank %d), most %.4f s (rank %d); imbalance "
           "%.2f (most / mean)\n",
           mean, waited[least], least, waited[most], most, mean > 0 ? waited[most] / mean : 1);
}

static void print_table(const struct summary *summary)
{
    const struct arx_profile *totals = &summary->totals;
    const long *counters = totals->counters;
    const long lookups = counters[ARX_DATATYPE_HITS] + counters[ARX_DATATYPE_MISSES];

    printf("ARMCI profile: %d ranks on %d nodes, %.3f s; sums over all ranks\n", arx_world.size,
           arx_world.node_count, summary->seconds);
    printf("  %-11s %-8s %13s %17s %11s %11s\n", "operation", "path", "calls", "bytes", "seconds",
           "us/call");
    for (int op = 0; op < ARX_OPS; op++)
        for (int distance = 0; distance < ARX_DISTANCES; distance++)
            print_tally(op_names[op], distance_names[distance], &totals->transfers[op][distance]);
    for (int activity = 0; activity < ARX_ACTIVITIES; activity++)
        print_tally(activity_names[activity], "", &totals->activities[activity]);

    printf("  %-20s %13s %13s %13s %13s\n", "calls up to (bytes)", op_names[ARX_PUT],
           op_names[ARX_GET], op_names[ARX_ACC], op_names[ARX_RMW]);
    for (int size = 0; size < ARX_SIZE_CLASSES; size++) {
        const long *calls = totals->sizes[size];

        if (is_used(calls))
            printf("  %20lu %13ld %13ld %13ld %13ld\n", 1UL << size, calls[ARX_PUT], calls[ARX_GET],
                   calls[ARX_ACC], calls[ARX_RMW]);
    }
    print_waiting(summary->waited);
    printf("  MPI: %ld RMA operations, %ld flushes, %ld local flushes\n",
           counters[ARX_RMA_OPERATIONS], counters[ARX_FLUSHES], counters[ARX_LOCAL_FLUSHES]);
    if (lookups > 0)
        printf("  datatype cache: %.1f%% hits in %ld lookups\n",
               100.0 * (double)counters[ARX_DATATYPE_HITS] / (double)lookups, lookups);
    else
        printf("  datatype cache: no lookups\n");
    fflush(stdout);
}

static void write_tally(FILE *file, const char *before, const char *name,
                        const struct arx_tally *tally)
{
    fprintf(file, "%s\"%s\": {\"calls\": %ld, \"bytes\": %ld, \"seconds\": %.9f}", before, name,
            tally->calls, tally->bytes, seconds_of(tally));
}

/* Everything but the traffic and the closing brace. */
static void write_summary(FILE *file, const struct summary *summary)
{
    const struct arx_profile *totals = &summary->totals;
    const char *separator = "";

    fprintf(file, "{\"format\": \"armci-profile\", \"version\": 1, \"ranks\": %d, \"nodes\": %d, ",
            arx_world.size, arx_world.node_count);
    fprintf(file, "\"seconds\": %.9f,\n\"transfers\": {", summary->seconds);
    for (int op = 0; op < ARX_OPS; op++) {
        fprintf(file, "%s\n \"%s\": ", op > 0 ? "}," : "", op_names[op]);
        for (int distance = 0; distance < ARX_DISTANCES; distance++)
            write_tally(file, distance > 0 ? ",\n  " : "{\n  ", distance_names[distance],
                        &totals->transfers[op][distance]);
    }
    fputs("}},\n\"activities\": {", file);
    for (int activity = 0; activity < ARX_ACTIVITIES; activity++)
        write_tally(file, activity > 0 ? ",\n " : "\n ", activity_names[activity],
                    &totals->activities[activity]);
    fputs("},\n\"sizes\": [", file);
    for (int size = 0; size < ARX_SIZE_CLASSES; size++) {
        if (!is_used(totals->sizes[size]))
            continue;
        fprintf(file, "%s\n {\"up_to\": %lu", separator, 1UL << size);
        for (int op = 0; op < ARX_OPS; op++)
            fprintf(file, ", \"%s\": %ld", op_names[op], totals->sizes[size][op]);
        fputc('}', file);
        separator = ",";
    }
    fputs("],\n\"counters\": {", file);
    for (int counter = 0; counter <= ARX_COLLECTIVES; counter++)
        fprintf(file, "%s\"%s\": %ld", counter > 0 ? ", " : "", arx_counter_names[counter],
                totals->counters[counter]);
    fputs("},\n\"waiting_seconds\": [", file);
    for (int rank = 0; rank < arx_world.size; rank++)
        fprintf(file, "%s%.9f", rank > 0 ? ", " : "", summary->waited[rank]);
    fputs("],\n", file);
}

/* Rank 0 calls for one row at a time, so that it never holds the whole matrix. */
static void write_traffic(FILE *file, const struct arx_tally *mine)
{
    const int longs = arx_world.size * (int)(sizeof *mine / sizeof(long));
    MPI_Comm comm = arx_world.group->comm;
    const char *separator = "";

    if (arx_world.rank != 0) {
        ARX_MPI_WITH(0, MPI_Recv, NULL, 0, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        ARX_MPI_WITH(0, MPI_Send, mine, longs, MPI_LONG, 0, 0, comm);
        return;
    }
    struct arx_tally *received = arx_new((size_t)arx_world.size, sizeof *received);
    fputs("\"traffic\": [", file);
    for (int origin = 0; origin < arx_world.size; origin++) {
        const struct arx_tally *row = origin == 0 ? mine : received;

        if (origin != 0)
            ARX_MPI_WITH(origin, MPI_Sendrecv, NULL, 0, MPI_BYTE, origin, 0, received, longs,
                         MPI_LONG, origin, 0, comm, MPI_STATUS_IGNORE);
        for (int target = 0; target < arx_world.size; target++) {
            if (row[target].calls == 0)
                continue;
            fprintf(file, "%s\n [%d, %d, %ld, %ld, %.9f]", separator, origin, target,
                    row[target].calls, row[target].bytes, seconds_of(&row[target]));
            separator = ",";
        }
    }
    fputs("]}\n", file);
    free(received);
}

/* Collective. A profile that cannot be saved does not spoil the run that it describes. */
static void save(const struct summary *summary, const struct arx_tally *traffic)
{
    const bool wanted = arx_world.rank == 0 && arx_profile_file != NULL;
    FILE *file = wanted ? fopen(arx_profile_file, "we") : NULL;
    bool failed = wanted && file == NULL;
    int saving = file != NULL;

    ARX_MPI_COLLECTIVE(MPI_Bcast, &saving, 1, MPI_INT, 0, arx_world.group->comm);
    if (file != NULL)
        write_summary(file, summary);
    if (saving)
        write_traffic(file, traffic);
    if (file != NULL)
        failed = (ferror(file) | fclose(file)) != 0;
    if (failed)
        arx_warn("cannot save the profile in \"%s\": %s", arx_profile_file, strerror(errno));
}

void arx_profile_report(const struct arx_profile_record *record)
{
    MPI_Comm comm = arx_world.group->comm;
    struct summary summary = {.seconds = record->seconds,
                              .waited = arx_new((size_t)arx_world.size, sizeof(double))};
    /* JSON needs decimal points, whatever the application's locale. */
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);

    ARX_MPI_COLLECTIVE(MPI_Reduce, &record->totals, &summary.totals,
                       sizeof summary.totals / sizeof(long), MPI_LONG, MPI_SUM, 0, comm);
    ARX_MPI_COLLECTIVE(MPI_Gather, &record->seconds_waited, 1, MPI_DOUBLE, summary.waited, 1,
                       MPI_DOUBLE, 0, comm);
    if (arx_world.rank == 0)
        print_table(&summary);
    save(&summary, record->traffic);
    uselocale(before);
    freelocale(plain);
    free(summary.waited);
}
