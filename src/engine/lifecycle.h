/* Starting and stopping the library. */
#ifndef ARX_LIFECYCLE_H
#define ARX_LIFECYCLE_H

#include "procs/group.h"

/* The parent of new groups; NULL while the library is not running. */
ARX_EXTERN struct arx_group *arx_default_group;

/* Starts MPI unless it runs, at `level` or at what the settings need. */
void arx_start_mpi(int *argc, char ***argv, int level);

/* Counts a start, and makes the first. With `must_match`, a running library must have the ranks of
 * `comm` as its world. */
void arx_start(MPI_Comm comm, bool must_match);
void arx_stop(void);

#endif
