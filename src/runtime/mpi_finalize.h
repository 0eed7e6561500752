/* This module stops the server thread before MPI_Finalize begins, and detects tools that wrap
 * MPI_Finalize.
 *
 * A program may call MPI_Finalize without calling ARMCI_Finalize. The library normally learns of
 * that when MPI deletes an attribute of MPI_COMM_SELF. On MPICH that is too late to stop a server
 * thread, because MPICH has switched its locks off by then, and aborts if the server thread was
 * holding one of those locks. So on the MPICH family this module defines a weak MPI_Finalize, which
 * stops the thread and then calls the next definition of MPI_Finalize. A profiler that comes later
 * in the link order therefore still runs. A profiler that comes earlier calls PMPI_Finalize
 * directly, so the shared library wraps PMPI_Finalize too. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* When this library is built for the standard ABI of MPI 5, the MPI is not known until run time,
 * and so may be MPICH. */
#if defined(MPICH) || defined(MPI_ABI_VERSION)
#define ARX_MAY_BE_MPICH
#endif

/* Returns whether a tool such as Darshan wraps MPI_Finalize in this process. */
bool arx_mpi_finalize_is_wrapped(void);
