/* A PMPI layer that makes any MPI as unhelpful as the standard allows.
 *
 *   STRICT_MPI=SEED           seeds the order in which held operations are carried out
 *   STRICT_MPI_FAULTS=A+B...  fail-allocate, fail-create, fail-shared: that call fails everywhere
 *                             fail-on-one: but only on rank 1;  fail-later: but not the first time
 *                             misplace-allocate, misplace-create: data lands 16 bytes off
 *                             drop-typed: accumulates with a derived type are lost
 *                             separate: windows report MPI_WIN_SEPARATE
 */
#ifndef STRICT_H
#define STRICT_H

#include <mpi.h>
#include <stdbool.h>

enum strict_handle {
    STRICT_COMM,
    STRICT_GROUP,
    STRICT_TYPE,
    STRICT_INFO,
    STRICT_WIN,
    STRICT_KINDS
};

_Noreturn void strict_reject(const char *what);

bool strict_has_fault(const char *verb, const char *object);

/* Counts a handle made or freed. MPI_Finalize rejects any that are left. */
void strict_count(enum strict_handle kind, int change);

/* From here on the window's operations are held, and land `misplacement` bytes off. */
void strict_adopt_window(MPI_Win window, int misplacement);

#endif
