/* Keeping MPICH on UCX, before 4.2, from hanging in MPI_Finalize over TCP. On other MPIs, and on an
 * RDMA network, this module does nothing. */
#pragma once

#include <mpi.h>

/* Collective. The guard stays in force after ARMCI_Finalize. It needs every rank of the job, so it
 * does nothing unless `comm` has all the ranks of MPI_COMM_WORLD. */
void arx_finalize_guard(MPI_Comm comm);
