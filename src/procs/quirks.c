/* The one place that knows vendors. Defects that the library steers clear of on every MPI need no
 * row; doc/mpi.md lists both sorts. */
#include "procs/quirks.h"

#include "procs/mpi_calls.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define RELEASE(major, minor) ((major)*100 + (minor))

struct arx_quirks arx_quirks;

struct row {
    const char *vendor; /* how its version string begins */
    const char *device; /* and what it contains */
    int from, before;
    void (*apply)(struct arx_quirks *quirks);
};

/* Measured with armci-bench. The ch4 device sends from inside the call (ch3 may not), and its local
 * flush of an accumulate waits for the target. */
static void tune_mpich(struct arx_quirks *quirks)
{
    quirks->sends_at_once = true;
    quirks->gets_by_request = true;
    quirks->has_two_channels = true;
    quirks->message_piece = 64 * ARX_KIB;
}

/* open-mpi/ompi issue 6275: wrong sums with derived datatypes. */
static void avoid_typed_accumulates(struct arx_quirks *quirks)
{
    quirks->typed_accumulates = false;
}

/* Seen on Debian's 4.1.4, whose configuration file disables pt2pt and ucx. */
static void name_open_mpi_4_cure(struct arx_quirks *quirks)
{
    quirks->window_cure = "set OMPI_MCA_osc=sm,rdma,pt2pt (mpiexec --mca osc sm,rdma,pt2pt), or "
                          "with MPI_THREAD_MULTIPLE, which pt2pt refuses, OMPI_MCA_osc=sm,ucx";
}

static void name_open_mpi_5_cure(struct arx_quirks *quirks)
{
    quirks->window_cure = "set OMPI_MCA_osc=sm,rdma,ucx (mpiexec --mca osc sm,rdma,ucx)";
}

/* Seen on 4.1.4 (tests/api/handles and busy_target), and plain from osc_pt2pt_passive_target.c. */
static void beware_of_pt2pt(struct arx_quirks *quirks)
{
    quirks->queueing_windows = "pt2pt";
}

/* open-mpi/ompi issues 7393 and 9492, seen on 4.1.4 (tests/api/groups): the rdma component names a
 * backing file by a communicator's number, which disjoint communicators can have in common. */
static void make_windows_in_turn(struct arx_quirks *quirks)
{
    quirks->windows_collide = true;
}

/* Seen on MPICH 4.0.2 (tests/api/handles), whose ucx_rma.h keeps one flag for a target. Its many
 * derivatives go by many names, so only an MPI that is known to be none of them is trusted. */
static void trust_local_flush(struct arx_quirks *quirks)
{
    quirks->puts_hide_local_flush = false;
}

/* pmodels/mpich issue 7886: more than about 450 blocks overflow the header of ucp_am_send_nbx on
 * InfiniBand. These MPIs do not send datatypes that way. */
static void allow_many_blocks(struct arx_quirks *quirks)
{
    quirks->most_blocks = INT_MAX;
}

/* pmodels/mpich pull request 6596, seen on 4.0.2; procs/finalize.c has the cause. */
static void guard_finalize(struct arx_quirks *quirks)
{
    quirks->finalize_hangs = true;
}

static const struct row rows[] = {
    {"MPICH", "ch4:ucx", 0, RELEASE(4, 2), guard_finalize},
    {"MPICH", "", 0, RELEASE(4, 1), allow_many_blocks},
    {"Open MPI", "", 0, INT_MAX, allow_many_blocks},
    {"Open MPI", "", 0, INT_MAX, trust_local_flush},
    {"Open MPI", "", 0, RELEASE(5, 0), beware_of_pt2pt},
    {"Open MPI", "", 0, RELEASE(5, 0), make_windows_in_turn},
    {"MPICH", "ch4", 0, INT_MAX, tune_mpich},
    {"Open MPI", "", 0, RELEASE(4, 1), avoid_typed_accumulates},
    {"Open MPI", "", 0, RELEASE(5, 0), name_open_mpi_4_cure},
    {"Open MPI", "", RELEASE(5, 0), INT_MAX, name_open_mpi_5_cure},
};

static int version_in(const char *text)
{
    char *rest;
    const long major = strtol(text + strcspn(text, "0123456789"), &rest, 10);
    const long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

    return major < 10000 && minor >= 0 && minor < 100 ? (int)RELEASE(major, minor) : 0;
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
    const int version = version_in(library_version);
    struct arx_quirks quirks = {
        .window_cure = "check that this MPI's one-sided support is enabled for your network",
        .typed_accumulates = true,
        .puts_hide_local_flush = true,
        .shares_allocated = standard >= RELEASE(4, 1),
        .most_blocks = 256,
        .message_piece = SIZE_MAX,
        .long_row = 32 * ARX_KIB,
    };

    copy_first_phrase(quirks.library, sizeof quirks.library, library_version);
    for (const struct row *row = rows; row < rows + ARX_COUNT_OF(rows); row++)
        if (strncmp(library_version, row->vendor, strlen(row->vendor)) == 0 &&
            strstr(library_version, row->device) != NULL && row->from <= version &&
            version < row->before)
            row->apply(&quirks);
    return quirks;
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
