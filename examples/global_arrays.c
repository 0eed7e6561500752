/* A Global Arrays client. Nothing in it names ARMCI: the link line chooses one. With Debian's GA:
 *
 *   mpicc.mpich global_arrays.c -lga-mpich -L$PREFIX/lib -Wl,-rpath,$PREFIX/lib -larmci \
 *       -lscalapack-mpich -llapack -lblas -lgfortran -lm
 */
#include <ga.h>
#include <mpi.h>
#include <stdio.h>

enum { N = 64 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    GA_Initialize();
    const int matrix = NGA_Create(C_DBL, 2, (int[]){N, N}, "matrix", NULL);
    GA_Zero(matrix);

    /* The ranks share out the rows, and add ones to them, whoever owns them. */
    double ones[N];
    for (int j = 0; j < N; j++)
        ones[j] = 1;
    for (int i = GA_Nodeid(); i < N; i += GA_Nnodes())
        NGA_Acc(matrix, (int[]){i, 0}, (int[]){i, N - 1}, ones, (int[]){N}, &ones[0]);

    const double squares = GA_Ddot(matrix, matrix);
    if (GA_Nodeid() == 0)
        printf("the sum of squares is %.0f\n", squares);

    GA_Destroy(matrix);
    GA_Terminate();
    MPI_Finalize();
    return squares != N * N;
}
