/* The modes that an acceptance tries, what it concludes from each run, and its recommendation. */
#include "accept.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A mode is faster than another only if its slowest round, times LEAST_LEAD, still beats the
 * other's quickest. Five rounds of two equal modes fall wholly apart once in 126 tries, and the
 * margin rules out a lead that is steady but too small to matter. */
#define ROUNDS 5
#define LEAST_LEAD 1.1

enum verdict { NOT_NEEDED, RIGHT, WRONG, HUNG, NOT_STARTED, OTHER_MODE, ONE_NODE, FAILED };

static const char *const verdict_names[] = {
    [RIGHT] = "right",
    [WRONG] = "WRONG RESULTS",
    [HUNG] = "HUNG",
    [NOT_STARTED] = "COULD NOT START",
    [OTHER_MODE] = "RAN IN ANOTHER MODE",
    [ONE_NODE] = "RAN ON ONE NODE",
    [FAILED] = "FAILED",
};

/* The sweep's target waits inside the library, whereas the task's targets stay out of it. */
enum workload { SWEEP, TASK, WORKLOADS };

static const char *const benchmarks[WORKLOADS] = {"armci-bench --sweep 1",
                                                  "armci-bench --only 'task of 20 ms'"};

/* The order is that of preference among modes that are equally fast. */
static struct mode {
    const char *name;
    const char *settings;
    const char *expected; /* what the library's mode line must contain */
    int hidden_ranks;
    bool is_variant;       /* it is the mode before it, with hardware RMA switched off */
    bool is_usual_default; /* it needs a run of its own only if the default is another mode */

    enum verdict verdict;
    char description[320]; /* the library's mode line */
    char message[400];     /* the library's first message in a run that failed */
    bool serves_busy_targets;
    double microseconds[WORKLOADS][ROUNDS]; /* sorted once all rounds have run */
} modes[] = {
    {.name = "default", .settings = "", .expected = ""},
    {.name = "default, no hardware RMA",
     .settings = "ARMCI_HARDWARE_RMA=off",
     .expected = "",
     .is_variant = true},
    {.name = "server threads",
     .settings = "ARMCI_PROGRESS_THREAD=on",
     .expected = "server threads",
     .is_usual_default = true},
    {.name = "hidden ranks",
     .settings = "ARMCI_PROGRESS_RANKS=1",
     .expected = "hidden server ranks",
     .hidden_ranks = 1},
    {.name = "hidden ranks, no hardware RMA",
     .settings = "ARMCI_PROGRESS_RANKS=1 ARMCI_HARDWARE_RMA=off",
     .expected = "hidden server ranks",
     .hidden_ranks = 1,
     .is_variant = true},
    {.name = "pure RMA", .settings = "ARMCI_PROGRESS_THREAD=off", .expected = "pure RMA"},
};

static const struct mode *const end_of_modes = modes + sizeof modes / sizeof modes[0];

static const struct acceptance *options;
static FILE *report;
static int rounds;

static bool contains(const char *text, const char *part)
{
    return strstr(text, part) != NULL;
}

/* Returns what follows the label in a run's output, or "". */
static const char *after(const struct run *run, const char *label)
{
    const char *found = strstr(run->output, label);

    return found != NULL ? found + strlen(label) : "";
}

static struct run run_in(const struct mode *mode, const char *tool)
{
    return launch(options, options->ranks_per_node + mode->hidden_ranks, mode->settings, tool,
                  report);
}

static enum verdict judge(const struct run *run, const char *sign_of_start, const char *sign_of_end)
{
    if (contains(run->output, "WRONG"))
        return WRONG;
    if (run->timed_out || contains(run->output, "waited longer than ARMCI_TIMEOUT"))
        return HUNG;
    if (!contains(run->output, sign_of_start))
        return NOT_STARTED;
    return run->status == 0 && contains(run->output, sign_of_end) ? RIGHT : FAILED;
}

static void keep_message(struct mode *mode, const struct run *run)
{
    if (mode->verdict != RIGHT)
        sscanf(after(run, "armci: "), "%399[^\n]", mode->message);
}

static void check_mode(struct mode *mode)
{
    const struct run run = run_in(mode, "armci-check");

    sscanf(after(&run, "mode: "), "%319[^\n]", mode->description);
    mode->serves_busy_targets = !contains(run.output, "NOT SERVED");
    mode->verdict = judge(&run, "window kind: ", "verdict: all right");
    if (mode->verdict == RIGHT && contains(run.output, " ranks on 1 nodes"))
        mode->verdict = ONE_NODE;
    if (mode->verdict == RIGHT && !contains(mode->description, mode->expected))
        mode->verdict = OTHER_MODE;
    keep_message(mode, &run);
    printf("checked %s: %s\n", mode->name, verdict_names[mode->verdict]);
    free(run.output);
}

/* Switching hardware RMA off changes nothing unless the mode used it, or failed before it could
 * say whether it does. */
static bool may_use_hardware_rma(const struct mode *mode)
{
    return *mode->description == '\0' || contains(mode->description, "gets go by RMA");
}

static bool needs_checking(const struct mode *mode)
{
    if (mode->is_usual_default)
        return *modes[0].description != '\0' && !contains(modes[0].description, mode->expected);
    return !mode->is_variant || may_use_hardware_rma(mode - 1);
}

static void time_mode(struct mode *mode, int round)
{
    for (enum workload workload = 0; workload < WORKLOADS && mode->verdict == RIGHT; workload++) {
        char tool[64];

        snprintf(tool, sizeof tool, "%s%s", benchmarks[workload], options->quick ? " --quick" : "");
        const struct run run = run_in(mode, tool);

        mode->verdict = judge(&run, "rank 0 aims at", "geometric mean: ");
        mode->microseconds[workload][round] = strtod(after(&run, "geometric mean: "), NULL) / 1e3;
        keep_message(mode, &run);
        if (mode->verdict != RIGHT)
            printf("timed %s: %s\n", mode->name, verdict_names[mode->verdict]);
        free(run.output);
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool leads_in_a_workload(const struct mode *mode, const struct mode *other)
{
    for (enum workload workload = 0; workload < WORKLOADS && rounds == ROUNDS; workload++)
        if (mode->microseconds[workload][ROUNDS - 1] * LEAST_LEAD <
            other->microseconds[workload][0])
            return true;
    return false;
}

/* Real programs compute, so a mode that leaves a busy target unserved loses whatever its times. */
static bool is_better(const struct mode *mode, const struct mode *other)
{
    if (mode->serves_busy_targets != other->serves_busy_targets)
        return mode->serves_busy_targets;
    return leads_in_a_workload(mode, other) && !leads_in_a_workload(other, mode);
}

static void print_reason(FILE *to, const struct mode *best)
{
    if (modes[0].verdict != RIGHT)
        fputs("The default mode did not pass. Please report that, and attach the report.\n", to);
    else if (best->serves_busy_targets && !modes[0].serves_busy_targets)
        fputs("Unlike the default, this mode serves a rank that is computing.\n", to);
    else if (best != modes)
        fputs("This mode is faster than the default by more than the noise.\n", to);
    else if (rounds < ROUNDS)
        fputs("One round cannot tell a lead from noise, so speeds were not compared.\n", to);
    else
        fputs("No other mode is clearly better than the default.\n", to);
}

static void print_recommendation(FILE *to)
{
    const struct mode *best = NULL;

    for (struct mode *mode = modes; mode < end_of_modes; mode++)
        if (mode->verdict == RIGHT &&
            (best == NULL ||
             (is_better(mode, best) && (modes[0].verdict != RIGHT || is_better(mode, modes)))))
            best = mode;
    if (best == NULL) {
        fputs("Recommendation: none, because no mode passed. The report has each run's output.\n",
              to);
        return;
    }
    fprintf(to, "Recommendation: set %s\n", best == modes ? "nothing" : best->settings);
    print_reason(to, best);
    if (best->hidden_ranks > 0)
        fputs("It takes one more rank on each node, and suits programs that get their ranks from\n"
              "Global Arrays or ARMCI, as NWChem does, and not from MPI_COMM_WORLD.\n",
              to);
    if (!best->serves_busy_targets)
        fputs("In this mode, a rank that is computing holds up the ranks that need its data.\n",
              to);
}

static void print_summary(FILE *to)
{
    fprintf(to, "\n== Summary: two nodes, with %d computing rank%s on each ==\n",
            options->ranks_per_node, options->ranks_per_node == 1 ? "" : "s");
    for (struct mode *mode = modes; mode < end_of_modes; mode++) {
        if (mode->verdict == NOT_NEEDED)
            continue;
        fprintf(to, "\n%s: %s\n", mode->name, verdict_names[mode->verdict]);
        if (*mode->description != '\0')
            fprintf(to, "  mode:  %s\n", mode->description);
        if (*mode->message != '\0')
            fprintf(to, "  armci: %s\n", mode->message);
        if (mode->verdict != RIGHT)
            continue;
        for (enum workload workload = 0; workload < WORKLOADS; workload++) {
            const double *times = mode->microseconds[workload];

            fprintf(to, "  %-6s %.1f us (%.1f to %.1f)\n",
                    workload == SWEEP ? "sweep:" : "task:", times[rounds / 2], times[0],
                    times[rounds - 1]);
        }
        if (!mode->serves_busy_targets)
            fputs("  A rank that is computing is not served.\n", to);
    }
    fputc('\n', to);
    print_recommendation(to);
}

bool accept_cluster(const struct acceptance *given_options, FILE *given_report)
{
    bool all_right = true;

    options = given_options;
    report = given_report;
    rounds = options->quick ? 1 : ROUNDS;
    prepare_environment();
    fprintf(report,
            "armci-check --accept, %sThe output of each run comes first, and the summary last.\n",
            ctime(&(time_t){time(NULL)}));
    for (struct mode *mode = modes; mode < end_of_modes; mode++)
        if (needs_checking(mode))
            check_mode(mode);
    /* The modes take turns, so that a passing load on the network cannot favour one of them. */
    for (int round = 0; round < rounds; round++) {
        printf("timing, round %d of %d\n", round + 1, rounds);
        for (struct mode *mode = modes; mode < end_of_modes; mode++)
            time_mode(mode, round);
    }
    for (struct mode *mode = modes; mode < end_of_modes; mode++) {
        all_right &= mode->verdict == RIGHT || mode->verdict == NOT_NEEDED;
        for (enum workload workload = 0; workload < WORKLOADS; workload++)
            qsort(mode->microseconds[workload], (size_t)rounds, sizeof(double), by_value);
    }
    print_summary(stdout);
    print_summary(report);
    if (fflush(report) != 0 || ferror(report)) {
        fprintf(stderr, "armci-check: cannot write all of %s\n", options->report_path);
        return false;
    }
    printf("The report is in %s\n", options->report_path);
    return all_right;
}
