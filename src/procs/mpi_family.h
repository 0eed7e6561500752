/* Catching a program that was built with the wrong MPI. Open MPI has one binary interface, and
 * MPICH, Intel MPI, MVAPICH and Cray MPICH share another. Mixing the two would crash with no
 * explanation. */
#pragma once

/* Ends the process with a message if the program was built for the other family. MPI need not be
 * running. */
void arx_mpi_require_same_family(void);
