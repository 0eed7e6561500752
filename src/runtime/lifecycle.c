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
#include "sync/compare_swap.h"
#include "sync/mutex.h"
#include "sync/notify.h"
#include "transfer/fence.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

MPI_Comm ARMCI_COMM_WORLD = MPI_COMM_NULL;
struct arx_group *arx_default_group;

static long start_count;

/* True if the last ARMCI_Finalize must release the hidden ranks (the MPI ranks that act as
 * servers), so that they return to the program. */
static bool releases_hidden_ranks;

/* True if the next ARMCI_Init must not increase `start_count`. Global Arrays' GA_Initialize_comm
 * calls ARMCI_Init_mpi_comm and then ARMCI_Init, but GA_Terminate calls ARMCI_Finalize only
 * once. */
static bool next_init_is_uncounted;

/* The communicator that armci_msg_init has set as the world for later starts of the library, or
 * MPI_COMM_NULL if there has been no such call. */
static MPI_Comm announced_world = MPI_COMM_NULL;
/* True if armci_msg_init has already chosen which ranks become hidden servers, so that the next
 * start of the library must not choose again. */
static bool hidden_ranks_already_chosen;

/* True if the program made an armci_msg call, such as asking for its rank or size, while the
 * library was not running and no rank was hidden. The answer becomes wrong if some ranks are later
 * hidden to act as servers. */
static atomic_bool program_saw_unhidden_world;

/* These weak symbols belong to Global Arrays. Their addresses are NULL in a program that is not
 * linked with Global Arrays. */
extern int ga_starts_from_c __asm__("_ga_initialize_c") __attribute__((weak));
extern int ga_starts_from_fortran __asm__("_ga_initialize_f") __attribute__((weak));
int ga_is_running(void) __asm__("pnga_initialized") __attribute__((weak));

/* Sets MPI's environment variables before main. This constructor is here and not in
 * procs/environment.c, because a static link is sure to include this file. */
ARX_CONSTRUCTOR static void prepare_environment(void)
{
    arx_environment_prepare();
}

void arx_prepare_mpi(int *argc, char ***argv, int level)
{
    if (arx_mpi_is_running())
        return;
    arx_settings_read();
    arx_world_start_watchdog();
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
    if (arx_mode() == ARX_PURE_RMA && !arx_world.all_are_thread_multiple)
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
    arx_settings_warn_of_ignored_variables();
}

static void shut_down(void)
{
    start_count = 0;
    arx_mode_prepare_to_stop();
    arx_fence_all();
    arx_barrier(arx_world.group);
    arx_slow_rma_hint_stop();
    arx_profile_stop();

    arx_mutex_sets_stop();
    arx_memget_stop();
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
    /* If a tool wraps MPI_Finalize, let the hidden server ranks stop serving now. The tool may run
     * a collective over all MPI ranks before the library learns that MPI_Finalize has been called,
     * and the hidden ranks must be free to join that collective. */
    else if (arx_hidden_ranks_exist() && arx_mpi_finalize_is_wrapped())
        arx_hidden_ranks_dismiss();
    releases_hidden_ranks = next_init_is_uncounted = false;
}

void arx_end_mpi(void)
{
    if (start_count > 0)
        shut_down();
    arx_hidden_ranks_release();
    announced_world = MPI_COMM_NULL;
    if (arx_mpi_is_running())
        ARX_MPI(MPI_Finalize, );
}

static int on_mpi_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    arx_current_call_name = "MPI_Finalize";
    /* Stop the server thread before anything else, because MPI is already shutting down. The thread
     * is still running here if the link order has bypassed the library's own MPI_Finalize in
     * runtime/mpi_finalize.c. */
    arx_server_thread_join();
    if (start_count > 0)
        shut_down();
    arx_hidden_ranks_release();
    return MPI_SUCCESS;
}

/* Makes MPI_Finalize call on_mpi_finalize, by setting an attribute on MPI_COMM_SELF. MPI_Finalize
 * deletes such attributes first, while MPI still works. */
static void register_finalize_callback(void)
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
        arx_quirks_disable_workarounds(&arx_quirks);
    arx_prevent_finalize_hang(comm);
    arx_default_group = arx_world.group;
    ARMCI_COMM_WORLD = arx_world.group->public_comm;

    arx_mode_start();
    arx_barrier_start();
    arx_admission_start();
    arx_notify_start();
    arx_combining_start();
    arx_compare_swap_start();
    arx_memget_start();
    arx_profile_start();
    arx_slow_rma_hint_start();
    register_finalize_callback();
    if (arx_world.rank == 0 && arx_settings[ARX_VERBOSE])
        print_configuration();
}

static void require_same_world(MPI_Comm comm)
{
    int comparison;

    ARX_MPI(MPI_Comm_compare, arx_hidden_ranks_hide(comm), arx_world.comm, &comparison);
    if (comparison != MPI_IDENT && comparison != MPI_CONGRUENT)
        arx_fail("comm has other ranks than the world that ARMCI is running on; call "
                 "ARMCI_Finalize until ARMCI_Initialized is 0 first");
}

/* Does the steps of start-up that every process needs, including a rank that will be hidden to act
 * as a server. The ARMCI_TIMEOUT watchdog is left running. */
static void prepare_process(void)
{
    arx_settings_read();
    arx_world_start_watchdog();
    arx_kernels_choose();
    arx_quirks_detect();
}

static void choose_hidden_ranks(MPI_Comm comm)
{
    const bool had_hidden_ranks = arx_hidden_ranks_exist();

    if (!arx_hidden_ranks_choose(comm))
        return;
    if (!had_hidden_ranks && program_saw_unhidden_world && arx_job_hooks.rank() == 0)
        arx_warn("armci_msg_me or armci_msg_nproc has counted the ranks that ARMCI_PROGRESS_RANKS "
                 "now hides; call armci_msg_init first, or ask again");
    program_saw_unhidden_world = false;
    register_finalize_callback();
}

/* Finalizes MPI and ends the process. A hidden server rank calls this function when it has finished
 * serving and is not to return to the program. */
static _Noreturn void end_hidden_rank(void)
{
    arx_hidden_rank_ignore_signals();
    ARX_MPI(MPI_Finalize, );
    /* Leave by _exit, which skips the program's exit handlers, because they expect a rank that has
     * run the program. Some MPIs need their own exit handler to run, so first run the destructors
     * of MPI's shared library. If MPI is linked statically, its handlers cannot be told apart from
     * the program's, and exit runs them all. */
    if (arx_quirks.disconnects_in_exit_handler &&
        !arx_library_run_destructors(ARX_MPI_LIBRARY_SYMBOL))
        exit(0);
    _exit(0);
}

void arx_set_default_world(int *argc, char ***argv, MPI_Comm comm)
{
    /* Choosing the hidden server ranks is collective, so this function does it only if every rank
     * is sure to be making this call. That is the case if the call starts MPI, or if the user has
     * set ARMCI_PROGRESS_RANKS. */
    const bool starts_mpi = !arx_mpi_is_running();

    arx_prepare_mpi(argc, argv, MPI_THREAD_SINGLE);
    if (comm == MPI_COMM_NULL)
        comm = announced_world != MPI_COMM_NULL ? announced_world : MPI_COMM_WORLD;
    hidden_ranks_already_chosen &= comm == announced_world;
    announced_world = comm;
    if (start_count > 0 || hidden_ranks_already_chosen ||
        (!starts_mpi && arx_settings_peek(ARX_PROGRESS_RANKS) == 0))
        return;
    prepare_process();
    choose_hidden_ranks(comm);
    arx_waits_stop();
    /* If MPI was already running, any ranks on which ARMCI_PROGRESS_RANKS is not set have returned
     * above. Those ranks take part in the collective choice from their ARMCI_Init instead, so this
     * rank must not choose a second time in its own ARMCI_Init. */
    hidden_ranks_already_chosen = !starts_mpi;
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
    program_saw_unhidden_world = !arx_hidden_ranks_exist();
    return world;
}

/* Starts the library when it is not yet running, and returns true. A rank that is chosen as a
 * hidden server runs the server here instead, and returns false when it has finished serving. */
static bool start_stopped_library(MPI_Comm comm, enum arx_start_kind kind)
{
    const bool had_hidden_ranks = arx_hidden_ranks_exist();

    prepare_process();
    if (!hidden_ranks_already_chosen || comm != announced_world)
        choose_hidden_ranks(comm);
    hidden_ranks_already_chosen = false;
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

/* Returns whether the current call comes from the start-up of Global Arrays. Global Arrays sets one
 * of the two flags when its start-up begins, and reports that it is running only afterwards. */
static bool is_called_by_global_arrays(void)
{
    return ga_is_running != NULL && &ga_starts_from_c != NULL && &ga_starts_from_fortran != NULL &&
           (ga_starts_from_c || ga_starts_from_fortran) && !ga_is_running();
}

bool arx_start(MPI_Comm comm, enum arx_start_kind kind)
{
    const bool is_first = start_count == 0;

    if (is_first && !start_stopped_library(comm, kind)) {
        if (kind == ARX_START_RETURNING)
            return false;
        end_hidden_rank();
    }
    if (!is_first && kind != ARX_START_PLAIN)
        require_same_world(comm);
    if (kind == ARX_START_PLAIN && next_init_is_uncounted)
        next_init_is_uncounted = false;
    else
        start_count++;
    if (kind == ARX_START_RETURNING)
        next_init_is_uncounted |=
            (is_first && releases_hidden_ranks) || is_called_by_global_arrays();
    return true;
}

void arx_stop(void)
{
    if (start_count > 0 && --start_count == 0)
        shut_down();
}
