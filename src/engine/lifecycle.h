/* Starting and stopping the library. */
#ifndef ARX_LIFECYCLE_H
#define ARX_LIFECYCLE_H

#include "procs/group.h"

/* The parent of new groups; NULL while the library is not running. */
ARX_EXTERN struct arx_group *arx_default_group;

/* Starts MPI unless it runs, at `level` or at what the settings need. */
void arx_prepare_mpi(int *argc, char ***argv, int level);
void arx_end_mpi(void);

enum arx_start_kind {
    ARX_START_PLAIN,     /* a running library keeps its world */
    ARX_START_ON_COMM,   /* a running library must have the ranks of `comm` as its world */
    ARX_START_RETURNING, /* likewise, and hidden ranks return */
};

/* Counts a start, and makes the first. A hidden rank serves instead; then it returns false, or ends
 * MPI and the process. */
bool arx_start(MPI_Comm comm, enum arx_start_kind kind);
void arx_stop(void);

#endif
