/* armci-bench: times an ARMCI, checks the data that it moves, and shows the limit beside each row.
 */
#include "rows.h"

#include <stdlib.h>
#include <string.h>

void **space;
MPI_Win plain_window = MPI_WIN_NULL;

static void begin(void)
{
    int *ranks = bench_allocate(armci_msg_nproc(), sizeof *ranks);

    MPI_Comm_rank(MPI_COMM_WORLD, &ranks[armci_msg_me()]);
    armci_msg_igop(ranks, armci_msg_nproc(), "+");
    bench_begin(ranks, armci_msg_nproc());
    free(ranks);
}

int main(int argc, char **argv)
{
    void *plain_memory;

    bench_start_mpi(&argc, &argv, "armci-bench");
    const double undisturbed = bench_wants("computing on every rank") ? time_computing() : 0;
    ARMCI_Init();
    begin();
    space = bench_allocate(bench.nproc, sizeof *space);
    bench_require(ARMCI_Malloc(space, SPACE) == 0, "allocation");
    memset(space[bench.me], 0, SPACE);
    if (!bench.target_is_near) {
        MPI_Win_allocate(SPACE, 1, MPI_INFO_NULL, bench.comm, &plain_memory, &plain_window);
        memset(plain_memory, 0, SPACE);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, plain_window);
    }
    ARMCI_Barrier();

    run_transfer_rows();
    run_synchronisation_rows();
    run_busy_target_rows(undisturbed);
    run_allocation_rows();

    if (plain_window != MPI_WIN_NULL) {
        MPI_Win_unlock_all(plain_window);
        MPI_Win_free(&plain_window);
    }
    ARMCI_Free(space[bench.me]);
    free(space);
    ARMCI_Finalize();
    return bench_end();
}
