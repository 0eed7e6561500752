#include "runtime/mode.h"

#include "base/settings.h"
#include "base/text.h"
#include "channel/router.h"
#include "malloc/malloc.h"
#include "memory/allocator.h"
#include "os/rdma.h"
#include "procs/environment.h"
#include "procs/quirks.h"
#include "runtime/hardware_rma.h"
#include "runtime/self_test.h"
#include "server/hidden_ranks.h"
#include "server/thread.h"
#include "sync/barrier.h"

#include <stdio.h>

static enum arx_mode mode;
static struct arx_routing routing;
static bool threads_need_ending;

static bool can_have_threads(void)
{
    static bool warned;
    const long long setting = arx_settings[ARX_PROGRESS_THREAD];

    if (arx_settings_ask_for_threads() && !arx_world.all_are_thread_multiple &&
        arx_world.rank == 0 && !warned) {
        arx_warn("server threads have been asked for, but MPI was started without "
                 "MPI_THREAD_MULTIPLE; going on without them");
        warned = true;
    }
    return arx_world.all_are_thread_multiple &&
           (setting == ARX_ON || (setting == ARX_AUTO && arx_world.node_count > 1));
}

static bool can_use_hidden_ranks(void)
{
    if (!arx_hidden_ranks_exist())
        return false;
    const bool are_serving = arx_mpi_all(arx_hidden_ranks_directory() != NULL, arx_world.comm);

    if (!are_serving && arx_world.rank == 0)
        arx_warn("going on without the hidden ranks, which left at the last ARMCI_Finalize because "
                 "a tool wraps MPI_Finalize; unload the tool, or use server threads");
    return are_serving;
}

static enum arx_mode choose_mode(void)
{
    const bool may_use_threads = can_have_threads();

    if (arx_world.node_count == 1 && (arx_world.size == 1 || arx_settings[ARX_SHM]))
        return ARX_SHARED_MEMORY;
    if (can_use_hidden_ranks())
        return ARX_HIDDEN_RANKS;
    return may_use_threads ? ARX_SERVER_THREADS : ARX_PURE_RMA;
}

static bool is_candidate_window_kind(struct arx_window_kind kind, bool wants_rma)
{
    if (!kind.has_rma && !kind.is_served)
        return mode == ARX_SHARED_MEMORY;
    if (kind.is_served != (routing.servers != NULL) || (kind.has_rma && !wants_rma))
        return false;
    if (kind.is_allocated && arx_quirks.win_allocate_crashes &&
        arx_world.node_count < arx_world.size && arx_settings[ARX_USE_WIN_ALLOCATE] != ARX_ON)
        return false;
    return !kind.is_shared || (arx_settings[ARX_SHM] && arx_world.node_count > 1 &&
                               arx_world.node_count < arx_world.size &&
                               (!kind.is_allocated || arx_quirks.can_query_allocated_window));
}

/* The result of trying a kind of window. NO_HARDWARE_RMA means that the job has servers and cannot
 * use RMA without the target's help, so the servers should carry all operations. */
enum outcome { WORKS, FAILS, NO_HARDWARE_RMA };

static enum outcome test_window_kind(const struct arx_allocation *slots, struct arx_reason *why)
{
    /* A job with servers first runs the self-test through the servers, because it is not yet known
     * whether the network has hardware RMA. If the network has hardware RMA, or the job has no
     * servers, the self-test runs by RMA further below. */
    bool passes = routing.servers == NULL || arx_self_test_passes(slots);

    if (passes && routing.kind.has_rma) {
        const struct arx_window *window = &slots->common.arena->window;

        routing.is_hardware = window->rma != MPI_WIN_NULL &&
                              (routing.servers == NULL || arx_can_afford_to_connect(window)) &&
                              arx_has_hardware_rma(slots);
        if (!routing.is_hardware && routing.servers != NULL)
            return NO_HARDWARE_RMA;
        arx_router_start(routing);
    }
    if (passes && (routing.servers == NULL || routing.is_hardware))
        passes = arx_self_test_passes(slots);
    if (!passes)
        arx_reason_set(why, "a put, accumulate and get gave wrong data");
    return passes ? WORKS : FAILS;
}

/* Starts the router and the allocator with one kind of window, and tests that kind. Both are
 * stopped again unless the result is WORKS. */
static enum outcome try_window_kind(struct arx_window_kind kind, struct arx_reason *why)
{
    struct arx_allocation *slots;
    enum outcome outcome = FAILS;

    routing.kind = kind;
    routing.is_hardware = false;
    arx_world_set_sharing(kind.is_shared && arx_settings[ARX_SHM]);
    arx_router_start(routing);
    arx_arenas_start(kind, arx_router_window_server());
    if (arx_allocation_create(arx_world.group, arx_self_test_bytes(), &slots, why)) {
        outcome = test_window_kind(slots, why);
        arx_memory_release(arx_world.group, slots);
    }
    if (outcome != WORKS) {
        arx_arenas_stop();
        arx_router_stop();
    }
    return outcome;
}

/* Returns whether to try MPI_Win_allocate before MPI_Win_create. With an RDMA network card,
 * MPI_Win_allocate pins its memory before the library can ask for huge pages. Losing huge pages is
 * worthwhile only if nodes have several ranks, because MPI can then reach the other ranks of a node
 * through that memory. */
static bool prefers_allocated_windows(void)
{
    const long long setting = arx_settings[ARX_USE_WIN_ALLOCATE];

    return setting == ARX_ON || (setting == ARX_AUTO && (!arx_world.has_rdma_device ||
                                                         arx_world.node_count < arx_world.size));
}

/* Tries the kinds of window that suit the job, best first, and keeps the first kind that works. If
 * no kind works, the function returns false, and `why` holds the reason for the last failure. */
static bool choose_window_kind(struct arx_reason *why)
{
    static const struct arx_window_kind kinds[] = {
        {.is_shared = true},
        {.is_shared = true, .has_rma = true, .is_allocated = true},
        {.is_shared = true, .has_rma = true},
        {.has_rma = true, .is_allocated = true},
        {.has_rma = true},
        {.is_shared = true, .has_rma = true, .is_served = true},
        {.has_rma = true, .is_served = true},
        {.is_shared = true, .is_served = true},
        {.is_served = true},
    };
    bool wants_rma = routing.servers == NULL || arx_may_have_hardware_rma();

    /* The loop makes two passes over `kinds`. If MPI_Win_allocate is not preferred, the first pass
     * skips the kinds that use that call, and the second pass tries only those kinds. */
    for (size_t choice = 0; choice < 2 * ARX_COUNT_OF(kinds); choice++) {
        const struct arx_window_kind kind = kinds[choice % ARX_COUNT_OF(kinds)];
        const bool is_last_resort = kind.is_allocated && !prefers_allocated_windows();

        if (is_last_resort != (choice >= ARX_COUNT_OF(kinds)) ||
            !is_candidate_window_kind(kind, wants_rma))
            continue;
        const enum outcome outcome = try_window_kind(kind, why);
        if (outcome == WORKS || (outcome == FAILS && why->is_shortage))
            return outcome == WORKS;
        if (outcome == FAILS && arx_world.rank == 0 && arx_settings[ARX_VERBOSE])
            arx_warn("window kind %s is not usable: %s", arx_window_kind_name(kind), why->text);
        /* A job with servers tries only one kind of window that has RMA. The remaining kinds with
         * RMA lack shared memory, so it is better to keep shared memory and let the servers carry
         * everything. */
        wants_rma = routing.servers == NULL;
    }
    return false;
}

static _Noreturn void fail_to_start(const struct arx_reason *why)
{
    MPI_Comm comm = arx_world.comm;

    if (why->is_shortage)
        arx_mpi_fail_together(comm, "cannot start: %s", why->text);
    if (routing.servers != NULL)
        arx_mpi_fail_together(comm, "the servers cannot start: %s", why->text);
    arx_mpi_fail_together(comm, "no kind of window works with %s (%s); %s, or %s",
                          arx_quirks.library, why->text, arx_quirks.window_failure_advice,
                          arx_environment_wants_threads() || arx_world.all_are_thread_multiple
                              ? "set ARMCI_PROGRESS_RANKS=1, which needs neither a window nor "
                                "MPI_THREAD_MULTIPLE"
                              : "set ARMCI_PROGRESS_THREAD=1, which needs no window");
}

static void fall_back_to_pure_rma(const struct arx_reason *why)
{
    if (arx_world.rank == 0 &&
        (arx_settings[ARX_PROGRESS_THREAD] == ARX_ON || arx_settings[ARX_VERBOSE]))
        arx_warn("going on without server threads, which cannot start: %s", why->text);
    /* Wait for all ranks before stopping the server thread, because other ranks may still be asking
     * this rank's server to unmap their memory. */
    ARX_MPI_COLLECTIVE(MPI_Barrier, arx_world.comm);
    arx_server_thread_join();
    arx_server_threads_stop(routing.servers);
    routing.servers = NULL;
    mode = ARX_PURE_RMA;
}

/* Warns if MPI_THREAD_MULTIPLE seems to have made MPI stop using the node's RDMA device. If MPI
 * sends its messages through the device, the process has pinned memory. This check must run before
 * the first window is made, because a window may pin memory even when messages go by TCP. */
static void warn_if_threads_disabled_rdma(void)
{
    if (arx_quirks.thread_multiple_may_disable_rdma && arx_world.rank == 0 &&
        arx_world.node_count > 1 && arx_settings_ask_for_threads() && arx_has_rdma_device() &&
        !arx_has_slingshot() && arx_pinned_bytes() == 0)
        arx_warn("MPI is not using this node's RDMA device, perhaps because server threads need "
                 "MPI_THREAD_MULTIPLE and UCX was built without --enable-mt; rebuild UCX, or use "
                 "ARMCI_PROGRESS_RANKS=1");
}

void arx_mode_start(void)
{
    struct arx_reason why = {.is_shortage = false};

    mode = choose_mode();
    if (mode == ARX_SERVER_THREADS)
        warn_if_threads_disabled_rdma();
    routing.servers = mode == ARX_HIDDEN_RANKS     ? arx_hidden_ranks_directory()
                      : mode == ARX_SERVER_THREADS ? arx_server_threads_start()
                                                   : NULL;
    while (!choose_window_kind(&why)) {
        if (mode != ARX_SERVER_THREADS)
            fail_to_start(&why);
        fall_back_to_pure_rma(&why);
    }
    if (mode == ARX_SERVER_THREADS &&
        arx_mpi_all(arx_server_threads_plan()->placement.processor >= 0, arx_world.comm))
        mode = ARX_POLLING_THREADS;
    threads_need_ending = arx_mode_has_threads(mode);
    /* If the ranks of a one-node job could not share memory, a kind of window with RMA was chosen,
     * and the job runs in pure RMA. */
    if (mode == ARX_SHARED_MEMORY && routing.kind.has_rma)
        mode = ARX_PURE_RMA;
    if (arx_router_warm_up_bytes() > 0)
        arx_router_start_warm_up(
            arx_memory_allocate_internal_or_fail(arx_router_warm_up_bytes(), "the channels"));
}

void arx_mode_end_threads_together(void)
{
    if (!threads_need_ending)
        return;
    threads_need_ending = false;
    /* Wait for all ranks before stopping the server thread, because a slower rank may still need
     * this server. Once the thread has stopped, this rank may block in a profiling tool's
     * collective, where it answers no requests. */
    arx_barrier(arx_world.group);
    arx_server_thread_join();
    /* The server threads have stopped, so from now on freeing memory must not send a request to a
     * server and wait for the reply. */
    routing.servers->is_closing = true;
}

void arx_mode_prepare_to_stop(void)
{
    arx_mode_end_threads_together();
    arx_router_stop_warm_up();
}

void arx_mode_stop(void)
{
    arx_arenas_stop();
    arx_router_stop();
    if (arx_mode_has_threads(mode))
        arx_server_threads_stop(routing.servers);
}

enum arx_mode arx_mode(void)
{
    return mode;
}

int arx_mode_own_server(void)
{
    return routing.servers != NULL ? routing.servers->server : -1;
}

static void describe_thread_placement(char *text, size_t size)
{
    const struct arx_thread_plan *plan = arx_server_threads_plan();
    char used[48];
    char unused[48];

    arx_text_format_processors(&plan->used, used, sizeof used);
    arx_text_format_processors(&plan->unused, unused, sizeof unused);
    snprintf(text, size, "; on this node they %s%s%s%s%s",
             *used ? "poll on processors " : "sleep when idle", used,
             *unused ? ", and these processors are unused: " : "", unused,
             *unused && !*used ? " (try ARMCI_PROGRESS_CPUS=spare)" : "");
}

const char *arx_mode_description(void)
{
    static char line[320];

    if (mode == ARX_SHARED_MEMORY)
        return "shared memory; nothing goes by RMA";
    if (mode == ARX_PURE_RMA)
        return routing.is_hardware ? "pure RMA; the network completes puts and gets, and the rest "
                                     "may need the target"
                                   : "pure RMA; every operation needs its target to call MPI";
    snprintf(line, sizeof line, "%d %s; %s", routing.servers->server_count,
             mode == ARX_HIDDEN_RANKS ? "hidden server ranks" : "server threads",
             routing.is_hardware ? "contiguous puts and gets go by RMA" : "nothing goes by RMA");
    if (arx_mode_has_threads(mode))
        describe_thread_placement(line + strlen(line), sizeof line - strlen(line));
    return line;
}
