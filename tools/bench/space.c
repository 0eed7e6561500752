/* The memory that the rows work on. */
#include "rows.h"

#include <stdlib.h>
#include <string.h>

void **space;
MPI_Win plain_window = MPI_WIN_NULL;
bool mpi_makes_windows;

/* Some MPIs can make no window across nodes, though an ARMCI with servers runs on them. */
static bool try_window(void)
{
    MPI_Win window;
    void *memory;

    MPI_Comm_set_errhandler(bench.comm, MPI_ERRORS_RETURN);
    int failed = MPI_Win_allocate(KIB, 1, MPI_INFO_NULL, bench.comm, &memory, &window);
    MPI_Comm_set_errhandler(bench.comm, MPI_ERRORS_ARE_FATAL);
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, bench.comm);
    if (!failed)
        MPI_Win_free(&window);
    return !failed;
}

static void open_plain_window(void)
{
    void *memory;

    MPI_Win_allocate(SPACE, 1, MPI_INFO_NULL, bench.comm, &memory, &plain_window);
    memset(memory, 0, SPACE);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, plain_window);
}

void allocate_space(void)
{
    space = bench_allocate(bench.nproc, sizeof *space);
    bench_require(ARMCI_Malloc(space, SPACE) == 0, "allocation");
    mpi_makes_windows = try_window();
    /* Plain MPI needs the target's help, so with a sleeping target it is no limit. */
    if (mpi_makes_windows && !bench.target_is_near && !bench.target_sleeps)
        open_plain_window();
    clear_space();
}

void clear_space(void)
{
    ARMCI_Barrier();
    memset(space[bench.me], 0, SPACE);
    ARMCI_Barrier();
}

void free_space(void)
{
    if (plain_window != MPI_WIN_NULL) {
        MPI_Win_unlock_all(plain_window);
        MPI_Win_free(&plain_window);
    }
    ARMCI_Free(space[bench.me]);
    free(space);
}

void accumulate_tile(double *tile, double *corner, int rank)
{
    ARMCI_AccS(ARMCI_ACC_DBL, (double[]){1}, tile, (int[]){TILE_SIDE * 8}, corner,
               (int[]){MATRIX_SIDE * 8}, (int[]){TILE_SIDE * 8, TILE_SIDE}, 1, rank);
}
