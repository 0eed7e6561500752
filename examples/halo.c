/* A halo exchange by strided puts. The ranks form a ring of blocks that lie side by side, and each
 * writes its edge columns into its neighbours' halo columns. */
#include <armci.h>
#include <stdio.h>

enum { ROWS = 6, COLUMNS = 8 };

/* Columns 0 and COLUMNS + 1 are the halo. */
typedef double row[COLUMNS + 2];

int main(int argc, char **argv)
{
    ARMCI_Init_args(&argc, &argv);
    const int me = armci_msg_me();
    const int ranks = armci_msg_nproc();
    const int left = (me + ranks - 1) % ranks;
    const int right = (me + 1) % ranks;

    void **blocks = malloc((size_t)ranks * sizeof *blocks);
    if (ARMCI_Malloc(blocks, ROWS * sizeof(row)) != 0)
        ARMCI_Error("out of memory", 1);
    row *mine = blocks[me];
    for (int i = 0; i < ROWS; i++)
        for (int j = 1; j <= COLUMNS; j++)
            mine[i][j] = 100 * me + i;

    /* A column is ROWS blocks of one double, a row apart. */
    int count[] = {sizeof(double), ROWS};
    int stride[] = {sizeof(row)};
    row *on_left = blocks[left];
    row *on_right = blocks[right];
    ARMCI_NbPutS(&mine[0][1], stride, &on_left[0][COLUMNS + 1], stride, count, 1, left, NULL);
    ARMCI_NbPutS(&mine[0][COLUMNS], stride, &on_right[0][0], stride, count, 1, right, NULL);
    ARMCI_Barrier(); /* completes everybody's puts */

    int wrong = 0;
    for (int i = 0; i < ROWS; i++)
        wrong += mine[i][0] != 100 * left + i || mine[i][COLUMNS + 1] != 100 * right + i;
    armci_msg_igop(&wrong, 1, "+");
    if (me == 0)
        puts(wrong == 0 ? "all halos are right" : "some halos are wrong");

    ARMCI_Free(mine);
    free(blocks);
    ARMCI_Finalize();
    MPI_Finalize();
    return wrong != 0;
}
