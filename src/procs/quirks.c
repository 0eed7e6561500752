/* Each rule below names its source. A defect that the library avoids on every MPI needs no rule. */
#include "procs/quirks.h"

#include "os/rdma.h"
#include "procs/mpi_calls.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define RELEASE(major, minor) ((major)*100 + (minor))
#define LATEST (INT_MAX - 1)

struct arx_quirks arx_quirks;

enum family { UNKNOWN, MPICH_FAMILY, OPEN_MPI_FAMILY };

/* An MPI whose version string contains `name` behaves as that `release` of its family, built for
 * that `device`. A release of 0, or a device of NULL, is read from the version string. */
struct identity {
    const char *name;
    enum family family;
    int release;
    const char *device;
};

static const struct identity identities[] = {
    {"IBM Spectrum MPI", OPEN_MPI_FAMILY, RELEASE(3, 0), ""},
    {"FUJITSU MPI", OPEN_MPI_FAMILY, RELEASE(4, 0), ""},
    {"Open MPI v", OPEN_MPI_FAMILY, 0, ""},
    {"Intel(R) MPI Library 201", UNKNOWN, 0, ""}, /* most of these have the ch3 device */
    {"Intel(R) MPI Library", MPICH_FAMILY, LATEST, "ch4:ofi"},
    {"CRAY MPICH version 7", UNKNOWN, 0, ""}, /* likewise */
    {"CRAY MPICH", MPICH_FAMILY, LATEST, "ch4:ofi"},
    {"MVAPICH Version:", MPICH_FAMILY, LATEST, NULL},
    {"MPICH Version:", MPICH_FAMILY, 0, NULL},
};

struct rule {
    enum family family;
    const char *device; /* text that the MPI's description of its device must contain */
    int from, before;   /* the releases that the rule applies to */
    void (*apply)(struct arx_quirks *quirks);
};

/* Measured with armci-bench. The ch4 device sends from inside the call (ch3 may not), and its local
 * flush of an accumulate waits for the target. Its messages of 128 KiB or more take up to six times
 * as long as the same data in short pieces, over TCP and shared memory alike. */
static void tune_ch4(struct arx_quirks *quirks)
{
    quirks->sends_at_once = true;
    quirks->gets_by_request = true;
    quirks->has_two_channels = true;

    quirks->message_piece = 32 * ARX_KIB;
}

/* open-mpi/ompi issue 6275: wrong sums with derived datatypes. */
static void avoid_typed_accumulates(struct arx_quirks *quirks)
{
    quirks->typed_accumulates = false;
}

/* Seen on Debian's 4.1.4, whose configuration file disables pt2pt and ucx. */
static void name_open_mpi_4_cure(struct arx_quirks *quirks)
{
    quirks->window_cure = "set OMPI_MCA_osc=sm,rdma,pt2pt (mpiexec --mca osc sm,rdma,pt2pt)";
}

/* osc_pt2pt_component.c refuses MPI_THREAD_MULTIPLE with a page of help. Each rank decides alone,
 * so ranks at a lower level then wait for ever. */
static void expect_pt2pt_to_refuse_threads(struct arx_quirks *quirks)
{
    quirks->threads_stop_windows = true;
}

static void name_open_mpi_5_cure(struct arx_quirks *quirks)
{
    quirks->window_cure = "set OMPI_MCA_osc=sm,rdma,ucx (mpiexec --mca osc sm,rdma,ucx)";
}

/* For MPIs that lack two defects of Open MPI 4. Its pt2pt component defers operations
 * (osc_pt2pt_passive_target.c). Its rdma component names a backing file after the communicator's
 * number, which disjoint communicators can have in common (open-mpi/ompi issues 7393 and 9492). */
static void trust_windows(struct arx_quirks *quirks)
{
    quirks->deferring_windows = NULL;
    quirks->windows_collide = false;
}

/* For MPIs that lack this defect: MPICH's ucx_rma.h keeps one flag for each target to say what a
 * flush must do, and a put overwrites it (tests/api/handles). */
static void trust_local_flush(struct arx_quirks *quirks)
{
    quirks->puts_hide_local_flush = false;
}

/* For MPIs that lack this defect: on libfabric, MPICH counts an inline put as complete before it
 * has landed (pmodels/mpich pull request 6310). */
static void trust_flush(struct arx_quirks *quirks)
{
    quirks->flush_misses_puts = quirks->gets_overtake_puts = false;
}

/* For MPIs that lack this defect: MPICH sends a datatype in the header of ucp_am_send_nbx, which
 * overflows on InfiniBand at about 450 blocks (pmodels/mpich issue 7886). */
static void allow_many_blocks(struct arx_quirks *quirks)
{
    quirks->max_blocks = INT_MAX;
}

/* pmodels/mpich pull request 6596, seen on 4.0.2; procs/finalize.c has the cause. */
static void guard_finalize(struct arx_quirks *quirks)
{
    quirks->finalize_hangs = true;
}

/* Seen on 5.0.2. If the message is already there, ucx_recv.h completes its inner request before it
 * has tied that to the request that the caller holds. */
static void name_every_source(struct arx_quirks *quirks)
{
    quirks->loses_any_source = true;
}

/* Only Open MPI is asked anything through MPI_T. On MPICH, MPI_T_finalize frees settings that later
 * collectives read (pmodels/mpich issue 7954). */
static void ask_for_folders(struct arx_quirks *quirks)
{
    quirks->names_folders = true;
}

/* UCX, libfabric and Open MPI all intercept madvise. MVAPICH2's mem_hooks.c does not. */
static void trust_memory_hooks(struct arx_quirks *quirks)
{
    quirks->notices_madvise = true;
}

/* MPICH's ofi_win.c uses messages for a window that it cannot register. */
static void expect_fallback_to_messages(struct arx_quirks *quirks)
{
    quirks->survives_pin_limit = true;
}

/* At MPI_THREAD_MULTIPLE, pml_ucx.c withdraws unless UCX was configured with --enable-mt. */
static void watch_for_dropped_ucx(struct arx_quirks *quirks)
{
    quirks->threads_drop_rdma = true;
}

/* MPI_Win_allocate crashes on MPICH 4.0.2 when no communicator is left. This rule is for the MPIs
 * in which it returns an error instead (see tests/scripts/no_communicators.c). */
static void trust_allocate_to_fail_cleanly(struct arx_quirks *quirks)
{
    quirks->allocate_needs_communicator = false;
}

/* Open MPI's init.c. */
static void name_open_mpi_level_variable(struct arx_quirks *quirks)
{
    quirks->level_variable = "OMPI_MPI_THREAD_LEVEL";
    quirks->level_value = "3";
}

/* Seen on 4.1.2. ofi_rma.h hands an accumulate to the card if it can, and sends it as a message
 * otherwise, so the two kinds lose each other's updates (pmodels/mpich issue 4831). */
static void keep_atomics_off_the_card(struct arx_quirks *quirks)
{
    quirks->mixes_atomics = true;
}

/* open-mpi/ompi issue 14203: the rdma component on libfabric crashes in the first accumulate. */
static void avoid_win_allocate(struct arx_quirks *quirks)
{
    quirks->allocate_crashes = true;
}

/* osc_ucx_component.c starts UCX just to rank itself, and prints an error if that fails. */
static void expect_windows_to_complain(struct arx_quirks *quirks)
{
    quirks->windows_complain = true;
}

/* MPICH's mpir_pmi.c. A rank that skips the handler counts as crashed, and the job is killed. */
static void expect_exit_handler(struct arx_quirks *quirks)
{
    quirks->ends_at_exit = true;
}

/* Every harmless workaround is on by default, so many of these rules switch one off. */
static const struct rule rules[] = {
    {MPICH_FAMILY, "", 0, INT_MAX, trust_windows},
    {MPICH_FAMILY, "", 0, RELEASE(4, 1), allow_many_blocks},
    {MPICH_FAMILY, "ch4", 0, INT_MAX, tune_ch4},
    {MPICH_FAMILY, "ch4:ucx", 0, RELEASE(4, 2), guard_finalize},
    {MPICH_FAMILY, "ucx", RELEASE(4, 3), INT_MAX, name_every_source},
    {MPICH_FAMILY, "ch4:ucx\n", 0, INT_MAX, trust_flush}, /* built without libfabric */
    {MPICH_FAMILY, "ch4", 0, INT_MAX, trust_memory_hooks},
    {MPICH_FAMILY, "ch4:ofi", 0, INT_MAX, expect_fallback_to_messages},
    {MPICH_FAMILY, "ofi", 0, INT_MAX, keep_atomics_off_the_card},
    {MPICH_FAMILY, "", RELEASE(4, 2), INT_MAX, expect_exit_handler},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, name_open_mpi_level_variable},
    {OPEN_MPI_FAMILY, "", RELEASE(2, 0), INT_MAX, trust_memory_hooks},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, watch_for_dropped_ucx},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, allow_many_blocks},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, trust_local_flush},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, trust_flush},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, trust_allocate_to_fail_cleanly},
    {OPEN_MPI_FAMILY, "", 0, INT_MAX, ask_for_folders},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(4, 1), avoid_typed_accumulates},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(5, 0), name_open_mpi_4_cure},
    {OPEN_MPI_FAMILY, "", 0, RELEASE(5, 0), expect_pt2pt_to_refuse_threads},
    {OPEN_MPI_FAMILY, "", RELEASE(5, 0), INT_MAX, name_open_mpi_5_cure},
    /* Vendors number their derivatives from 9 up. */
    {OPEN_MPI_FAMILY, "", RELEASE(5, 0), RELEASE(9, 0), trust_windows},
    {OPEN_MPI_FAMILY, "", RELEASE(5, 0), RELEASE(9, 0), expect_windows_to_complain},
    {OPEN_MPI_FAMILY, "", RELEASE(6, 0), RELEASE(9, 0), avoid_win_allocate},
};

static int release_in(const char *text)
{
    char *rest;
    const long major = strtol(text + strcspn(text, "0123456789"), &rest, 10);
    const long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

    return major < 10000 && minor >= 0 && minor < 100 ? (int)RELEASE(major, minor) : 0;
}

static struct identity identify(const char *library_version)
{
    for (size_t i = 0; i < ARX_COUNT_OF(identities); i++) {
        struct identity identity = identities[i];

        if (strstr(library_version, identity.name) == NULL)
            continue;
        identity.release = identity.release != 0 ? identity.release : release_in(library_version);
        identity.device = identity.device != NULL ? identity.device : library_version;
        return identity;
    }
    return (struct identity){"", UNKNOWN, 0, ""};
}

/* Keeps the text up to its first comma or line end, with single spaces. */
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
    const struct identity mpi = identify(library_version);
    struct arx_quirks quirks = {
        .window_cure = "check that this MPI's one-sided support is enabled for your network",
        /* Intel MPI and MVAPICH read MPICH's variable too. */
        .level_variable = "MPIR_CVAR_DEFAULT_THREAD_LEVEL",
        .level_value = "MPI_THREAD_MULTIPLE",
        .allocate_needs_communicator = true,
        .typed_accumulates = true,
        .puts_hide_local_flush = true,
        .flush_misses_puts = true,
        /* fi_cxi(7): Slingshot does not order a read after a write. */
        .gets_overtake_puts = arx_has_slingshot(),
        .windows_collide = true,
        .deferring_windows = "pt2pt",
        .blocking_windows = {"rdma", "ucx"},
        /* Slingshot has no connections, so a look-up never needs the target's help. */
        .lazy_windows = arx_has_slingshot() ? NULL : "rdma",
        .shares_allocated = standard >= RELEASE(4, 1),
        .max_blocks = 256,
        .message_piece = 4 * ARX_MIB,

        .long_row = 32 * ARX_KIB,
    };

    copy_first_phrase(quirks.library, sizeof quirks.library, library_version);
    for (const struct rule *rule = rules; rule < rules + ARX_COUNT_OF(rules); rule++)
        if (rule->family == mpi.family && strstr(mpi.device, rule->device) != NULL &&
            rule->from <= mpi.release && mpi.release < rule->before)
            rule->apply(&quirks);
    return quirks;
}

void arx_quirks_trust(struct arx_quirks *quirks)
{
    trust_local_flush(quirks);
    trust_flush(quirks);
    quirks->windows_collide = false;
    quirks->typed_accumulates = true;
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
