/* armci-check: tries this installation under the site's launcher, and says what to change. */
#include "accept.h"
#include "check.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum exit_status { ALL_RIGHT, SOMETHING_WRONG, BAD_USAGE, SLOW_TARGETS };

struct options {
    bool strict;
    double patience;
    bool accepts;
    struct acceptance acceptance;
};

static const struct trial {
    const char *name;
    bool (*works)(enum placement placement);
    const char *cure;
} trials[] = {
    {"contiguous put, acc, get", contiguous_works, "ARMCI_USE_WIN_ALLOCATE=0"},
    {"strided put, acc, get", strided_works, "ARMCI_STRIDED_METHOD=iov"},
    {"vector put, acc, get", vector_works, "ARMCI_IOV_METHOD=batched"},
    {"vector acc, one word twice", repeated_segments_work, "ARMCI_IOV_METHOD=batched"},
    {"small puts, then a fence", small_puts_arrive,
     "ARMCI_PROGRESS_THREAD=1 with ARMCI_HARDWARE_RMA=0"},
    {"fetch-and-add against acc", fetch_and_add_is_atomic, "ARMCI_USE_WIN_ALLOCATE=0"},
    {"strided against plain acc", accumulates_are_atomic,
     "ARMCI_STRIDED_METHOD=iov with ARMCI_IOV_METHOD=batched"},
    {"mutexes", mutexes_work, "ARMCI_PROGRESS_THREAD=1 with ARMCI_HARDWARE_RMA=0"},
    {"groups allocating at once", groups_get_own_memory,
     "OMPI_MCA_osc=sm,ucx or sm,pt2pt (Open MPI 4)"},
};

static bool passes(const struct trial *trial)
{
    const char *verdicts[PLACEMENTS] = {"-", "-"};
    int right[PLACEMENTS] = {true, true};

    for (enum placement placement = 0; placement < PLACEMENTS; placement++) {
        if (partner_of(me, placement) == NO_PARTNER)
            continue;
        ARMCI_Barrier();
        right[placement] = trial->works(placement);
        armci_msg_igop(&right[placement], 1, "min");
        verdicts[placement] = !right[placement]                 ? "WRONG"
                              : partner_of(me, placement) == me ? "right on self"
                                                                : "right";
    }
    const bool all_right = right[WITHIN_NODE] && right[BETWEEN_NODES];
    if (me == 0)
        printf("%-27s %-14s %s\n", trial->name, verdicts[WITHIN_NODE], verdicts[BETWEEN_NODES]);
    if (me == 0 && !all_right)
        printf("  try %s\n", trial->cure);
    return all_right;
}

static void describe_armci(void)
{
    printf("mode: %s\nwindow kind: %s\n", ARMCIX_Mode(), ARMCIX_Window_kind());
    if (partner_of(me, WITHIN_NODE) != me && strstr(ARMCIX_Window_kind(), "shared") == NULL)
        puts("  ranks on one node share no memory; unset ARMCI_SHM, or see why with "
             "ARMCI_VERBOSE=1");
    describe_pages();
    printf("%-27s %-14s %s\n", "", "within a node", "between nodes");
}

static enum exit_status check(struct options options)
{
    bool right = true;
    bool served = true;

    job_start();
    if (me == 0)
        describe_armci();
    for (size_t i = 0; i < sizeof trials / sizeof trials[0]; i++)
        right &= passes(&trials[i]);
    for (enum placement placement = 0; placement < PLACEMENTS; placement++)
        describe_times(placement);
    ARMCI_Barrier();
    for (enum placement placement = 0; placement < PLACEMENTS; placement++)
        served &= busy_target_is_served(placement, options.patience);
    if (me == 0 && !served)
        puts("  try ARMCI_PROGRESS_CPUS=spare, ARMCI_PROGRESS_RANKS=1 or ARMCI_PROGRESS_THREAD=1");
    if (me == 0)
        printf("verdict: %s\n", !right   ? "WRONG RESULTS"
                                : served ? "all right"
                                         : "all right, but slow on busy targets");
    job_stop();
    return !right ? SOMETHING_WRONG : options.strict && !served ? SLOW_TARGETS : ALL_RIGHT;
}

static _Noreturn void exit_with_usage(enum exit_status status)
{
    fputs("Usage: mpiexec -n RANKS armci-check [--strict] [--patience SECONDS]\n"
          "       armci-check --accept --launcher COMMAND [OPTION]...\n"
          "       armci-check --version\n"
          "The first form checks one mode. It exits with 0 if all is right, and with 1 if not.\n"
          "With --strict, it exits with 3 if all is right but a busy target is not served ten\n"
          "times in SECONDS (1).\n"
          "The second form checks and times every mode on two nodes. Run it without a launcher.\n"
          "  --launcher COMMAND  starts {per-node} ranks on each of two nodes, {total} in all:\n"
          "                        'srun -N 2 --ntasks-per-node={per-node}'\n"
          "                        'mpiexec -n {total} -ppn {per-node}'\n"
          "                        'mpiexec -n {total} --map-by ppr:{per-node}:node'\n"
          "  --ranks-per-node N  the ranks that compute (4); some runs start one more\n"
          "  --report FILE       where the report goes (armci-report.txt)\n"
          "  --limit SECONDS     a run that takes longer counts as hung (90)\n"
          "  --quick             time each mode once and roughly, and compare no speeds\n",
          status == ALL_RIGHT ? stdout : stderr);
    exit(status);
}

static _Noreturn void refuse(const char *why)
{
    fprintf(stderr, "armci-check: %s\n", why);
    exit(BAD_USAGE);
}

static double parse_seconds(const char *option, const char *text, int most)
{
    char *unit;
    const double seconds = strtod(text, &unit);

    unit += strspn(unit, " ");
    unit += strncasecmp(unit, "s", 1) == 0;
    if (unit[strspn(unit, " ")] == '\0' && seconds > 0 && seconds <= most)
        return seconds;
    fprintf(stderr, "armci-check: %s is \"%s\", but takes seconds, above 0 and up to %d\n", option,
            text, most);
    exit(BAD_USAGE);
}

static int parse_ranks(const char *text)
{
    char *end;
    const long ranks = strtol(text, &end, 10);

    if (end[strspn(end, " ")] != '\0' || ranks < 1 || ranks > 9999)
        refuse("--ranks-per-node takes a number from 1 to 9999");
    return (int)ranks;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"strict", no_argument, NULL, 's'},
                                          {"patience", required_argument, NULL, 'p'},
                                          {"accept", no_argument, NULL, 'a'},
                                          {"launcher", required_argument, NULL, 'L'},
                                          {"ranks-per-node", required_argument, NULL, 'N'},
                                          {"report", required_argument, NULL, 'R'},
                                          {"limit", required_argument, NULL, 'T'},
                                          {"quick", no_argument, NULL, 'Q'},
                                          {"version", no_argument, NULL, 'v'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL, 0, NULL, 0}};
    struct options options = {
        .patience = 1,
        .acceptance = {
            .launcher = "", .report_path = "armci-report.txt", .ranks_per_node = 4, .limit = 90}};
    bool has_check_option = false;
    bool has_accept_option = false;

    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        has_check_option |= strchr("sp", letter) != NULL;
        has_accept_option |= strchr("LNRTQ", letter) != NULL;
        if (letter == 's') {
            options.strict = true;
        } else if (letter == 'p') {
            options.patience = parse_seconds("--patience", optarg, 50);
        } else if (letter == 'a') {
            options.accepts = true;
        } else if (letter == 'L') {
            options.acceptance.launcher = optarg;
        } else if (letter == 'N') {
            options.acceptance.ranks_per_node = parse_ranks(optarg);
        } else if (letter == 'R') {
            options.acceptance.report_path = optarg;
        } else if (letter == 'T') {
            options.acceptance.limit = parse_seconds("--limit", optarg, 86400);
        } else if (letter == 'Q') {
            options.acceptance.quick = true;
        } else if (letter == 'v') {
            printf("armci-check (armci-rma) %s\n", ARMCIX_Version());
            exit(ALL_RIGHT);
        } else {
            exit_with_usage(letter == 'h' ? ALL_RIGHT : BAD_USAGE);
        }
    }
    if (optind < argc || (options.accepts ? has_check_option : has_accept_option))
        exit_with_usage(BAD_USAGE);
    return options;
}

static enum exit_status run_acceptance(const struct acceptance *acceptance)
{
    if (launcher_started_several())
        refuse("--accept starts its own runs, so run it once and not under a launcher");
    if (strcasestr(acceptance->launcher, "{per-node}") == NULL &&
        strcasestr(acceptance->launcher, "{total}") == NULL)
        refuse("--accept needs a --launcher with {per-node} or {total} in place of its number of "
               "ranks, such as 'srun -N 2 --ntasks-per-node={per-node}'");
    FILE *report = fopen(acceptance->report_path, "we");
    if (report == NULL) {
        fprintf(stderr, "armci-check: cannot write %s: %s\n", acceptance->report_path,
                strerror(errno));
        return BAD_USAGE;
    }
    const bool all_right = accept_cluster(acceptance, report);
    fclose(report);
    return all_right ? ALL_RIGHT : SOMETHING_WRONG;
}

int main(int argc, char **argv)
{
    const struct options options = parse_options(argc, argv);
    enum exit_status status = SOMETHING_WRONG;

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (options.accepts)
        return (int)run_acceptance(&options.acceptance);
    /* A check that hangs should say where. */
    setenv("ARMCI_TIMEOUT", "60", 0);
    armci_msg_init(&argc, &argv);
    /* Describe the job before ARMCI_Init, so that the user sees this even if ARMCI cannot start. */
    describe_mpi_job();
    describe_system();
    if (launcher_matches_mpi())
        status = check(options);
    armci_msg_finalize();
    return (int)status;
}
