/* A program to compile with the wrong MPI. With -DCALLS_MPI it loads that MPI too, and with
 * -DOWN_DECLARATIONS it stands for an object that never saw this release's header. */
#include <mpi.h>
#include <stdio.h>

#ifdef OWN_DECLARATIONS
int ARMCI_Init(void);
int ARMCI_Finalize(void);
void armci_msg_finalize(void);
#else
#include <armci.h>
#endif

int main(void)
{
#ifdef CALLS_MPI
    MPI_Init(NULL, NULL);
#endif
    ARMCI_Init();
    ARMCI_Finalize();
    armci_msg_finalize();
    puts("the program ran");
    return 0;
}
