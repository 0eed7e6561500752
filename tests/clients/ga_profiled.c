/* A Global Arrays program that counts its own traffic, and prints it as the profile should. */
#include <ga.h>
#include <mpi.h>
#include <stdio.h>

enum { N = 64 };

int main(int argc, char **argv)
{
    static const char *const paths[] = {"self", "node", "network"};
    static double row[N];
    long counts[3][2] = {{0}};

    MPI_Init(&argc, &argv);
    GA_Initialize();
    const int me = GA_Nodeid();
    /* Each row lies whole on one rank, so each call below is one transfer. */
    const int matrix = NGA_Create(C_DBL, 2, (int[]){N, N}, "matrix", (int[]){1, N});
    GA_Zero(matrix);
    for (int i = 0; i < N; i++) {
        const int owner = NGA_Locate(matrix, (int[]){i, 0});
        const int path = owner == me                                            ? 0
                         : GA_Cluster_proc_nodeid(owner) == GA_Cluster_nodeid() ? 1
                                                                                : 2;
        const int length = 1 + (i * (me + 1)) % N;

        NGA_Get(matrix, (int[]){i, 0}, (int[]){i, length - 1}, row, (int[]){N});
        NGA_Acc(matrix, (int[]){i, 0}, (int[]){i, length - 1}, row, (int[]){N}, &(double){1});
        counts[path][0]++;
        counts[path][1] += length * (long)sizeof(double);
    }
    GA_Lgop(&counts[0][0], 6, "+");
    for (int path = 0; me == 0 && path < 3; path++)
        printf("counted: %s +%ld +%ld \n", paths[path], counts[path][0], counts[path][1]);
    fflush(stdout);
    GA_Terminate();
    MPI_Finalize();
    return 0;
}
