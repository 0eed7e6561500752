/* One read-only matrix per node: the first rank of each fills it, and the others use plain loads.
 */
#include <armci.h>
#include <stdio.h>

enum { N = 100 };

int main(int argc, char **argv)
{
    ARMCI_Init_args(&argc, &argv);
    const int me = armci_msg_me();
    const int keeper = armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, -1, 0);

    void **memory = malloc((size_t)armci_msg_nproc() * sizeof *memory);
    if (ARMCI_Malloc(memory, me == keeper ? sizeof(double[N][N]) : 0) != 0)
        ARMCI_Error("out of memory", 1);

    /* The address for a rank of the caller's domain is an ordinary pointer. */
    double(*matrix)[N] = memory[keeper];
    if (me == keeper)
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                matrix[i][j] = i == j ? i : 1;
    armci_msg_barrier(); /* a memory barrier too */

    double trace = 0;
    for (int i = 0; i < N; i++)
        trace += matrix[i][i];
    double extremes[] = {trace, -trace};
    armci_msg_dgop(extremes, 2, "max");
    if (me == 0 && extremes[0] == -extremes[1])
        printf("every rank finds the trace %.0f\n", trace);

    ARMCI_Free(memory[me]);
    free(memory);
    ARMCI_Finalize();
    MPI_Finalize();
    return 0;
}
