/* In MPI_Finalize, these releases of MPICH flush each connection and then wait in the launcher's
 * barrier, where they no longer answer messages. Over TCP, a rank that has sent on a connection
 * needs the peer's answer to flush it. So a rank hangs if its peer reaches the barrier first, which
 * can happen in two ways. The peer may never have sent to this rank, and so need no answer itself.
 * Or this rank may have answered the peer's flush from inside an earlier MPI call.
 *
 * The guard rules out both. Every rank sends to every other, so that each needs an answer from all.
 * Then they stay out of MPI until the slowest has left it too, so that nobody answers a flush
 * before sending its own. */
#include "procs/finalize.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "os/rdma.h"
#include "procs/mpi_calls.h"
#include "procs/quirks.h"

#include <stdlib.h>

/* This is longer than ranks take to leave one collective, even if they share cores. It has to be a
 * sleep, because waiting for a message would mean being inside MPI. */
#define QUIET_SECONDS 0.1

/* MPI_Alltoall would forward such short messages through other ranks. */
static void send_to_every_rank(MPI_Comm comm)
{
    int size;

    ARX_MPI(MPI_Comm_size, comm, &size);
    int *counts = arx_new((size_t)size, sizeof *counts);
    int *offsets = arx_new((size_t)size, sizeof *offsets);
    char *bytes = arx_new((size_t)size, 2);

    for (int rank = 0; rank < size; rank++) {
        counts[rank] = 1;
        offsets[rank] = rank;
    }
    ARX_MPI(MPI_Alltoallv, bytes, counts, offsets, MPI_BYTE, bytes + size, counts, offsets,
            MPI_BYTE, comm);
    free(bytes);
    free(offsets);
    free(counts);
}

static int before_connections_close(MPI_Comm comm, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    arx_call = "MPI_Finalize";
    send_to_every_rank(comm);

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
