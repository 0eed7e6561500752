/* armci-bench: times an ARMCI, checks the data that it moves, and shows the limit beside each row.
 */
#include "rows.h"
#include "two_cores.h"

#include <stdlib.h>

static void begin(void)
{
    int *ranks = bench_allocate(armci_msg_nproc(), sizeof *ranks);

    MPI_Comm_rank(MPI_COMM_WORLD, &ranks[armci_msg_me()]);
    armci_msg_igop(ranks, armci_msg_nproc(), "+");
    bench_begin(ranks, armci_msg_nproc());
    free(ranks);
}

static void run_fixed_rows(double undisturbed)
{
    run_transfer_rows();
    run_synchronisation_rows();
    run_collective_rows();
    run_sleeping_rank_rows();
    run_wire_rows();
    run_task_rows();
    run_busy_target_rows(undisturbed);
    run_allocation_rows();
}

int main(int argc, char **argv)
{
    bench_start_mpi(&argc, &argv, "armci-bench");
    const double undisturbed =
        !bench.sweeps && bench_wants("computing on every rank") ? time_computing() : 0;
    if (!bench.sweeps)
        time_plain_mpi();
    ARMCI_Init();
    begin();
    allocate_space();
    if (bench.me == 0)
        two_cores_bind_all();

    if (bench.sweeps)
        run_sweep_rows();
    else
        run_fixed_rows(undisturbed);

    free_space();
    ARMCI_Finalize();
    return bench_end();
}
