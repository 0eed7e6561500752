/* A PMPI layer that makes any MPI as unhelpful as the standard allows.
 *
 *   STRICT_MPI=SEED           seeds the order in which held operations are carried out
 *   STRICT_MPI_FAULTS=A+B...  fail-allocate, fail-create, fail-shared: that call fails everywhere
 *                             fail-on-one: but only on rank 1;  fail-later: but not the first time
 *                             misplace-allocate, misplace-create: data lands 16 bytes off
 *                             drop-typed: accumulates with a derived type are lost
 *                             early-flush: as on libfabric, a flush leaves puts behind unless a get
 *                             follows them; the version string is then that of such an MPI
 *                             gets-overtake: with that, as on Slingshot, small puts stay behind
 *                             even then
 *                             separate: windows report MPI_WIN_SEPARATE
 *   STRICT_MPI_NAME=TEXT      replaces the version string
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
    STRICT_REQUEST,
    STRICT_KINDS
};

_Noreturn void strict_reject(const char *what);

bool strict_has_fault(const char *verb, const char *object);

/* Counts a handle made or freed. MPI_Finalize rejects any that are left. */
void strict_count(enum strict_handle kind, int change);

/* From here on the window's operations are held, and land `misplacement` bytes off. */
void strict_adopt_window(MPI_Win window, MPI_Comm comm, int misplacement);

/* Whether a window that was made on `comm` still exists. */
bool strict_comm_has_window(MPI_Comm comm);

void *strict_require(void *memory);

/* Reproducible, by the seed. */
unsigned strict_random(unsigned bound);

/* An operation that waits for its request to be tested. `start` begins the real one. */
typedef void strict_starter(void *operation, MPI_Request *real);

/* Takes over `operation`, from malloc. `window` may be MPI_WIN_NULL. */
MPI_Request strict_hold_request(strict_starter *start, void *operation, MPI_Win window, int target);

/* A flush completes them too, though their requests must still be freed. */
void strict_finish_requests(MPI_Win window, int target);

#endif
