/* A first put and get: each rank writes a number into its neighbour's memory, and reads it back.
 * doc/tutorial.md says how to build and run it.
 */
#include <armci.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    ARMCI_Init_args(&argc, &argv); /* starts MPI too */
    const int me = armci_msg_me();
    const int neighbour = (me + 1) % armci_msg_nproc();

    /* Everybody allocates together; memory[r] is then the address to use for rank r. */
    void **memory = malloc((size_t)armci_msg_nproc() * sizeof *memory);
    if (ARMCI_Malloc(memory, sizeof(long)) != 0)
        ARMCI_Error("out of memory", 1);

    /* The neighbour takes no part, and the get needs no fence to see the put. */
    long sent = 100 + me;
    long received = 0;
    ARMCI_Put(&sent, memory[neighbour], sizeof sent, neighbour);
    ARMCI_Get(memory[neighbour], &received, sizeof received, neighbour);
    printf("rank %d put %ld on rank %d, and got %ld back\n", me, sent, neighbour, received);

    ARMCI_Free(memory[me]);
    free(memory);
    ARMCI_Finalize();
    MPI_Finalize();
    return received != sent;
}
