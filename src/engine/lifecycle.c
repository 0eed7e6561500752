#include "engine/lifecycle.h"

#include "base/settings.h"
#include "engine/barrier.h"
#include "engine/completion.h"
#include "engine/heap.h"
#include "engine/mutex.h"
#include "engine/notify.h"
#include "engine/profile.h"
#include "engine/progress.h"
#include "engine/route.h"
#include "engine/window_choice.h"
#include "path/datatypes.h"
#include "path/staging.h"
#include "procs/finalize.h"
#include "procs/messages.h"
#include "procs/quirks.h"

#include <stdio.h>

MPI_Comm ARMCI_COMM_WORLD = MPI_COMM_NULL;
struct arx_group *arx_default_group;

static long starts;

void arx_start_mpi(int *argc, char ***argv, int level)
{
    if (arx_mpi_is_running())
        return;
    arx_settings_read();
    /* Never unasked: Open MPI 4's pt2pt component makes no window at this level. */
    if (arx_settings[ARX_PROGRESS_THREAD] == ARX_ON)
        level = MPI_THREAD_MULTIPLE;
    arx_mpi_start(argc, argv, level);
}

static void print_configuration(void)
{
    printf("armci-rma %s\n", ARMCI_RMA_VERSION);
    printf("  MPI: %s%s\n", arx_quirks.library, arx_threaded ? ", MPI_THREAD_MULTIPLE" : "");
    printf("  topology: %d ranks on %d nodes, in domains of %d\n", arx_world.size,
           arx_world.node_count, arx_world.domain_size);
    printf("  window kind: %s\n", arx_window_kind_names[arx_arena_kind]);
    printf("  kernels: %s\n", arx_kernels->name);
    printf("  progress thread: %s\n", arx_progress_has_thread() ? "running" : "none");
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        const struct arx_setting *setting = &arx_setting_table[id];
        char value[32];

        arx_setting_format(setting, arx_settings[id], value, sizeof value);
        printf("  %s=%s\n", setting->name,
               id == ARX_PROFILE && arx_profile_file != NULL ? arx_profile_file : value);
    }
    fflush(stdout);
}

static void shut_down(void)
{
    starts = 0;
    arx_fence_all();
    arx_barrier(arx_world.group);
    arx_progress_stop();
    arx_profile_stop();

    arx_mutex_sets_stop();
    arx_heap_stop();
    arx_notify_stop();
    arx_barrier_stop();
    arx_datatypes_stop();
    arx_staging_stop();
    arx_dirty_stop();
    arx_places_forget();
    arx_arenas_stop();
    arx_messages_discard();
    arx_default_group = NULL;
    ARMCI_COMM_WORLD = MPI_COMM_NULL;
    arx_world_stop();
}

static int on_mpi_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    if (starts > 0) {
        arx_call = "MPI_Finalize";
        shut_down();
    }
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

    arx_settings_read();
    arx_kernels_choose();
    arx_quirks_detect();
    ARX_MPI(MPI_Query_thread, &level);
    arx_threaded = level == MPI_THREAD_MULTIPLE;
    arx_world_start(comm);
    arx_finalize_guard(comm, arx_world.node_count);
    arx_default_group = arx_world.group;
    ARMCI_COMM_WORLD = arx_world.group->public_comm;

    arx_dirty_start();
    arx_window_choose();
    arx_barrier_start();
    arx_notify_start();
    arx_heap_start();
    arx_progress_start(arx_arena_kind != ARX_WINDOW_SHARED);
    arx_profile_start();
    arx_route_is_guarded |= arx_profile_is_on;
    survive_mpi_finalize();
    if (arx_world.rank == 0 && arx_settings[ARX_VERBOSE])
        print_configuration();
}

static void require_same_world(MPI_Comm comm)
{
    int likeness;

    ARX_MPI(MPI_Comm_compare, comm, arx_world.group->comm, &likeness);
    if (likeness != MPI_IDENT && likeness != MPI_CONGRUENT)
        arx_fail("comm has other ranks than the world that ARMCI is running on; call "
                 "ARMCI_Finalize until ARMCI_Initialized is 0 first");
}

void arx_start(MPI_Comm comm, bool must_match)
{
    if (starts == 0)
        start_up(comm);
    else if (must_match)
        require_same_world(comm);
    starts++;
}

void arx_stop(void)
{
    if (starts > 0 && --starts == 0)
        shut_down();
}
