/* This module provides the macros through which the library calls MPI. The macros check every
 * return code. They also record each call that may block, so that the ARMCI_TIMEOUT watchdog can
 * say where a job is stuck, and the profile can time the call. */
#pragma once

#include "base/alloc.h"
#include "base/counters.h"
#include "base/waits.h"

#include <mpi.h>

/* The library finds MPI's shared object by looking up this symbol. The symbol is suitable because
 * profiling tools do not wrap it. */
#define ARX_MPI_LIBRARY_SYMBOL "PMPI_Get_version"

/* Calls an MPI function that may wait for the rank `peer`, and evaluates to the function's return
 * code without checking it. */
#define ARX_MPI_TRY(peer, function, ...)            \
    __extension__({                                 \
        struct arx_wait mpi_wait;                   \
        arx_wait_begin(&mpi_wait, #function, peer); \
        const int mpi_code = function(__VA_ARGS__); \
        arx_wait_end(&mpi_wait);                    \
        mpi_code;                                   \
    })

/* These macros call an MPI function, and end the job if it returns an error. Use ARX_MPI for a
 * local call, ARX_MPI_WITH for a call that may wait for the rank `peer`, and ARX_MPI_COLLECTIVE for
 * a collective call. */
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

/* Returns whether MPI_Init has been called and MPI_Finalize has not. MPI_COMM_WORLD exists only
 * while this is true. In a program that uses only MPI Sessions, the result is always false. */
bool arx_mpi_is_running(void);

/* Starts MPI at the thread level `level`, unless MPI is already running. */
void arx_mpi_init(int *argc, char ***argv, int level);

/* Returns a duplicate of `comm` with the error handler MPI_ERRORS_RETURN, so that the library sees
 * MPI's errors whichever handler the program has chosen. This call is collective. */
MPI_Comm arx_mpi_private_comm_dup(MPI_Comm comm);

/* A communicator with a reference count, which is freed when the count reaches 0. The count needs
 * no lock, because only collective calls change it. */
struct arx_counted_comm {
    MPI_Comm comm;
    int users;
};

/* Takes ownership of `comm`, and starts its reference count at 1. */
struct arx_counted_comm *arx_counted_comm_new(MPI_Comm comm);
/* arx_counted_comm_hold adds a reference, and arx_counted_comm_release removes a reference. Both
 * functions do nothing if `counted` is NULL. */
struct arx_counted_comm *arx_counted_comm_hold(struct arx_counted_comm *counted);
void arx_counted_comm_release(struct arx_counted_comm *counted);

/* Returns whether `holds` is true on every rank of `comm`. This call is collective. */
bool arx_mpi_all(bool holds, MPI_Comm comm);

/* Ends the job because of an error that every rank of `comm` has found. Only rank 0 of `comm`
 * prints the message. */
ARX_COLD ARX_PRINTF(2, 3) _Noreturn void arx_mpi_fail_together(MPI_Comm comm, const char *format,
                                                               ...);
