/* Being in time for MPI_Finalize, and living beside tools that wrap it.
 *
 * A program may leave the end of ARMCI to MPI_Finalize, which tells the library by deleting an
 * attribute of MPI_COMM_SELF. On MPICH that is too late for a server thread: MPICH has switched its
 * locks off by then, and aborts if the thread was holding one. So on the MPICH family this module
 * defines a weak MPI_Finalize, which stops the thread and then calls the next definition. A
 * profiler that comes later in the link order thus still runs. One that comes earlier goes straight
 * to PMPI_Finalize, so the shared library wraps that too. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* A library that is built for the standard ABI of MPI 5 meets its MPI only at run time. */
#if defined(MPICH) || defined(MPI_ABI_VERSION)
#define ARX_MAY_BE_MPICH
#endif

/* Whether a tool such as Darshan wraps MPI_Finalize in this process. */
bool arx_mpi_finalize_is_wrapped(void);
