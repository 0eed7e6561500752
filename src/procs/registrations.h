/* This module makes MPI unpin memory that the library has freed. MPI keeps a cache of the memory
 * that it has registered with the network card. Memory in that cache stays pinned, and so is not
 * really free, even after the process has unmapped it. */
#pragma once

#include "procs/mpi_calls.h"

/* Makes MPI unpin the memory that the caller has just unmapped or released. This call is local, and
 * `comm` may be any of the library's communicators. */
void arx_registrations_drop_stale(MPI_Comm comm);
