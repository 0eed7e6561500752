#include "procs/environment.h"

#include "base/settings.h"
#include "os/libraries.h"
#include "os/rdma.h"
#include "procs/mpi_calls.h"
#include "procs/mpi_family.h"
#include "procs/quirks.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *our_variables[8];
static size_t our_variable_count;

/* Why the thread level was left alone, or NULL if it was raised. */
static const char *why_not_raised =
    "MPI was started before this library was loaded (start it at MPI_THREAD_MULTIPLE)";

static bool is_set(const char *name)
{
    return *arx_settings_foreign(name) != '\0';
}

static void set_unless_set(const char *name, const char *value)
{
    if (!is_set(name) && setenv(name, value, 1) == 0)
        our_variables[our_variable_count++] = name;
}

/* Returns false where the launcher does not say. */
static bool launcher_shows_one_node(void)
{
    /* Each pair holds the ranks on this node and the ranks of the job. */
    static const char *const sizes[][2] = {{"OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE"},
                                           {"MPI_LOCALNRANKS", "PMI_SIZE"},
                                           {"MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_SIZE"},
                                           {"PALS_LOCAL_SIZE", "PMI_SIZE"}};
    static const char *const node_counts[] = {"SLURM_STEP_NUM_NODES", "FLUX_JOB_NNODES"};
    static const char *const ranks[] = {"PMI_RANK",    "PMI_ID",      "PMIX_RANK",
                                        "PALS_RANKID", "ALPS_APP_PE", "OMPI_COMM_WORLD_RANK"};

    /* MPI's own launchers come first. Under Slurm they start their daemons with srun, and Slurm's
     * variables then describe those daemons. */
    for (size_t i = 0; i < ARX_COUNT_OF(sizes); i++)
        if (is_set(sizes[i][0]))
            return strcmp(arx_settings_foreign(sizes[i][0]), arx_settings_foreign(sizes[i][1])) ==
                   0;
    for (size_t i = 0; i < ARX_COUNT_OF(node_counts); i++)
        if (is_set(node_counts[i]))
            return strcmp(arx_settings_foreign(node_counts[i]), "1") == 0;
    /* A process that no launcher has given a rank is a job by itself. */
    for (size_t i = 0; i < ARX_COUNT_OF(ranks); i++)
        if (is_set(ranks[i]))
            return false;
    return true;
}

/* Whether a list of Open MPI's components includes pt2pt. A list that has a caret excludes. */
static bool selects_pt2pt(const char *components)
{
    return strstr(components, "pt2pt") != NULL && strchr(components, '^') == NULL;
}

/* mpiexec passes `--mca osc` on as the variable, which overrides the user's parameter file. */
static bool user_asks_for_pt2pt(void)
{
    char line[1024];
    char components[256] = "";

    if (is_set("OMPI_MCA_osc"))
        return selects_pt2pt(arx_settings_foreign("OMPI_MCA_osc"));
    snprintf(line, sizeof line, "%s/.openmpi/mca-params.conf", arx_settings_foreign("HOME"));
    FILE *file = fopen(line, "re");
    if (file == NULL)
        return false;
    while (fgets(line, sizeof line, file) != NULL)
        sscanf(line, " osc = %255[^\n]", components);
    fclose(file);
    return selects_pt2pt(components);
}

struct ucx {
    bool supports_threads;
    int release; /* 1.16 as 116 */
};

/* Asks the UCX that Open MPI will use, which is either linked into MPI or into a plug-in beside it.
 * Gives zeros if there is no such UCX. Neither of the two calls needs UCX to be started. */
static struct ucx examine_ucx(void)
{
    /* These restate ucp_lib_attr_t and two constants of ucp.h, which MPI need not install. */
    enum { FIELD_MAX_THREAD_LEVEL = 1, THREAD_MODE_MULTI = 2 };
    struct {
        uint64_t field_mask;
        int max_thread_level;
    } attributes = {.field_mask = FIELD_MAX_THREAD_LEVEL};
    void *plug_in = dlsym(RTLD_DEFAULT, "ucp_lib_query") != NULL
                        ? NULL
                        : arx_library_open_beside(ARX_MPI_LIBRARY_SYMBOL,
                                                  "openmpi{,/lib/openmpi3}/mca_pml_ucx.so");
    void *scope = plug_in != NULL ? plug_in : RTLD_DEFAULT;
    void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(scope, "ucp_get_version");
    void (*query)(void *) = dlsym(scope, "ucp_lib_query");
    unsigned version[3] = {0};

    if (get_version != NULL)
        get_version(&version[0], &version[1], &version[2]);
    if (query != NULL)
        query(&attributes);
    if (plug_in != NULL)
        dlclose(plug_in);
    return (struct ucx){attributes.max_thread_level == THREAD_MODE_MULTI,
                        (int)(version[0] * 100 + version[1])};
}

static bool user_has_set_thread_level(void)
{
    return is_set(arx_quirks.level_variable) || is_set("MPICH_DEFAULT_THREAD_LEVEL") ||
           is_set("I_MPI_THREAD_LEVEL_DEFAULT") || is_set("I_MPI_THREAD_LEVEL");
}

/* Threads that nobody asked for must do no harm, so each doubt leaves the level alone. */
static const char *reason_to_leave_level(struct ucx ucx)
{
    if (user_has_set_thread_level())
        return "MPI's own variable has set its thread level (unset it)";
    if (arx_settings_ask_for_threads())
        return NULL;
    if (!arx_settings_allow_default_threads())
        return "the settings or the site's default leave threads off (set "
               "ARMCI_PROGRESS_THREAD=on)";
    if (launcher_shows_one_node())
        return "the launcher's variables do not show a job on several nodes (set "
               "ARMCI_PROGRESS_THREAD=on)";
    if (arx_quirks.threads_stop_windows && user_asks_for_pt2pt())
        return "Open MPI's pt2pt has been selected, which cannot be used with threads (drop that "
               "choice, unless the program makes MPI windows of its own)";
    if (arx_quirks.threads_drop_rdma && arx_has_rdma_device() && !ucx.supports_threads)
        return "threads could cost Open MPI its RDMA network, since it has no UCX that was built "
               "with --enable-mt (rebuild UCX, or set ARMCI_PROGRESS_THREAD=on if the network does "
               "not need it)";
    return NULL;
}

static void raise_thread_level(void)
{
    set_unless_set(arx_quirks.level_variable, arx_quirks.level_value);
    /* Cray MPICH grants no level above this one. */
    set_unless_set("MPICH_MAX_THREAD_SAFETY", "multiple");
    /* MVAPICH2 grants no threads while it binds the ranks itself. Losing that binding does harm, so
     * it is given up only for threads that the user has asked for. */
    if (arx_settings_ask_for_threads())
        set_unless_set("MV2_ENABLE_AFFINITY", "0");
}

static void prepare_network_for_servers(void)
{
    /* Slingshot's card aborts when its lists of messages are full, unless software may take over.
     */
    if (arx_has_slingshot())
        set_unless_set("FI_CXI_RX_MATCH_MODE", "hybrid");
    /* This bounds the freed memory that stays pinned for messages. Open MPI keeps those
     * registrations apart from the ones of windows, so the library cannot drop them itself. */
    else if (arx_has_rdma_device())
        set_unless_set("UCX_RCACHE_MAX_UNRELEASED", "4M");
}

/* Any job may end up in pure RMA, so these are set whatever mode is expected. */
static void prepare_network_for_atomics(struct ucx ucx)
{
    if (arx_quirks.mixes_atomics)
        set_unless_set("MPIR_CVAR_CH4_OFI_ENABLE_ATOMICS", "0");
    /* From 1.16, UCX's default fence reads with a key that only mlx5 cards provide
     * (rc_verbs_ep.c). The weak fence needs no key, and keeps order as long as there is one port.
     */
    if (ucx.release >= 116 && arx_active_verbs_ports() == 1 && !arx_has_mlx5_card())
        set_unless_set("UCX_FENCE_MODE", "weak");
}

void arx_environment_prepare(void)
{
    int is_started;

    /* With the wrong MPI linked, even the calls below could crash. */
    arx_mpi_require_same_family();
    ARX_MPI(MPI_Initialized, &is_started);
    if (is_started)
        return;
    arx_quirks_detect();
    const bool may_use_ucx =
        arx_quirks.threads_drop_rdma && arx_has_rdma_device() && !launcher_shows_one_node();
    const struct ucx ucx = may_use_ucx ? examine_ucx() : (struct ucx){.release = 0};

    why_not_raised = reason_to_leave_level(ucx);
    if (why_not_raised == NULL)
        raise_thread_level();
    if (arx_environment_wants_threads() || arx_settings_peek(ARX_PROGRESS_RANKS) > 0)
        prepare_network_for_servers();
    if (arx_settings_peek(ARX_WORKAROUNDS))
        prepare_network_for_atomics(ucx);
}

void arx_environment_restore(void)
{
    while (our_variable_count > 0)
        unsetenv(our_variables[--our_variable_count]);
}

bool arx_environment_wants_threads(void)
{
    /* The program may have changed the settings since main began. */
    return arx_settings_ask_for_threads() ||
           (why_not_raised == NULL && arx_settings_allow_default_threads());
}

const char *arx_environment_why_no_threads(void)
{
    return why_not_raised != NULL ? why_not_raised
                                  : "MPI was started below MPI_THREAD_MULTIPLE on some rank (let "
                                    "the program ask for that level)";
}
