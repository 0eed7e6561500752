/* armci-check: tries this installation under the site's launcher, and says what to change. */
#include "check.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum exit_status { ALL_RIGHT, SOMETHING_WRONG, BAD_USAGE, SLOW_TARGETS };

struct options {
    bool strict;
    double patience;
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
        verdicts[placement] = right[placement] ? "right" : "WRONG";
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
          "       armci-check --version\n"
          "Exits with 0 if all is right, and with 1 if not. With --strict, it exits with 3\n"
          "if all is right but a busy target is not served ten times in SECONDS (1).\n",
          status == ALL_RIGHT ? stdout : stderr);
    exit(status);
}

static double parse_patience(const char *text)
{
    char *unit;
    const double seconds = strtod(text, &unit);

    unit += strspn(unit, " ");
    unit += strncasecmp(unit, "s", 1) == 0;
    if (unit[strspn(unit, " ")] == '\0' && seconds > 0 && seconds <= 50)
        return seconds;
    fprintf(stderr, "armci-check: --patience is \"%s\", but takes seconds, above 0 and up to 50\n",
            text);
    exit(BAD_USAGE);
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"strict", no_argument, NULL, 's'},
                                          {"patience", required_argument, NULL, 'p'},
                                          {"version", no_argument, NULL, 'v'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL, 0, NULL, 0}};
    struct options options = {.patience = 1};

    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (letter == 's') {
            options.strict = true;
        } else if (letter == 'p') {
            options.patience = parse_patience(optarg);
        } else if (letter == 'v') {
            printf("armci-check (armci-rma) %s\n", ARMCIX_Version());
            exit(ALL_RIGHT);
        } else {
            exit_with_usage(letter == 'h' ? ALL_RIGHT : BAD_USAGE);
        }
    }
    if (optind < argc)
        exit_with_usage(BAD_USAGE);
    return options;
}

int main(int argc, char **argv)
{
    const struct options options = parse_options(argc, argv);
    enum exit_status status = SOMETHING_WRONG;

    setvbuf(stdout, NULL, _IOLBF, 0);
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
