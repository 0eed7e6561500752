#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "harness.h"
#include "two_cores.h"

#include <armci.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_SAMPLES 15
/* A slow row stops sampling after this many seconds, once it has enough for a median. */
#define ROW_SECONDS 0.25
#define SWEEP_ROW_SECONDS 0.01
#define FEWEST_SAMPLES 3

#ifdef ARMCI_RMA_VERSION
#include <armcix.h>
#define VERSION_TEXT ARMCI_RMA_VERSION
#else
#define VERSION_TEXT "built on another ARMCI"
#endif

struct bench bench = {.target = -1};

static const char *program, *csv_path;
static struct filter {
    const char *text;
    bool has_matched;
} * filters;
static int filter_count;
static FILE *csv;
static int rows_reported;
static double sum_of_log_seconds;
/* The latency between the two cores, before and after the row that is being reported, or zero. */
static double core_latency[2];

static _Noreturn void quit(int status, const char *what, const char *detail)
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0)
        sleep(2);
    fprintf(stderr, "%s: %s%s\n", program, what, detail);
    usleep(100000);
    MPI_Abort(MPI_COMM_WORLD, status);
    exit(status);
}

static _Noreturn void print_usage(FILE *to, int status)
{
    fprintf(to,
            "Usage: mpiexec -n 2 %s [OPTION]...\n"
            "  --only TEXT        only the rows whose name contains TEXT; may be repeated\n"
            "  --sweep SEED       draw sizes, shapes and depths at random, in place of fixed rows\n"
            "  --csv FILE         also save the rows as CSV\n"
            "  --target RANK      the rank that rank 0 aims at (the last)\n"
            "  --threads          start MPI with MPI_THREAD_MULTIPLE\n"
            "  --sleeping-target  the target sleeps, for an ARMCI whose server needs its core\n"
            "  --waiting-target   the target stays in MPI even with --two-cores, for pure RMA\n"
            "  --two-cores        for simulated nodes: one core for rank 0, one for the far side\n"
            "  --quick            few samples: checks the data, but times roughly\n"
            "  --version          print the version\n",
            program);
    exit(status);
}

static int number_option(const char *option, const char *text, const char *meaning)
{
    char *end;
    const long number = strtol(text, &end, 10);

    if (end == text || end[strspn(end, " ")] != '\0' || number < 0 || number > INT_MAX) {
        fprintf(stderr, "%s: %s is \"%s\", but takes %s\n", program, option, text, meaning);
        exit(2);
    }
    return (int)number;
}

void bench_start_mpi(int *argc, char ***argv, const char *usage_name)
{
    static const struct option options[] = {
        {"only", required_argument, NULL, 'o'},     {"sweep", required_argument, NULL, 'w'},
        {"csv", required_argument, NULL, 'c'},      {"target", required_argument, NULL, 't'},
        {"threads", no_argument, NULL, 'm'},        {"sleeping-target", no_argument, NULL, 's'},
        {"waiting-target", no_argument, NULL, 'a'}, {"two-cores", no_argument, NULL, '2'},
        {"quick", no_argument, NULL, 'q'},          {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},           {NULL, 0, NULL, 0}};
    bool threads = false;
    bool two_cores = false;
    bool target_waits = false;
    int provided;

    program = usage_name;
    filters = bench_allocate(*argc, sizeof *filters);
    for (int option; (option = getopt_long(*argc, *argv, "h", options, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            print_usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
        if (option == 'v') {
            printf("%s (armci-rma) %s\n", program, VERSION_TEXT);
            exit(0);
        }
        if (option == 'o')
            filters[filter_count++].text = optarg;
        csv_path = option == 'c' ? optarg : csv_path;
        if (option == 't')
            bench.target = number_option("--target", optarg, "a rank");
        if (option == 'w')
            bench.sweep_seed = number_option("--sweep", optarg, "a seed from 0 to 2147483647");
        bench.sweeps |= option == 'w';
        threads |= option == 'm';
        bench.target_sleeps |= option == 's' || option == '2';
        target_waits |= option == 'a';
        two_cores |= option == '2';
        bench.quick |= option == 'q';
    }
    bench.target_sleeps &= !target_waits;
    if (optind < *argc)
        print_usage(stderr, 2);
    if (threads)
        MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(argc, argv);
    if (two_cores && !two_cores_start())
        quit(2, "--two-cores needs all processes unbound, on one machine with two processors", "");
}

static void find_rank_0s_node(void)
{
    MPI_Comm node;
    int first = bench.me;

    MPI_Comm_split_type(bench.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&first, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    bench.neighbour = first == 0 && bench.me != 0 ? bench.me : -1;
    MPI_Allreduce(MPI_IN_PLACE, &bench.neighbour, 1, MPI_INT, MPI_MAX, bench.comm);
    MPI_Bcast(&first, 1, MPI_INT, bench.target, bench.comm);
    bench.target_is_near = first == 0;
}

/* armci-bench-compare reads the mode from these lines. */
static void print_heading(int hidden_ranks)
{
    printf("%d ranks; rank 0 aims at rank %d, on %s node\n", bench.nproc, bench.target,
           bench.target_is_near ? "the same" : "another");
#if ARMCI_RMA_VERSION_MAJOR >= 2
    printf("mode: %s\n", ARMCIX_Mode());
#endif
    if (hidden_ranks > 0)
        printf("hidden ranks: %d\n", hidden_ranks);
    for (char **variable = environ; *variable != NULL; variable++)
        if (strncmp(*variable, "ARMCI_", 6) == 0)
            printf("setting: %s\n", *variable);
    printf("%-42s %12s %9s   %-14s %12s %7s\n", "row", "ns", "GB/s", "limit", "ns", "ratio");
}

void bench_begin(const int *ranks, int count)
{
    MPI_Group world;
    MPI_Group group;
    int started;

    MPI_Comm_size(MPI_COMM_WORLD, &started);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &bench.comm);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    MPI_Comm_rank(bench.comm, &bench.me);
    bench.nproc = count;
    if (bench.target >= count)
        quit(2, "--target is beyond the last rank", "");
    if (bench.target < 0)
        bench.target = count - 1;
    /* Hidden ranks do the serving, and may need the target's core. */
    bench.target_sleeps |= started > count;
    find_rank_0s_node();
    if (bench.me != 0)
        return;
    if (csv_path != NULL && (csv = fopen(csv_path, "w")) == NULL)
        quit(2, "cannot write the file of --csv: ", strerror(errno));
    if (csv != NULL)
        fputs("row,placement,bytes,ns,limit,limit_ns,core_ns_before,core_ns_after\n", csv);
    print_heading(started - count);
}

/* MPICH 4.0 can hang in MPI_Finalize over TCP, unless every pair of ranks has exchanged a message
 * and all have then left MPI for a while. Not every ARMCI sees to that. */
static void settle_connections(void)
{
    for (int step = 1; step < bench.nproc; step++)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (bench.me + step) % bench.nproc, 0, NULL, 0, MPI_BYTE,
                     (bench.me + bench.nproc - step) % bench.nproc, 0, bench.comm,
                     MPI_STATUS_IGNORE);
    MPI_Barrier(bench.comm);
    bench_sleep(bench.target_is_near ? 0 : 0.2);
}

int bench_end(void)
{
    int status = 0;

    for (int i = 0; bench.me == 0 && i < filter_count; i++)
        if (!filters[i].has_matched)
            fprintf(stderr, "%s: no row has \"%s\" in its name\n", program, filters[i].text);
    free(filters);
    if (bench.me == 0 && rows_reported == 0) {
        status = 2;
    } else if (csv != NULL && fclose(csv) != 0) {
        fprintf(stderr, "%s: cannot write %s: %s\n", program, csv_path, strerror(errno));
        status = 2;
    } else if (bench.me == 0) {
        /* armci-check --accept reads this line. Not all of the fixed rows are times. */
        if (bench.sweeps || filter_count > 0)
            printf("geometric mean: %.1f ns\n", 1e9 * exp(sum_of_log_seconds / rows_reported));
        printf("%d rows, and all data was right\n", rows_reported);
    }
    fflush(stdout);
    settle_connections();
    MPI_Comm_free(&bench.comm);
    MPI_Finalize();
    return status;
}

bool bench_wants(const char *name)
{
    bool is_wanted = filter_count == 0;

    for (int i = 0; i < filter_count; i++)
        if (strcasestr(name, filters[i].text) != NULL)
            is_wanted = filters[i].has_matched = true;
    return is_wanted;
}

static bool sleeps_in_join(int rank)
{
    return rank != 0 && (rank != bench.target || bench.target_sleeps);
}

void bench_join(void)
{
    for (int rank = 1; bench.me == 0 && rank < bench.nproc; rank++)
        if (sleeps_in_join(rank))
            MPI_Send(NULL, 0, MPI_BYTE, rank, 0, bench.comm);
    if (sleeps_in_join(bench.me)) {
        MPI_Request wake_up;
        int done = 0;

        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, bench.comm, &wake_up);
        while (MPI_Test(&wake_up, &done, MPI_STATUS_IGNORE), !done)
            bench_sleep(0.002);
    }
    ARMCI_Barrier();
}

static double time_once(const struct row *row, action *run, long repeats)
{
    if (row->is_collective)
        MPI_Barrier(bench.comm);
    const double began = MPI_Wtime();
    run(repeats);
    double seconds = MPI_Wtime() - began;
    if (row->is_collective)
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, bench.comm);
    return seconds;
}

static long repeats_for(const struct row *row, action *run)
{
    const double enough = bench.quick ? 1e-4 : bench.sweeps ? 2.5e-4 : 2e-3;
    long repeats = 1;

    time_once(row, run, 1);
    /* Long enough twice running, since once may be an interruption. */
    for (int long_runs = 0; long_runs < (bench.quick ? 1 : 2);) {
        long_runs = time_once(row, run, repeats) < enough ? 0 : long_runs + 1;
        repeats *= long_runs == 0 ? 2 : 1;
    }
    return repeats;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_median(double *times, int count)
{
    qsort(times, (size_t)count, sizeof *times, by_value);
    return times[count / 2];
}

void bench_time_and_report(const struct row *row)
{
    action *const runs[] = {row->run, row->limit};
    const int contestants = row->limit != NULL ? 2 : 1;
    double times[2][MAX_SAMPLES] = {{0}};
    double spent = 0;
    long repeats[2];
    int samples = 0;

    for (int i = 0; i < contestants; i++)
        repeats[i] = repeats_for(row, runs[i]);
    core_latency[0] = bench.me == 0 ? two_cores_latency() : 0;
    do {
        for (int i = 0; i < contestants; i++) {
            const double seconds = time_once(row, runs[i], repeats[i]);

            times[i][samples] = seconds / (double)repeats[i];
            spent += seconds;
        }
        samples++;
    } while (
        !bench.quick && samples < MAX_SAMPLES &&
        (samples < FEWEST_SAMPLES || spent < (bench.sweeps ? SWEEP_ROW_SECONDS : ROW_SECONDS)));
    core_latency[1] = bench.me == 0 ? two_cores_latency() : 0;
    bench_report(row, bench_median(times[0], samples), bench_median(times[1], samples));
    core_latency[0] = core_latency[1] = 0;
}

void bench_measure(const struct row *row)
{
    if (!bench_wants(row->name))
        return;
    if (row->is_collective) {
        bench_time_and_report(row);
    } else if (bench.me == 0) {
        two_cores_pause_neighbours(true);
        bench_time_and_report(row);
        two_cores_pause_neighbours(false);
    }
    bench_join();
}

void bench_report(const struct row *row, double seconds, double limit_seconds)
{
    if (bench.me != 0)
        return;
    rows_reported++;
    sum_of_log_seconds += log(seconds);
    printf("%-42s %12.1f ", row->name, seconds * 1e9);
    if (row->bytes > 0)
        printf("%9.3f", (double)row->bytes / seconds * 1e-9);
    else
        printf("%9s", "");
    if (limit_seconds > 0)
        printf("   %-14s %12.1f %7.3f", row->limit_name, limit_seconds * 1e9,
               seconds / limit_seconds);
    putchar('\n');
    fflush(stdout);
    if (csv != NULL)
        fprintf(csv, "\"%s\",%s,%ld,%.2f,%s,%.2f,%.0f,%.0f\n", row->name,
                bench.target_is_near ? "node" : "network", row->bytes, seconds * 1e9,
                limit_seconds > 0 ? row->limit_name : "", limit_seconds * 1e9,
                core_latency[0] * 1e9, core_latency[1] * 1e9);
}

void bench_require(bool is_right, const char *name)
{
    if (!is_right)
        quit(1, "WRONG DATA in row: ", name);
}

void *bench_allocate(long count, size_t size)
{
    const size_t bytes = ((size_t)count * size + 4096) / 4096 * 4096;
    void *memory = aligned_alloc(4096, bytes);

    if (memory == NULL)
        quit(2, "out of memory", "");
    return memset(memory, 0, bytes);
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void bench_compute(double seconds)
{
    for (const double end = now() + seconds; now() < end;)
        continue;
}

void bench_sleep(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}
