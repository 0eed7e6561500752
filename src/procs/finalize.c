/* In MPI_Finalize, these releases of MPICH flush each connection and then wait in the launcher's
 * barrier, where they no longer answer messages. Over TCP, flushing a connection needs an answer
 * from the peer. A rank that is still in an earlier MPI call answers its peer's flush from there.
 * The peer then goes on into the barrier, and never answers that rank's own flush.
 *
 * So the guard makes all ranks meet, and then stay out of MPI until the slowest has left it too. No
 * rank then answers a flush before it has sent its own. Without the pause, about half of the runs
 * of tests/scripts/leave.c hang. */
#include "procs/finalize.h"

#include "base/clock.h"
#include "os/rdma.h"
#include "procs/mpi_calls.h"
#include "procs/quirks.h"

/* This is longer than ranks take to leave one collective, even if they share cores. It has to be a
 * sleep, because waiting for a message would mean being inside MPI. */
#define QUIET_SECONDS 0.1

static int before_connections_close(MPI_Comm comm, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    arx_call = "MPI_Finalize";
    ARX_MPI(MPI_Barrier, comm);

    arx_clock_sleep(QUIET_SECONDS);
    return MPI_SUCCESS;
}

void arx_finalize_guard(MPI_Comm comm)
{
    static bool guarded;
    int likeness;
    int size;
    int key;

    if (guarded || !arx_quirks.finalize_hangs || !arx_mpi_is_running())
        return;
    ARX_MPI(MPI_Comm_compare, comm, MPI_COMM_WORLD, &likeness);
    ARX_MPI(MPI_Comm_size, comm, &size);
    /* One node needs the guard too, since UCX may join its ranks by TCP. */
    if (likeness == MPI_UNEQUAL || size == 1)
        return;
    /* Where UCX has a network card, it does not use TCP. */
    if (arx_mpi_all(arx_pinned_bytes() > 0, comm))
        return;
    /* The guard must run last. MPICH deletes the attributes of MPI_COMM_WORLD after those of
     * MPI_COMM_SELF, in whose callbacks libraries may still communicate. */
    ARX_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, before_connections_close, &key, NULL);
    ARX_MPI(MPI_Comm_set_attr, MPI_COMM_WORLD, key, NULL);
    ARX_MPI(MPI_Comm_free_keyval, &key);
    guarded = true;
}
