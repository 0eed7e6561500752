#include "engine/lifecycle.h"

#include "base/settings.h"
#include "engine/barrier.h"
#include "engine/completion.h"
#include "engine/heap.h"
#include "engine/mode.h"
#include "engine/mutex.h"
#include "engine/notify.h"
#include "engine/profile.h"
#include "procs/finalize.h"
#include "procs/messages.h"
#include "procs/quirks.h"
#include "server/hidden_ranks.h"
#include "server/thread.h"
#include "shape/kernels.h"

#include <stdio.h>

MPI_Comm ARMCI_COMM_WORLD = MPI_COMM_NULL;
struct arx_group *arx_default_group;

static long starts;

/* With hidden ranks that return to the program: whether the last ARMCI_Finalize releases them, and
 * whether the next plain start goes uncounted. */
static bool releases_hidden_ranks, absorbs_start;

void arx_prepare_mpi(int *argc, char ***argv, int level)
{
    if (arx_mpi_is_running())
        return;
    arx_settings_read();
    /* Never unasked: Open MPI 4's pt2pt component makes no window at this level. */
    if (arx_settings[ARX_PROGRESS_THREAD] == ARX_ON && arx_settings[ARX_PROGRESS_RANKS] == 0)
        level = MPI_THREAD_MULTIPLE;
    arx_mpi_init(argc, argv, level);
}

void arx_end_mpi(void)
{
    /* No other thread may be inside MPI when MPI_Finalize begins. */
    arx_server_thread_join();
    if (arx_mpi_is_running())
        ARX_MPI(MPI_Finalize, );
}

static void print_configuration(void)
{
    printf("armci-rma %s\n", ARMCI_RMA_VERSION);
    printf("  MPI: %s%s\n", arx_quirks.library, arx_threaded ? ", MPI_THREAD_MULTIPLE" : "");
    printf("  topology: %d ranks on %d nodes, in domains of %d\n", arx_world.size,
           arx_world.node_count, arx_world.domain_size);
    printf("  mode: %s\n", arx_mode_description());
    printf("  window kind: %s\n", arx_window_kind_names[arx_arena_kind]);
    printf("  kernels: %s\n", arx_kernels->name);
    printf("  progress thread: %s\n",
           arx_router.mode.servers && !arx_router.mode.has_hidden_ranks ? "running" : "none");
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        const struct arx_setting *setting = &arx_setting_table[id];
        char value[32];

        arx_setting_format(setting, arx_settings[id], value, sizeof value);
        printf("  %s=%s\n", setting->name,
               id == ARX_PROFILE && arx_profile_file != NULL ? arx_profile_file : value);
    }
    fflush(stdout);
    arx_settings_warn_of_misspellings();
}

static void shut_down(void)
{
    starts = 0;
    arx_mode_prepare_to_stop();
    arx_fence_all();
    arx_barrier(arx_world.group);
    arx_profile_stop();

    arx_mutex_sets_stop();
    arx_heap_stop();
    arx_notify_stop();
    arx_barrier_stop();
    arx_mode_stop();
    arx_messages_discard();
    arx_default_group = NULL;
    ARMCI_COMM_WORLD = MPI_COMM_NULL;
    arx_world_stop();
    if (releases_hidden_ranks)
        arx_hidden_ranks_release();
    releases_hidden_ranks = absorbs_start = false;
}

static int on_mpi_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    arx_call = "MPI_Finalize";
    if (starts > 0)
        shut_down();
    arx_hidden_ranks_release();
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works. */
static void survive_mpi_finalize(void)
{
    static bool registered;
    int key;

    if (registered)
        return;
    ARX_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &key, NULL);
    ARX_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
    ARX_MPI(MPI_Comm_free_keyval, &key);
    registered = true;
}

static void start_up(MPI_Comm comm)
{
    int level;

    ARX_MPI(MPI_Query_thread, &level);
    arx_threaded = level == MPI_THREAD_MULTIPLE;
    arx_world_start(comm);
    if (!arx_settings[ARX_WORKAROUNDS])
        arx_quirks_trust(&arx_quirks);
    arx_finalize_guard(comm, arx_world.node_count);
    arx_default_group = arx_world.group;
    ARMCI_COMM_WORLD = arx_world.group->public_comm;

    arx_mode_start();
    arx_barrier_start();
    arx_notify_start();
    arx_heap_start();
    arx_profile_start();
    survive_mpi_finalize();
    if (arx_world.rank == 0 && arx_settings[ARX_VERBOSE])
        print_configuration();
}

static void require_same_world(MPI_Comm comm)
{
    int likeness;

    ARX_MPI(MPI_Comm_compare, arx_hidden_ranks_visible(comm), arx_world.group->comm, &likeness);
    if (likeness != MPI_IDENT && likeness != MPI_CONGRUENT)
        arx_fail("comm has other ranks than the world that ARMCI is running on; call "
                 "ARMCI_Finalize until ARMCI_Initialized is 0 first");
}

/* Returns false on a hidden rank, once it has been released. */
static bool start_first(MPI_Comm comm, enum arx_start_kind kind)
{
    const bool had_hidden_ranks = arx_hidden_ranks_directory() != NULL;

    arx_settings_read();
    arx_kernels_choose();
    arx_quirks_detect();
    MPI_Comm world = arx_hidden_ranks_start(comm);
    if (world == MPI_COMM_NULL)
        return false;
    start_up(world);
    /* GA_Initialize_comm adds a plain start that GA_Terminate does not undo, and the hidden ranks
     * must return all the same. */
    releases_hidden_ranks = absorbs_start =
        kind == ARX_START_RETURNING && !had_hidden_ranks && arx_hidden_ranks_directory() != NULL;
    return true;
}

bool arx_start(MPI_Comm comm, enum arx_start_kind kind)
{
    if (starts == 0 && !start_first(comm, kind)) {
        if (kind == ARX_START_RETURNING)
            return false;
        ARX_MPI(MPI_Finalize, );
        exit(0);
    }
    if (starts > 0 && kind != ARX_START_PLAIN)
        require_same_world(comm);
    if (absorbs_start && kind == ARX_START_PLAIN)
        absorbs_start = false;
    else
        starts++;
    return true;
}

void arx_stop(void)
{
    if (starts > 0 && --starts == 0)
        shut_down();
}
