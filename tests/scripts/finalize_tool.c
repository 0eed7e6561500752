/* A profiler in the manner of Darshan: its MPI_Finalize gathers data from every rank of the job. */
#include <mpi.h>
#include <stdio.h>

int MPI_Finalize(void)
{
    int ranks = 1;
    int rank;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the tool saw %d ranks\n", ranks);
    fflush(stdout);
    return PMPI_Finalize();
}
