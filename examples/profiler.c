/* A profiler: it defines two ARMCI calls itself, and hands the work on to their PARMCI twins.
 * Linked before -larmci, or preloaded, the first two functions serve any program. */
#include <armci.h>
#include <stdio.h>

static long puts_made, bytes_put;

int ARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    puts_made++;
    bytes_put += bytes;
    return PARMCI_Put(src, dst, bytes, proc);
}

int ARMCI_Finalize(void)
{
    printf("rank %d made %ld puts of %ld bytes\n", parmci_msg_me(), puts_made, bytes_put);
    return PARMCI_Finalize();
}

int main(int argc, char **argv)
{
    ARMCI_Init_args(&argc, &argv);
    const int neighbour = (armci_msg_me() + 1) % armci_msg_nproc();
    void **memory = malloc((size_t)armci_msg_nproc() * sizeof *memory);
    if (ARMCI_Malloc(memory, sizeof(long)) != 0)
        ARMCI_Error("out of memory", 1);

    for (long value = 0; value < 3; value++)
        ARMCI_Put(&value, memory[neighbour], sizeof value, neighbour);

    free(memory);
    ARMCI_Finalize(); /* frees what is left */
    MPI_Finalize();
    return 0;
}
