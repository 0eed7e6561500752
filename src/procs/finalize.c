/* In MPI_Finalize, MPICH before 4.2 on UCX flushes each connection and then waits in the launcher's
 * barrier, where it no longer answers messages. Over TCP, a rank that has sent on a connection
 * needs an answer from the peer to flush that connection. So a rank hangs if its peer reaches the
 * barrier first, which can happen in two ways. The peer may never have sent to this rank, and so
 * need no answer itself. Or this rank may have answered the peer's flush from inside an earlier MPI
 * call.
 *
 * The workaround in this file prevents both cases. First, every rank sends to every other rank, so
 * that each rank needs an answer from all ranks. Then each rank stays out of MPI until the slowest
 * rank has finished that exchange too, so that no rank answers a flush before it has sent its
 * own. */
#include "procs/finalize.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "os/rdma.h"
#include "procs/mpi_calls.h"
#include "procs/quirks.h"

#include <stdlib.h>

/* Each rank sleeps this long after the exchange of messages, which is longer than the slowest rank
 * takes to leave the exchange, even if ranks share cores. A rank has to sleep and cannot wait for a
 * message, because it must stay out of MPI. */
#define QUIET_SECONDS 0.1

/* Sends one byte directly to every rank. The function uses MPI_Alltoallv, because MPI_Alltoall
 * would forward such short messages through other ranks. */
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

/* MPI_Finalize calls this attribute callback before MPI closes its network connections. */
static int keep_finalize_from_hanging(MPI_Comm comm, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    arx_current_call_name = "MPI_Finalize";
    send_to_every_rank(comm);

    arx_clock_sleep(QUIET_SECONDS);
    return MPI_SUCCESS;
}

void arx_prevent_finalize_hang(MPI_Comm comm)
{
    static bool is_installed;
    int comparison;
    int size;
    int key;

    if (is_installed || !arx_quirks.finalize_hangs || !arx_mpi_is_running())
        return;
    ARX_MPI(MPI_Comm_compare, comm, MPI_COMM_WORLD, &comparison);
    ARX_MPI(MPI_Comm_size, comm, &size);
    /* Skip the workaround only if `comm` lacks some ranks of the job, or has a single rank. A job
     * on one node still needs the workaround, because UCX may connect its ranks by TCP. */
    if (comparison == MPI_UNEQUAL || size == 1)
        return;
    /* If every rank has pinned memory, UCX is using an RDMA network and not TCP, so MPI_Finalize
     * does not hang. */
    if (arx_mpi_all(arx_pinned_bytes() > 0, comm))
        return;
    /* Attach the callback to MPI_COMM_WORLD, so that it runs after all other communication. MPICH
     * deletes the attributes of MPI_COMM_WORLD after the attributes of MPI_COMM_SELF, in whose
     * callbacks other libraries may still communicate. */
    ARX_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, keep_finalize_from_hanging, &key, NULL);
    ARX_MPI(MPI_Comm_set_attr, MPI_COMM_WORLD, key, NULL);
    ARX_MPI(MPI_Comm_free_keyval, &key);
    is_installed = true;
}
