/* This module keeps MPICH before 4.2 from hanging in MPI_Finalize when it runs on UCX over TCP. On
 * other MPIs, and on an RDMA network, the module does nothing. */
#pragma once

#include <mpi.h>

/* Installs a callback that MPI_Finalize runs to avoid the hang. The callback stays installed after
 * ARMCI_Finalize. The workaround needs every rank of the job, so this function does nothing unless
 * `comm` has all the ranks of MPI_COMM_WORLD. This call is collective over `comm`. */
void arx_prevent_finalize_hang(MPI_Comm comm);
