/* Starting and stopping the library, and MPI with it where the program has not.
 *
 * Starts are counted: the first one brings every layer up, and the stop that matches it takes them
 * down again. If the program never makes that stop, MPI_Finalize does. */
#pragma once

#include "procs/group.h"

/* The parent of new groups; NULL while the library is not running. */
ARX_EXTERN struct arx_group *arx_default_group;

/* Starts MPI unless it is running. The level is `level`, or higher if server threads need that. */
void arx_prepare_mpi(int *argc, char ***argv, int level);

/* Stops the library if it is running, and then ends MPI. */
void arx_end_mpi(void);

/* For armci_msg_init. Starts MPI, and makes `comm` the world of later starts that name none.
 * MPI_COMM_NULL leaves that world as it is, which is MPI_COMM_WORLD at first. */
void arx_announce_world(int *argc, char ***argv, MPI_Comm comm);
MPI_Comm arx_default_world(void);

/* Returns the communicator of the armci_msg calls, which work before ARMCI_Init and after
 * ARMCI_Finalize too. `needs_announcement` is true for the calls that then need an earlier
 * armci_msg_init. On a rank that is to be hidden, this function runs the server instead, and never
 * returns. */
MPI_Comm arx_message_world(bool needs_announcement);

enum arx_start_kind {
    ARX_START_PLAIN,   /* if the library is running, it keeps its world */
    ARX_START_ON_COMM, /* if the library is running, its world must have the ranks of `comm` */
    /* Like ARX_START_ON_COMM, and hidden ranks return to the program when the library stops. */
    ARX_START_RETURNING,
};

/* Counts a start, and brings the library up if this is the first. A hidden rank runs its server
 * here instead. Once that rank is released, the function returns false if `kind` is
 * ARX_START_RETURNING, and otherwise ends the process. */
bool arx_start(MPI_Comm comm, enum arx_start_kind kind);
void arx_stop(void);
