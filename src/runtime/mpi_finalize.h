/* Being in time for MPI_Finalize, and living beside tools that wrap it.
 *
 * A program may leave the end of ARMCI to MPI_Finalize, which tells the library by deleting an
 * attribute of MPI_COMM_SELF. On MPICH that is too late for a server thread: MPICH has switched its
 * locks off by then, and aborts if the thread was holding one. So on the MPICH family this module
 * defines MPI_Finalize and PMPI_Finalize weakly. Both stop the thread and then call the next
 * definition, so a profiler's wrapper runs whether it comes before the library or after it. */
#pragma once

#include <stdbool.h>

/* Whether a tool such as Darshan wraps MPI_Finalize in this process. */
bool arx_mpi_finalize_is_wrapped(void);
