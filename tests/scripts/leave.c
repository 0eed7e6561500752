/* Ends MPI in the way that hangs MPICH on UCX most often: the last rank has sent to rank 0 since
 * the last collective, and comes late. With an argument, ARMCI is still running by then. */
#include <armci.h>

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    ARMCI_Init();
    const int me = armci_msg_me();
    const int last = armci_msg_nproc() - 1;
    int word = 0;

    if (argc == 1)
        ARMCI_Finalize();
    if (me == last) {
        MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        usleep(300000);
    } else if (me == 0) {
        MPI_Recv(&word, 1, MPI_INT, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    puts("MPI has ended");
    return 0;
}
