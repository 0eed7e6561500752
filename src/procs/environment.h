/* This module sets environment variables for MPI and its network libraries. It never overwrites a
 * value that the user has given, and it removes its own variables once the library has started.
 *
 * A program such as NWChem calls plain MPI_Init before it calls ARMCI. Setting a variable before
 * main is therefore the only way to get MPI_THREAD_MULTIPLE, or to make MPI avoid one of its
 * defects. */
#pragma once

#include <stdbool.h>

/* Sets the environment variables that this job needs, unless MPI has already been started. */
void arx_environment_prepare(void);

/* Removes the variables that arx_environment_prepare has set, so that child processes do not
 * inherit them. Call this function only after the library has started, because some MPIs read their
 * variables when the first window is made. */
void arx_environment_restore(void);

/* Returns whether MPI should be started at MPI_THREAD_MULTIPLE, which server threads need. */
bool arx_environment_wants_threads(void);

/* Returns a phrase for a message that says why the job does not have MPI_THREAD_MULTIPLE, and what
 * the user can do about it. */
const char *arx_environment_why_no_threads(void);
