/* This file holds the rules that set arx_quirks for each MPI and release. The comment on each rule
 * says where the behaviour was seen or is documented. A defect that the library avoids on every MPI
 * has no rule. */
#include "procs/quirks.h"

#include "os/rdma.h"
#include "procs/mpi_calls.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define RELEASE(major, minor) ((major)*100 + (minor))
#define LATEST_RELEASE (INT_MAX - 1)

struct arx_quirks arx_quirks;

enum family { UNKNOWN_FAMILY, MPICH_FAMILY, OPEN_MPI_FAMILY };

/* Identifies an MPI by its version string. If the string contains `name`, the MPI is treated as the
 * given `release` of `family`, built for `device`. If `release` is 0 or `device` is NULL, that
 * value is read from the version string. */
struct identity {
    const char *name;
    enum family family;
    int release;
    const char *device;
};

static const struct identity known_mpis[] = {
    {"IBM Spectrum MPI", OPEN_MPI_FAMILY, RELEASE(3, 0), ""},
    {"FUJITSU MPI", OPEN_MPI_FAMILY, RELEASE(4, 0), ""},
    {"Open MPI v", OPEN_MPI_FAMILY, 0, NULL},
    /* Most Intel MPI releases before 2020 use MPICH's older ch3 device, so they count as
     * unknown. */
    {"Intel(R) MPI Library 201", UNKNOWN_FAMILY, 0, ""},
    {"Intel(R) MPI Library", MPICH_FAMILY, LATEST_RELEASE, "ch4:ofi"},
    {"CRAY MPICH version 7", UNKNOWN_FAMILY, 0, ""}, /* Cray MPICH 7 also uses the ch3 device */
    {"CRAY MPICH", MPICH_FAMILY, LATEST_RELEASE, "ch4:ofi"},
    {"MVAPICH Version:", MPICH_FAMILY, LATEST_RELEASE, NULL},
    {"MPICH Version:", MPICH_FAMILY, 0, NULL},
};

struct rule {
    enum family family;
    /* The rule applies only if the MPI's description of its device contains this text. */
    const char *device;
    int from, before; /* the rule applies if from <= release < before */
    void (*apply)(struct arx_quirks *quirks);
};

/* Tunes the library for MPICH's ch4 device, as measured with armci-bench. The ch4 device sends an
 * operation from inside the MPI call that issues it, which ch3 may not do. A local flush of an
 * accumulate waits for the target. Messages of 128 KiB or more take up to six times as long as the
 * same data in short pieces, over TCP and shared memory alike. */
static void tune_ch4(struct arx_quirks *quirks)
{
    quirks->sends_at_once = true;
    quirks->prefers_rget = true;
    quirks->has_two_rma_routes = true;

    quirks->max_piece_bytes = 32 * ARX_KIB;
}

/* Open MPI before 4.1 computes wrong sums in accumulates with derived datatypes (open-mpi/ompi
 * issue 6275). */
static void avoid_derived_type_accumulates(struct arx_quirks *quirks)
{
    quirks->derived_type_accumulates_work = false;
}

/* Sets the advice that is printed if Open MPI 4 cannot make a window. Debian's Open MPI 4.1.4 needs
 * the advice, because its configuration file disables the pt2pt and ucx components. */
static void set_open_mpi_4_window_advice(struct arx_quirks *quirks)
{
    quirks->window_failure_advice =
        "set OMPI_MCA_osc=sm,rdma,pt2pt (mpiexec --mca osc sm,rdma,pt2pt)";
}

/* Open MPI's pt2pt component refuses to make a window at MPI_THREAD_MULTIPLE, and prints a page of
 * help (osc_pt2pt_component.c). Each rank decides alone, so ranks at a lower thread level go on
 * with the collective call, and wait for ever for the ranks that refused. */
static void expect_pt2pt_to_refuse_threads(struct arx_quirks *quirks)
{
    quirks->thread_multiple_prevents_windows = true;
}

static void expect_debian_configuration(struct arx_quirks *quirks)
{
    quirks->reads_debian_parameters = true;
}

static void set_open_mpi_5_window_advice(struct arx_quirks *quirks)
{
    quirks->window_failure_advice = "set OMPI_MCA_osc=sm,rdma,ucx (mpiexec --mca osc sm,rdma,ucx)";
}

/* Switches off the workarounds for two defects of Open MPI 4, on MPIs that do not have them. Open
 * MPI 4's pt2pt component defers operations (osc_pt2pt_passive_target.c). Its rdma component names
 * a window's backing file after the communicator's number, which two disjoint communicators can
 * have in common (open-mpi/ompi issues 7393 and 9492). */
static void clear_open_mpi_4_window_defects(struct arx_quirks *quirks)
{
    quirks->message_queue_component = NULL;
    quirks->concurrent_windows_collide = false;
}

/* Switches off a workaround for MPICH on UCX, on MPIs that do not need it. MPICH's ucx_rma.h keeps
 * one flag for each target that says what a flush must do. A put overwrites the flag, so a local
 * flush can miss earlier operations (shown by tests/api/handles). */
static void trust_local_flush(struct arx_quirks *quirks)
{
    quirks->local_flush_unreliable_after_put = false;
}

/* Switches off a workaround for MPICH on libfabric, on MPIs that do not need it. MPICH on libfabric
 * counts a small put that was sent inline as complete before the put has reached its target
 * (pmodels/mpich pull request 6310). */
static void trust_flush(struct arx_quirks *quirks)
{
    quirks->flush_misses_puts = quirks->gets_overtake_puts = false;
}

/* Removes the limit on the blocks of a datatype, on MPIs that do not need it. Recent MPICH sends a
 * datatype in the header of ucp_am_send_nbx, and on InfiniBand that header overflows at about 450
 * blocks (pmodels/mpich issue 7886). */
static void allow_many_blocks(struct arx_quirks *quirks)
{
    quirks->max_blocks = INT_MAX;
}

/* MPICH on UCX before 4.2 can hang in MPI_Finalize (pmodels/mpich pull request 6596; seen on MPICH
 * 4.0.2). procs/finalize.c explains the cause and holds the workaround. */
static void expect_finalize_to_hang(struct arx_quirks *quirks)
{
    quirks->finalize_hangs = true;
}

/* In MPICH on UCX, a receive from MPI_ANY_SOURCE may never complete if its message has already
 * arrived (seen on MPICH 5.0.2). In that case ucx_recv.h completes an internal request before it
 * has linked that request to the caller's request. */
static void avoid_any_source_receives(struct arx_quirks *quirks)
{
    quirks->any_source_receives_miss_messages = true;
}

/* Lets the library ask MPI, through MPI_T, which folders hold the files of shared windows. Only
 * Open MPI is asked, because MPICH's MPI_T_finalize frees settings that later collectives read
 * (pmodels/mpich issue 7954). */
static void read_folders_through_mpi_t(struct arx_quirks *quirks)
{
    quirks->mpi_t_reports_window_folders = true;
}

/* UCX, libfabric and Open MPI all intercept madvise, so their registration caches notice when the
 * library releases a page. MVAPICH2 does not intercept madvise (see its mem_hooks.c). */
static void trust_memory_hooks(struct arx_quirks *quirks)
{
    quirks->notices_madvise = true;
}

/* If MPICH on libfabric cannot register a window's memory with the network card, it carries out the
 * window's operations by messages (ofi_win.c). */
static void expect_fallback_to_messages(struct arx_quirks *quirks)
{
    quirks->survives_pin_limit = true;
}

/* At MPI_THREAD_MULTIPLE, Open MPI stops using UCX for messages unless UCX was configured with
 * --enable-mt (pml_ucx.c). The job may then silently run over TCP. */
static void expect_threads_to_disable_ucx(struct arx_quirks *quirks)
{
    quirks->thread_multiple_may_disable_rdma = true;
}

/* Switches off the check for a free communicator before MPI_Win_allocate, on MPIs where that call
 * returns an error when no communicator is left. MPICH 4.0.2 crashes instead (see
 * tests/scripts/no_communicators.c). */
static void trust_allocate_to_fail_cleanly(struct arx_quirks *quirks)
{
    quirks->win_allocate_needs_communicator = false;
}

/* Open MPI's MPI_Init reads its thread level from this variable (init.c), in which 3 means
 * MPI_THREAD_MULTIPLE. */
static void use_open_mpi_level_variable(struct arx_quirks *quirks)
{
    quirks->thread_level_variable = "OMPI_MPI_THREAD_LEVEL";
    quirks->thread_multiple_value = "3";
}

/* MPICH on libfabric hands an accumulate to the network card if it can, and otherwise sends it as a
 * message for the target's processor to apply (ofi_rma.h). The two kinds of accumulate lose each
 * other's updates (pmodels/mpich issue 4831; seen on MPICH 4.1.2). */
static void keep_atomics_off_the_card(struct arx_quirks *quirks)
{
    quirks->mixes_atomics = true;
}

/* Open MPI 4's rdma component crashes in a compare-and-swap of 64 bits on the caller itself or on
 * another rank of its node (open-mpi/ompi issue 7967; seen on 4.1.4). */
static void avoid_long_compare_swap(struct arx_quirks *quirks)
{
    quirks->crashing_compare_swap_component = "rdma";
}

/* With a window from MPI_Win_allocate, Open MPI's rdma component on libfabric crashes in the first
 * accumulate (open-mpi/ompi issue 14203). */
static void avoid_win_allocate(struct arx_quirks *quirks)
{
    quirks->win_allocate_crashes = true;
}

/* Whenever a window is made, Open MPI 5's ucx component starts UCX just to work out its own
 * priority, and prints an error if UCX cannot start (osc_ucx_component.c). */
static void expect_window_error_messages(struct arx_quirks *quirks)
{
    quirks->window_attempt_prints_errors = true;
}

/* From release 4.2, MPICH disconnects from the launcher in an exit handler (mpir_pmi.c). The
 * launcher treats a rank that skips this handler as crashed, and kills the job. */
static void expect_exit_handler(struct arx_quirks *quirks)
{
    quirks->disconnects_in_exit_handler = true;
}

/* The table of rules. Every harmless workaround is on by default, so many rules switch a workaround
 * off for an MPI that is known not to need it. */
static const struct rule rules[] = {
    {MPICH_FAMILY, "", 0, INT_MAX, clear_open_mpi_4_window_defects},
    {MPICH_FAMILY, "", 0, RELEASE(4, 1), allow_many_blocks},
    {MPICH_FAMILY, "ch4", 0, INT_MAX, tune_ch4},
    {MPICH_FAMILY, "ch4:ucx", 0, RELEASE(4, 2), expect_finalize_to_hang},
    {MPICH_FAMILY, "ucx", RELEASE(4, 3), INT_MAX, avoid_any_source_receives},
    /* an MPICH that was built without libfabric */
    {MPICH_FAMILY, "ch4:ucx\n", 0, INT_MAX, trust_flush},
    {MPICH_FAMILY, "ch4", 0, INT_MAX, trust_memory_hooks},
    {MPICH_FAMILY, "ch4:ofi", 0, INT_MAX, expect_fallback_to_messages},
    {MPICH_FAMILY, "ofi", 0, INT_MAX, keep_atomics_off_the_card},
    {MPICH_FAMILY, "", RELEASE(4, 2), INT_MAX, expect_exit_handler},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, use_open_mpi_level_variable},
    {OPEN_MPI_FAMILY, "", RELEASE(2, 0), INT_MAX, trust_memory_hooks},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, expect_threads_to_disable_ucx},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, allow_many_blocks},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, trust_local_flush},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, trust_flush},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, trust_allocate_to_fail_cleanly},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, read_folders_through_mpi_t},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(4, 1), avoid_derived_type_accumulates},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(5, 0), set_open_mpi_4_window_advice},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(5, 0), expect_pt2pt_to_refuse_threads},
    {OPEN_MPI_FAMILY, "package: Debian", 0, RELEASE(5, 0), expect_debian_configuration},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(5, 0), avoid_long_compare_swap},
    {OPEN_MPI_FAMILY, "", RELEASE(5, 0), INT_MAX, set_open_mpi_5_window_advice},
    /* The next rules stop at release 9, because vendors give their derivatives of older Open MPI
     * releases version numbers from 9 up. */
    {OPEN_MPI_FAMILY, "", RELEASE(5, 0), RELEASE(9, 0), clear_open_mpi_4_window_defects},
    {OPEN_MPI_FAMILY, "", RELEASE(5, 0), RELEASE(9, 0), expect_window_error_messages},
    {OPEN_MPI_FAMILY, "", RELEASE(6, 0), RELEASE(9, 0), avoid_win_allocate},
};

static int parse_release(const char *text)
{
    char *rest;
    const long major = strtol(text + strcspn(text, "0123456789"), &rest, 10);
    const long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

    return major < 10000 && minor >= 0 && minor < 100 ? (int)RELEASE(major, minor) : 0;
}

static struct identity identify_mpi(const char *library_version)
{
    for (size_t i = 0; i < ARX_COUNT_OF(known_mpis); i++) {
        struct identity identity = known_mpis[i];

        if (strstr(library_version, identity.name) == NULL)
            continue;
        identity.release =
            identity.release != 0 ? identity.release : parse_release(library_version);
        identity.device = identity.device != NULL ? identity.device : library_version;
        return identity;
    }
    return (struct identity){"", UNKNOWN_FAMILY, 0, ""};
}

/* Copies `text` into `phrase` up to the first comma or line end, and replaces each run of white
 * space with a single space. */
static void copy_first_phrase(char *phrase, size_t size, const char *text)
{
    size_t length = 0;

    for (; *text != '\0' && *text != '\n' && *text != ',' && length + 1 < size; text++)
        if (!isspace((unsigned char)*text))
            phrase[length++] = *text;
        else if (length > 0 && phrase[length - 1] != ' ')
            phrase[length++] = ' ';
    phrase[length] = '\0';
}

struct arx_quirks arx_quirks_of(const char *library_version, int standard)
{
    const struct identity mpi = identify_mpi(library_version);
    struct arx_quirks quirks = {
        .window_failure_advice =
            "check that this MPI's one-sided support is enabled for your network",
        /* This is MPICH's variable, and Intel MPI and MVAPICH read it too. */
        .thread_level_variable = "MPIR_CVAR_DEFAULT_THREAD_LEVEL",
        .thread_multiple_value = "MPI_THREAD_MULTIPLE",
        .win_allocate_needs_communicator = true,
        .derived_type_accumulates_work = true,
        .local_flush_unreliable_after_put = true,
        .flush_misses_puts = true,
        /* Slingshot does not order a read after a write, according to the manual page fi_cxi(7). */
        .gets_overtake_puts = arx_has_slingshot(),
        .concurrent_windows_collide = true,
        .message_queue_component = "pt2pt",
        .blocking_accumulate_components = {"rdma", "ucx"},
        /* Open MPI's rdma component may need a target's help for its first operation on that
         * target, but not on Slingshot, which has no connections to set up. */
        .lazy_connection_component = arx_has_slingshot() ? NULL : "rdma",
        .can_query_allocated_window = standard >= RELEASE(4, 1),
        .max_blocks = 256,
        .max_piece_bytes = 4 * ARX_MIB,

        .row_by_row_min_bytes = 32 * ARX_KIB,
    };

    copy_first_phrase(quirks.library, sizeof quirks.library, library_version);
    for (const struct rule *rule = rules; rule < rules + ARX_COUNT_OF(rules); rule++)
        if (rule->family == mpi.family && strstr(mpi.device, rule->device) != NULL &&
            rule->from <= mpi.release && mpi.release < rule->before)
            rule->apply(&quirks);
    return quirks;
}

void arx_quirks_disable_workarounds(struct arx_quirks *quirks)
{
    trust_local_flush(quirks);
    trust_flush(quirks);
    quirks->concurrent_windows_collide = false;
    quirks->derived_type_accumulates_work = true;
}

void arx_quirks_detect(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    int major;
    int minor;

    ARX_MPI(MPI_Get_library_version, text, &length);
    ARX_MPI(MPI_Get_version, &major, &minor);
    arx_quirks = arx_quirks_of(text, RELEASE(major, minor));
}
