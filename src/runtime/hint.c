#include "runtime/hint.h"

#include "base/clock.h"
#include "base/settings.h"
#include "channel/router.h"
#include "procs/environment.h"
#include "procs/polling.h"
#include "runtime/mode.h"

/* A rank reports to rank 0 once its waits for RMA add up to at least this many seconds, and also to
 * at least this fraction of the run so far. */
#define MIN_WAIT_SECONDS 2.0
#define MIN_WAIT_FRACTION 0.1

#define SECONDS_BETWEEN_CHECKS 0.25

/* Only about this many ranks check how long they have waited. A sample of the ranks is enough, and
 * keeps a large job from flooding rank 0 with reports. */
#define WATCHING_RANKS 16

struct report {
    double seconds, share; /* the time spent waiting, and its fraction of the run */
};

static struct {
    bool is_running;
    MPI_Comm comm;
    atomic_flag is_checking;  /* keeps two of the program's threads from checking at once */
    double began, next_check; /* readings of the coarse clock */
    struct report report;
    MPI_Request send;
    int sent, received; /* numbers of reports */
} hint = {.is_checking = ATOMIC_FLAG_INIT};

static void report_if_losing_time(double now)
{
    const double seconds = arx_router_seconds_in_rma();

    if (hint.sent > 0 || seconds < MIN_WAIT_SECONDS ||
        seconds < MIN_WAIT_FRACTION * (now - hint.began))
        return;
    hint.report = (struct report){seconds, seconds / (now - hint.began)};
    ARX_MPI(MPI_Isend, &hint.report, sizeof hint.report, MPI_BYTE, 0, 0, hint.comm, &hint.send);
    hint.sent = 1;
}

static void receive_report(int sender)
{
    struct report report;

    ARX_MPI(MPI_Recv, &report, sizeof report, MPI_BYTE, sender, 0, hint.comm, MPI_STATUS_IGNORE);
    if (hint.received++ == 0)
        arx_warn(
            "rank %d has waited %.1f s (%.0f%% of the run) for other nodes. The job has no server "
            "threads, because %s. If the program does not use MPI_COMM_WORLD, you can also try "
            "ARMCI_PROGRESS_RANKS=1. ARMCI_PROGRESS_THREAD=off silences this",
            sender, report.seconds, 100 * report.share,
            arx_world.all_are_thread_multiple ? "they could not start (ARMCI_VERBOSE=1 says why)"
                                              : arx_environment_why_no_threads());
}

/* Reports the caller's waiting time if it has grown too long, and on rank 0 receives such reports.
 * The sampled ranks call this function in every poll, so most calls only read the coarse clock and
 * find that no check is due. */
static void check_waits_if_due(void)
{
    if (!arx_polling_may_call_mpi() || atomic_flag_test_and_set(&hint.is_checking))
        return;
    const double now = arx_clock_read(CLOCK_MONOTONIC_COARSE);

    if (now >= hint.next_check) {
        MPI_Status status;
        int has_arrived = false;

        hint.next_check = now + SECONDS_BETWEEN_CHECKS;
        report_if_losing_time(now);
        if (arx_world.rank == 0)
            ARX_MPI(MPI_Iprobe, MPI_ANY_SOURCE, 0, hint.comm, &has_arrived, &status);
        if (has_arrived)
            receive_report(status.MPI_SOURCE);
    }
    atomic_flag_clear(&hint.is_checking);
}

void arx_slow_rma_hint_start(void)
{
    /* Ranks that are multiples of `spacing` check their waits. The spacing is made odd because
     * nodes usually have an even number of ranks, and a multiple of that number would sample only
     * the first rank of a node. */
    const int spacing = arx_world.size / WATCHING_RANKS | 1;

    hint.is_running = arx_mode() == ARX_PURE_RMA && arx_world.node_count > 1 &&
                      arx_mpi_all(!arx_settings_user_chose_progress(), arx_world.comm);
    if (!hint.is_running)
        return;
    hint.comm = arx_mpi_private_comm_dup(arx_world.comm);
    hint.began = arx_clock_read(CLOCK_MONOTONIC_COARSE);
    hint.next_check = hint.began + MIN_WAIT_SECONDS;
    hint.send = MPI_REQUEST_NULL;
    hint.sent = hint.received = 0;
    if (arx_world.rank % spacing == 0)
        arx_polling_set_helper(check_waits_if_due);
}

void arx_slow_rma_hint_stop(void)
{
    int reports;

    if (!hint.is_running)
        return;
    arx_polling_set_helper(NULL);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, &hint.sent, &reports, 1, MPI_INT, MPI_SUM, hint.comm);
    while (arx_world.rank == 0 && hint.received < reports) {
        MPI_Status status;

        ARX_MPI_WITH(ARX_NO_PEER, MPI_Probe, MPI_ANY_SOURCE, 0, hint.comm, &status);
        receive_report(status.MPI_SOURCE);
    }
    ARX_MPI_WITH(0, MPI_Wait, &hint.send, MPI_STATUS_IGNORE);
    ARX_MPI(MPI_Comm_free, &hint.comm);
}
