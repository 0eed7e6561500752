/* A shared task counter: ranks draw task numbers from rank 0, and accumulate their results there.
 * The tasks take 1 to 10 ms, so that the profile in doc/tutorial.md has something to show. */
#include <armci.h>
#include <stdio.h>

enum { TASKS = 200 };

struct board {
    long next_task;
    double sum;
};

/* Stands in for real work, which keeps a rank out of the library and out of MPI. */
static double compute(long task)
{
    const double end = armci_timer() + 0.001 * (double)(1 + task * 7 % 10);

    while (armci_timer() < end)
        continue;
    return (double)task;
}

int main(int argc, char **argv)
{
    ARMCI_Init_args(&argc, &argv);
    const int me = armci_msg_me();

    /* Only rank 0 contributes memory. */
    void **memory = malloc((size_t)armci_msg_nproc() * sizeof *memory);
    if (ARMCI_Malloc(memory, me == 0 ? sizeof(struct board) : 0) != 0)
        ARMCI_Error("out of memory", 1);
    struct board *board = memory[0];
    if (me == 0)
        *board = (struct board){.next_task = 1};
    ARMCI_Barrier();

    for (;;) {
        long task;
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, &board->next_task, 1, 0);
        if (task > TASKS)
            break;
        double result = compute(task);
        double scale = 1;
        ARMCI_Acc(ARMCI_ACC_DBL, &scale, &result, &board->sum, sizeof result, 0);
    }
    ARMCI_Barrier();
    if (me == 0)
        printf("the sum of 1 to %d is %.0f\n", TASKS, board->sum);

    ARMCI_Free(memory[me]);
    free(memory);
    ARMCI_Finalize();
    MPI_Finalize();
    return 0;
}
