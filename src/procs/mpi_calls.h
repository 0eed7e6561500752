/* How the library calls MPI. The macros here check every return code. They also record each call
 * that may block, so that the watchdog can say where a job is stuck and the profile can time it. */
#pragma once

#include "base/alloc.h"
#include "base/counters.h"
#include "base/waits.h"

#include <mpi.h>

/* A function by which to find MPI's shared library. Profilers do not wrap it. */
#define ARX_MPI_LIBRARY_SYMBOL "PMPI_Get_version"

/* Calls an MPI function that may wait for `peer`, and gives its return code. */
#define ARX_MPI_TRY(peer, function, ...)            \
    __extension__({                                 \
        struct arx_wait mpi_wait;                   \
        arx_wait_begin(&mpi_wait, #function, peer); \
        const int mpi_code = function(__VA_ARGS__); \
        arx_wait_end(&mpi_wait);                    \
        mpi_code;                                   \
    })

/* These end the job on an error. ARX_MPI is for a local call, ARX_MPI_WITH for one that may wait
 * for `peer`, and ARX_MPI_COLLECTIVE for a collective. */
#define ARX_MPI(function, ...) arx_mpi_check(function(__VA_ARGS__), #function)
#define ARX_MPI_WITH(peer, function, ...) \
    arx_mpi_check(ARX_MPI_TRY(peer, function, __VA_ARGS__), #function)
#define ARX_MPI_COLLECTIVE(function, ...) \
    (arx_counter_add(ARX_COLLECTIVES, 1), ARX_MPI_WITH(ARX_NO_PEER, function, __VA_ARGS__))

ARX_COLD _Noreturn void arx_mpi_fail(int code, const char *function);

static inline void arx_mpi_check(int code, const char *function)
{
    if (ARX_UNLIKELY(code != MPI_SUCCESS))
        arx_mpi_fail(code, function);
}

/* Whether MPI_Init has been called, and MPI_Finalize has not. Only then is there an MPI_COMM_WORLD:
 * a program that uses MPI Sessions may never have one. */
bool arx_mpi_is_running(void);

/* Starts MPI at `level` unless it is running. */
void arx_mpi_init(int *argc, char ***argv, int level);

/* Collective. Duplicates `comm`, so that errors return whatever handler the program has chosen. */
MPI_Comm arx_mpi_private_copy(MPI_Comm comm);

/* A communicator that is freed with its last user. Only collective calls change the count. */
struct arx_counted_comm {
    MPI_Comm comm;
    int users;
};

/* Takes over `comm`, and counts one user. */
struct arx_counted_comm *arx_counted_comm_new(MPI_Comm comm);
/* Holding adds a user, and releasing removes one. Both accept NULL. */
struct arx_counted_comm *arx_counted_comm_hold(struct arx_counted_comm *counted);
void arx_counted_comm_release(struct arx_counted_comm *counted);

/* Collective. Whether `holds` is true on every rank of `comm`. */
bool arx_mpi_all(bool holds, MPI_Comm comm);

/* Ends the job over an error that every rank of `comm` has found. Only the first rank prints it. */
ARX_COLD ARX_PRINTF(2, 3) _Noreturn void arx_mpi_fail_together(MPI_Comm comm, const char *format,
                                                               ...);
