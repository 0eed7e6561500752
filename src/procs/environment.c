#include "procs/environment.h"

#include "base/settings.h"
#include "os/libraries.h"
#include "os/rdma.h"
#include "procs/mpi_calls.h"
#include "procs/mpi_family.h"
#include "procs/quirks.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *variables_set_by_library[8];
static size_t set_variable_count;

/* The reason why the library did not raise MPI's default thread level, as a phrase for a message.
 * It is NULL if the library did raise the level. */
static const char *why_not_raised =
    "MPI was started before this library was loaded (start it at MPI_THREAD_MULTIPLE)";

static bool is_set(const char *name)
{
    return *arx_settings_variable_or_empty(name) != '\0';
}

static void set_unless_set(const char *name, const char *value)
{
    if (!is_set(name) && setenv(name, value, 1) == 0)
        variables_set_by_library[set_variable_count++] = name;
}

/* Returns whether the launcher's environment variables show that the whole job runs on one node.
 * The result is false if a launcher started the process but its variables do not give the job's
 * layout. */
static bool launcher_shows_one_node(void)
{
    /* In each pair, the first variable gives the number of ranks on this node, and the second gives
     * the number of ranks in the job. */
    static const char *const sizes[][2] = {{"OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE"},
                                           {"MPI_LOCALNRANKS", "PMI_SIZE"},
                                           {"MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_SIZE"},
                                           {"PALS_LOCAL_SIZE", "PMI_SIZE"}};
    static const char *const node_counts[] = {"SLURM_STEP_NUM_NODES", "FLUX_JOB_NNODES"};
    static const char *const ranks[] = {"PMI_RANK",    "PMI_ID",      "PMIX_RANK",
                                        "PALS_RANKID", "ALPS_APP_PE", "OMPI_COMM_WORLD_RANK"};

    /* Check the variables of MPI's own launchers before the variables of the batch system. Under
     * Slurm, these launchers start their daemons with srun, so Slurm's variables describe the
     * daemons and not the MPI job. */
    for (size_t i = 0; i < ARX_COUNT_OF(sizes); i++)
        if (is_set(sizes[i][0]))
            return strcmp(arx_settings_variable_or_empty(sizes[i][0]),
                          arx_settings_variable_or_empty(sizes[i][1])) == 0;
    for (size_t i = 0; i < ARX_COUNT_OF(node_counts); i++)
        if (is_set(node_counts[i]))
            return strcmp(arx_settings_variable_or_empty(node_counts[i]), "1") == 0;
    /* If no launcher has given this process a rank, the process is a job of one rank, and so runs
     * on one node. */
    for (size_t i = 0; i < ARX_COUNT_OF(ranks); i++)
        if (is_set(ranks[i]))
            return false;
    return true;
}

/* Returns whether a list of Open MPI's one-sided components selects pt2pt. A list that contains a
 * caret (^) names the components to exclude. */
static bool selects_pt2pt(const char *components)
{
    return strstr(components, "pt2pt") != NULL && strchr(components, '^') == NULL;
}

/* A list of Open MPI's one-sided components, as the parameter `osc` gives it. It is empty if the
 * parameter has not been set. */
struct component_list {
    char text[256];
};

static struct component_list components_in_file(const char *path)
{
    struct component_list components = {""};
    char line[1024];
    FILE *file = fopen(path, "re");

    if (file == NULL)
        return components;
    while (fgets(line, sizeof line, file) != NULL)
        sscanf(line, " osc = %255[^\n]", components.text);
    fclose(file);
    return components;
}

/* mpiexec passes `--mca osc` on as the variable OMPI_MCA_osc, which overrides the user's parameter
 * file. */
static struct component_list components_of_user(void)
{
    struct component_list components;
    char path[PATH_MAX];

    snprintf(components.text, sizeof components.text, "%s",
             arx_settings_variable_or_empty("OMPI_MCA_osc"));
    snprintf(path, sizeof path, "%s/.openmpi/mca-params.conf",
             arx_settings_variable_or_empty("HOME"));
    return is_set("OMPI_MCA_osc") ? components : components_in_file(path);
}

/* Debian and Ubuntu ship Open MPI 4 with pt2pt switched off, which leaves no component that can
 * make a window over TCP. A job that turns out to have no servers could then not start, so switch
 * pt2pt back on, unless the user or the site has chosen other components. */
static void allow_windows_over_tcp(void)
{
    if (*components_of_user().text == '\0' && !is_set("OMPI_MCA_mca_base_param_files") &&
        strcmp(components_in_file("/etc/openmpi/openmpi-mca-params.conf").text, "^ucx,pt2pt") == 0)
        set_unless_set("OMPI_MCA_osc", "^ucx");
}

struct ucx_properties {
    bool supports_threads;
    int release; /* 100 * major + minor, so 116 for UCX 1.16 */
};

/* Returns the release and thread support of the UCX library that Open MPI will use, or zeros if
 * there is no such library. UCX is linked either into MPI itself or into one of MPI's plug-ins. The
 * two UCX functions called here work before UCX has been initialised. */
static struct ucx_properties examine_ucx(void)
{
    /* The enum and the struct below repeat two constants and ucp_lib_attr_t from UCX's ucp.h,
     * because that header may not be installed. */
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
    return (struct ucx_properties){attributes.max_thread_level == THREAD_MODE_MULTI,
                                   (int)(version[0] * 100 + version[1])};
}

static bool user_has_set_thread_level(void)
{
    return is_set(arx_quirks.thread_level_variable) || is_set("MPICH_DEFAULT_THREAD_LEVEL") ||
           is_set("I_MPI_THREAD_LEVEL_DEFAULT") || is_set("I_MPI_THREAD_LEVEL");
}

/* Returns the reason for not raising MPI's thread level, or NULL if the level should be raised.
 * Unless the user has asked for server threads, the level is left alone whenever raising it might
 * harm the job. */
static const char *reason_not_to_raise_thread_level(struct ucx_properties ucx_properties)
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
    if (arx_quirks.thread_multiple_prevents_windows && selects_pt2pt(components_of_user().text))
        return "Open MPI's pt2pt has been selected, which cannot be used with threads (drop that "
               "choice, unless the program makes MPI windows of its own)";
    if (arx_quirks.thread_multiple_may_disable_rdma && arx_has_rdma_device() &&
        !ucx_properties.supports_threads)
        return "threads could cost Open MPI its RDMA network, since it has no UCX that was built "
               "with --enable-mt (rebuild UCX, or set ARMCI_PROGRESS_THREAD=on if the network does "
               "not need it)";
    return NULL;
}

static void raise_thread_level(void)
{
    set_unless_set(arx_quirks.thread_level_variable, arx_quirks.thread_multiple_value);
    /* Cray MPICH grants no thread level higher than this variable allows. */
    set_unless_set("MPICH_MAX_THREAD_SAFETY", "multiple");
    /* MVAPICH2 does not grant MPI_THREAD_MULTIPLE while it binds ranks to processors itself.
     * Unbound ranks can run more slowly, so turn the binding off only if the user has asked for
     * server threads. */
    if (arx_settings_ask_for_threads())
        set_unless_set("MV2_ENABLE_AFFINITY", "0");
}

static void prepare_network_for_servers(void)
{
    /* A Slingshot card aborts the job when its hardware lists for message matching are full. In
     * hybrid mode, software takes over the matching instead. */
    if (arx_has_slingshot())
        set_unless_set("FI_CXI_RX_MATCH_MODE", "hybrid");
    /* Limit the memory that UCX keeps pinned after message buffers have been freed. The library
     * cannot drop those registrations itself, because Open MPI keeps them apart from the
     * registrations of windows. */
    else if (arx_has_rdma_device())
        set_unless_set("UCX_RCACHE_MAX_UNRELEASED", "4M");
}

/* Sets the variables that work around defects in MPI's atomic operations. They are set whichever
 * mode the job is expected to run in, because any job may fall back to pure RMA. */
static void prepare_network_for_atomics(struct ucx_properties ucx_properties)
{
    if (arx_quirks.mixes_atomics)
        set_unless_set("MPIR_CVAR_CH4_OFI_ENABLE_ATOMICS", "0");
    /* From release 1.16, UCX's default fence reads with a memory key that only mlx5 cards provide
     * (see UCX's rc_verbs_ep.c), and so fails on other cards. Select the weak fence, which needs no
     * key and keeps operations in order as long as the node has only one active port. */
    if (ucx_properties.release >= 116 && arx_active_verbs_ports() == 1 && !arx_has_mlx5_card())
        set_unless_set("UCX_FENCE_MODE", "weak");
}

void arx_environment_prepare(void)
{
    int is_started;

    /* Check first that the program uses the MPI that the library was built for, because with
     * another MPI even the simple calls below could crash. */
    arx_mpi_require_same_family();
    ARX_MPI(MPI_Initialized, &is_started);
    if (is_started)
        return;
    arx_quirks_detect();
    const bool may_use_ucx = arx_quirks.thread_multiple_may_disable_rdma && arx_has_rdma_device() &&
                             !launcher_shows_one_node();
    const struct ucx_properties ucx_properties =
        may_use_ucx ? examine_ucx() : (struct ucx_properties){.release = 0};

    why_not_raised = reason_not_to_raise_thread_level(ucx_properties);
    if (why_not_raised == NULL)
        raise_thread_level();
    if (arx_environment_wants_threads() || arx_settings_peek(ARX_PROGRESS_RANKS) > 0)
        prepare_network_for_servers();
    if (arx_quirks.reads_debian_parameters && !launcher_shows_one_node() &&
        !arx_has_rdma_device() && arx_settings_peek(ARX_PROGRESS_RANKS) == 0)
        allow_windows_over_tcp();
    if (arx_settings_peek(ARX_WORKAROUNDS))
        prepare_network_for_atomics(ucx_properties);
}

void arx_environment_restore(void)
{
    while (set_variable_count > 0)
        unsetenv(variables_set_by_library[--set_variable_count]);
}

bool arx_environment_wants_threads(void)
{
    /* Read the settings again, because the program may have changed them since
     * arx_environment_prepare ran before main. */
    return arx_settings_ask_for_threads() ||
           (why_not_raised == NULL && arx_settings_allow_default_threads());
}

const char *arx_environment_why_no_threads(void)
{
    return why_not_raised != NULL ? why_not_raised
                                  : "MPI was started below MPI_THREAD_MULTIPLE on some rank (let "
                                    "the program ask for that level)";
}
