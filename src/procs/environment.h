/* The environment variables that the library sets for MPI and its network libraries.
 *
 * A program such as NWChem calls plain MPI_Init before it calls ARMCI, so the only way to get
 * MPI_THREAD_MULTIPLE, or to steer MPI clear of a defect, is to set a variable before main. This
 * module never overwrites a variable that the user has set, and it takes its own away again. */
#pragma once

#include <stdbool.h>

/* Sets the variables that this job needs. It does nothing if MPI has already been started. */
void arx_environment_prepare(void);

/* Removes those variables, so that child processes do not inherit them. Some MPIs read theirs only
 * when the first window is made, so call this after the library has started. */
void arx_environment_restore(void);

/* Whether MPI should be started at MPI_THREAD_MULTIPLE, for the sake of server threads. */
bool arx_environment_wants_threads(void);

/* Why a job that has no MPI_THREAD_MULTIPLE did not get it, with the cure, as a phrase for a
 * message. */
const char *arx_environment_why_no_threads(void);
