#include "runtime/lifecycle.h"

#include "base/settings.h"
#include "malloc/memget.h"
#include "memory/admission.h"
#include "os/libraries.h"
#include "procs/environment.h"
#include "procs/finalize.h"
#include "procs/messages.h"
#include "procs/quirks.h"
#include "runtime/hint.h"
#include "runtime/mode.h"
#include "runtime/mpi_finalize.h"
#include "runtime/profiling.h"
#include "server/hidden_ranks.h"
#include "server/thread.h"
#include "shape/kernels.h"
#include "sync/barrier.h"
#include "sync/combining.h"
#include "sync/mutex.h"
#include "sync/notify.h"
#include "transfer/fence.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

MPI_Comm ARMCI_COMM_WORLD = MPI_COMM_NULL;
struct arx_group *arx_default_group;

static long starts;

/* Whether the last ARMCI_Finalize releases hidden ranks that return to the program. */
static bool releases_hidden_ranks;

/* GA_Initialize_comm calls ARMCI_Init_mpi_comm and then ARMCI_Init, but GA_Terminate calls
 * ARMCI_Finalize only once. So that second start must not count. */
static bool next_init_is_uncounted;

/* The communicator of armci_msg_init. */
static MPI_Comm announced_world = MPI_COMM_NULL;
/* Whether armci_msg_init has already chosen the ranks to hide, so that the next start must not do
 * it again. */
static bool announced_world_is_examined;

/* The program has asked for its rank or size while no rank was hidden. */
static atomic_bool has_seen_every_rank;

/* These are Global Arrays' own symbols, and NULL in a program that does not link it. */
extern int ga_starts_from_c __asm__("_ga_initialize_c") __attribute__((weak));
extern int ga_starts_from_fortran __asm__("_ga_initialize_f") __attribute__((weak));
int ga_is_running(void) __asm__("pnga_initialized") __attribute__((weak));

/* This is here, and not in procs/environment.c, because every static link includes this file. */
ARX_CONSTRUCTOR static void prepare_environment(void)
{
    arx_environment_prepare();
}

void arx_prepare_mpi(int *argc, char ***argv, int level)
{
    if (arx_mpi_is_running())
        return;
    arx_settings_read();
    arx_world_watch();
    arx_mpi_init(argc, argv, arx_environment_wants_threads() ? MPI_THREAD_MULTIPLE : level);
    arx_waits_stop();
}

static void print_configuration(void)
{
    printf("armci-rma %s\n", ARMCI_RMA_VERSION);
    printf("  MPI: %s%s\n", arx_quirks.library,
           arx_world.is_thread_multiple ? ", MPI_THREAD_MULTIPLE" : "");
    printf("  topology: %d ranks on %d nodes, in domains of %d\n", arx_world.size,
           arx_world.node_count, arx_world.domain_size);
    printf("  mode: %s\n", arx_mode_description());
    if (arx_mode() == ARX_PURE_RMA && !arx_world.all_are_threaded)
        printf("  no server threads, because %s\n", arx_environment_why_no_threads());
    printf("  window kind: %s\n", arx_window_kind_name(arx_arenas.kind));
    printf("  kernels: %s\n", arx_kernels->name);

    printf("  default progress: %s\n", arx_default_progress);
    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        const struct arx_setting *setting = &arx_setting_table[id];
        char value[32];

        arx_setting_format(setting, arx_settings[id], value, sizeof value);
        printf("  %s=%s\n", setting->name,
               id == ARX_PROFILE && arx_profile_file != NULL ? arx_profile_file : value);
    }
    fflush(stdout);
    arx_settings_warn_of_ignored();
}

static void shut_down(void)
{
    starts = 0;
    arx_mode_prepare_to_stop();
    arx_fence_all();
    arx_barrier(arx_world.group);
    arx_hint_stop();
    arx_profile_stop();

    arx_mutex_sets_stop();
    arx_heap_stop();
    arx_combining_stop();
    arx_notify_stop();
    arx_barrier_stop();
    arx_mode_stop();
    arx_messages_discard();
    arx_default_group = NULL;
    ARMCI_COMM_WORLD = MPI_COMM_NULL;
    arx_groups_stop();
    arx_world_stop();
    if (releases_hidden_ranks)
        arx_hidden_ranks_release();
    /* A tool's MPI_Finalize may run a collective over all ranks before the library hears of it. The
     * hidden ranks must be on their way there by then. */
    else if (arx_hidden_ranks_exist() && arx_mpi_finalize_is_wrapped())
        arx_hidden_ranks_dismiss();
    releases_hidden_ranks = next_init_is_uncounted = false;
}

void arx_end_mpi(void)
{
    if (starts > 0)
        shut_down();
    arx_hidden_ranks_release();
    announced_world = MPI_COMM_NULL;
    if (arx_mpi_is_running())
        ARX_MPI(MPI_Finalize, );
}

static int on_mpi_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    arx_call = "MPI_Finalize";
    /* If the link order has bypassed runtime/mpi_finalize.c, the thread must leave MPI at once. */
    arx_server_thread_join();
    if (starts > 0)
        shut_down();
    arx_hidden_ranks_release();
    return MPI_SUCCESS;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while MPI still works. */
static void stop_at_mpi_finalize(void)
{
    static bool registered;
    int key;

    if (registered || !arx_mpi_is_running())
        return;
    ARX_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &key, NULL);
    ARX_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
    ARX_MPI(MPI_Comm_free_keyval, &key);
    registered = true;
}

static void start_up(MPI_Comm comm)
{
    arx_world_start(comm);
    arx_groups_start(comm);
    if (!arx_settings[ARX_WORKAROUNDS])
        arx_quirks_trust(&arx_quirks);
    arx_finalize_guard(comm);
    arx_default_group = arx_world.group;
    ARMCI_COMM_WORLD = arx_world.group->public_comm;

    arx_mode_start();
    arx_barrier_start();
    arx_admission_start();
    arx_notify_start();
    arx_combining_start();
    arx_heap_start();
    arx_profile_start();
    arx_hint_start();
    stop_at_mpi_finalize();
    if (arx_world.rank == 0 && arx_settings[ARX_VERBOSE])
        print_configuration();
}

static void require_same_world(MPI_Comm comm)
{
    int likeness;

    ARX_MPI(MPI_Comm_compare, arx_hidden_ranks_hide(comm), arx_world.comm, &likeness);
    if (likeness != MPI_IDENT && likeness != MPI_CONGRUENT)
        arx_fail("comm has other ranks than the world that ARMCI is running on; call "
                 "ARMCI_Finalize until ARMCI_Initialized is 0 first");
}

/* Does the part of starting that a hidden rank needs too. It leaves the watchdog running. */
static void prepare_process(void)
{
    arx_settings_read();
    arx_world_watch();
    arx_kernels_choose();
    arx_quirks_detect();
}

static void choose_hidden_ranks(MPI_Comm comm)
{
    const bool had_hidden_ranks = arx_hidden_ranks_exist();

    if (!arx_hidden_ranks_choose(comm))
        return;
    if (!had_hidden_ranks && has_seen_every_rank && arx_job_hooks.rank() == 0)
        arx_warn("armci_msg_me or armci_msg_nproc has counted the ranks that ARMCI_PROGRESS_RANKS "
                 "now hides; call armci_msg_init first, or ask again");
    has_seen_every_rank = false;
    stop_at_mpi_finalize();
}

/* Ends MPI and the process, on a hidden rank that has been released. */
static _Noreturn void end_hidden_rank(void)
{
    arx_hidden_rank_ignore_signals();
    ARX_MPI(MPI_Finalize, );
    /* The program's exit handlers expect a rank that has run the program, so they are skipped. But
     * MPI's own must run, and where MPI is linked into the program the two cannot be told apart. */
    if (arx_quirks.ends_at_exit && !arx_library_run_destructors(ARX_MPI_LIBRARY_SYMBOL))
        exit(0);
    _exit(0);
}

void arx_announce_world(int *argc, char ***argv, MPI_Comm comm)
{
    /* Choosing hidden ranks is collective. This call is sure to be made on every rank only if it
     * starts MPI, or if the user has asked for hidden ranks. */
    const bool starts_mpi = !arx_mpi_is_running();

    arx_prepare_mpi(argc, argv, MPI_THREAD_SINGLE);
    if (comm == MPI_COMM_NULL)
        comm = announced_world != MPI_COMM_NULL ? announced_world : MPI_COMM_WORLD;
    announced_world_is_examined &= comm == announced_world;
    announced_world = comm;
    if (starts > 0 || announced_world_is_examined ||
        (!starts_mpi && arx_settings_peek(ARX_PROGRESS_RANKS) == 0))
        return;
    prepare_process();
    choose_hidden_ranks(comm);
    arx_waits_stop();
    /* If MPI was running, ranks that lack the setting have skipped the choice. They join its
     * collectives from their ARMCI_Init, so this rank must skip it there. */
    announced_world_is_examined = !starts_mpi;
}

MPI_Comm arx_default_world(void)
{
    return announced_world != MPI_COMM_NULL ? announced_world : MPI_COMM_WORLD;
}

MPI_Comm arx_message_world(bool needs_announcement)
{
    if (arx_world.running)
        return arx_world.messages;
    if (!arx_mpi_is_running() || (needs_announcement && announced_world == MPI_COMM_NULL))
        arx_world_require_running();
    MPI_Comm world = arx_hidden_ranks_hide(arx_default_world());

    if (world == MPI_COMM_NULL)
        end_hidden_rank();
    has_seen_every_rank = !arx_hidden_ranks_exist();
    return world;
}

/* Returns false on a hidden rank, once it has been released. */
static bool start_first(MPI_Comm comm, enum arx_start_kind kind)
{
    const bool had_hidden_ranks = arx_hidden_ranks_exist();

    prepare_process();
    if (!announced_world_is_examined || comm != announced_world)
        choose_hidden_ranks(comm);
    announced_world_is_examined = false;
    MPI_Comm world = arx_hidden_ranks_hide(comm);
    if (world != MPI_COMM_NULL) {
        arx_hidden_ranks_require_visible(world);
        start_up(world);
    }
    arx_environment_restore();
    if (world == MPI_COMM_NULL)
        return false;
    releases_hidden_ranks =
        kind == ARX_START_RETURNING && !had_hidden_ranks && arx_hidden_ranks_exist();
    return true;
}

/* Global Arrays sets one of these flags when its own start-up begins. */
static bool is_called_by_global_arrays(void)
{
    return ga_is_running != NULL && &ga_starts_from_c != NULL && &ga_starts_from_fortran != NULL &&
           (ga_starts_from_c || ga_starts_from_fortran) && !ga_is_running();
}

bool arx_start(MPI_Comm comm, enum arx_start_kind kind)
{
    const bool is_first = starts == 0;

    if (is_first && !start_first(comm, kind)) {
        if (kind == ARX_START_RETURNING)
            return false;
        end_hidden_rank();
    }
    if (!is_first && kind != ARX_START_PLAIN)
        require_same_world(comm);
    if (kind == ARX_START_PLAIN && next_init_is_uncounted)
        next_init_is_uncounted = false;
    else
        starts++;
    if (kind == ARX_START_RETURNING)
        next_init_is_uncounted |=
            (is_first && releases_hidden_ranks) || is_called_by_global_arrays();
    return true;
}

void arx_stop(void)
{
    if (starts > 0 && --starts == 0)
        shut_down();
}
