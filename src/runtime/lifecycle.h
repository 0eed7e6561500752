/* This module starts and stops the library. It also starts MPI if the program has not done so.
 *
 * Calls that start the library are counted. The first start initialises every layer, and the stop
 * that brings the count back to 0 shuts the layers down. If the program never makes that last stop,
 * MPI_Finalize shuts the library down. */
#pragma once

#include "procs/group.h"

/* The default group, which is the parent of new groups. It is NULL while the library is not
 * running. */
ARX_EXTERN struct arx_group *arx_default_group;

/* Starts MPI unless it is already running. The thread level is `level`, or MPI_THREAD_MULTIPLE if
 * the job should have server threads. */
void arx_prepare_mpi(int *argc, char ***argv, int level);

/* Stops the library if it is running, and then ends MPI. */
void arx_end_mpi(void);

/* Implements armci_msg_init. The function starts MPI, and makes `comm` the default world, which is
 * the communicator that later starts of the library use if they are not given one. If `comm` is
 * MPI_COMM_NULL, the default world stays as it is, which is MPI_COMM_WORLD at first. */
void arx_set_default_world(int *argc, char ***argv, MPI_Comm comm);
MPI_Comm arx_default_world(void);

/* Returns the communicator for the armci_msg calls, which also work while the library is not
 * running. If `needs_announcement` is true and the library is not running, the job ends unless
 * armci_msg_init has been called. On a rank that has been chosen as a hidden server, this function
 * runs the server instead, and never returns. */
MPI_Comm arx_message_world(bool needs_announcement);

enum arx_start_kind {
    ARX_START_PLAIN,   /* if the library is already running, `comm` is ignored */
    ARX_START_ON_COMM, /* if the library is running, its world must have the ranks of `comm` */
    /* This kind works like ARX_START_ON_COMM. In addition, the hidden server ranks return to the
     * program when the library stops. */
    ARX_START_RETURNING,
};

/* Counts one start of the library, initialises the library if it is not yet running, and returns
 * true. A rank that is chosen as a hidden server runs the server inside this call instead. When
 * that rank has finished serving, the function returns false if `kind` is ARX_START_RETURNING, and
 * otherwise ends the process. */
bool arx_start(MPI_Comm comm, enum arx_start_kind kind);
void arx_stop(void);
