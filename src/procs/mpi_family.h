/* This module detects a program that was built with a different family of MPI than the library was.
 * Open MPI has one binary interface, and MPICH, Intel MPI, MVAPICH and Cray MPICH share another.
 * Without this check, mixing the two families would crash with no explanation. */
#pragma once

/* Ends the process with a message if the program and the library were built for different families
 * of MPI. MPI need not be running. */
void arx_mpi_require_same_family(void);
