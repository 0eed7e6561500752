/* A task counter whose next number travels while the current task is computed. The rank that finds
 * the greatest result records it by compare-and-swap. */
#include <armcix.h>
#include <stdio.h>

enum { TASKS = 200 };

struct board {
    long next_task;
    long greatest;
};

static long compute(long task)
{
    return task * (TASKS - task);
}

/* Raises the word on rank 0 to `value`, unless another rank has raised it further. */
static void raise_to(long *greatest, long value)
{
    for (long expected = 0, found; expected < value; expected = found)
        if ((found = ARMCIX_Compare_swap_long(greatest, expected, value, 0)) == expected)
            return;
}

int main(int argc, char **argv)
{
    ARMCI_Group world;
    armci_hdl_t handle;
    long task;
    long next_task;

    ARMCI_Init_args(&argc, &argv);
    ARMCI_Group_get_world(&world);
    const int me = armci_msg_me();
    void **memory = malloc((size_t)armci_msg_nproc() * sizeof *memory);

    if (ARMCI_Malloc(memory, me == 0 ? sizeof(struct board) : 0) != 0)
        ARMCI_Error("out of memory", 1);
    struct board *board = memory[0];

    if (me == 0)
        *board = (struct board){0, 0};
    ARMCIX_Group_barrier(&world);

    ARMCI_INIT_HANDLE(&handle);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, &board->next_task, 1, 0);
    for (; task < TASKS; task = next_task) {
        ARMCIX_NbFetch_add_long(&next_task, &board->next_task, 1, 0, &handle);
        raise_to(&board->greatest, compute(task));
        ARMCI_Wait(&handle);
    }
    ARMCIX_Group_barrier(&world);

    if (me == 0)
        printf("the greatest result is %ld\n", board->greatest);
    ARMCI_Free(memory[me]);
    free(memory);
    ARMCI_Finalize();
    MPI_Finalize();
    return 0;
}
