/* Choosing how the job runs: which servers it has, its kind of window, and what goes by RMA.
 *
 * The choice is made once, at start-up, and is the same on every rank. Each kind of window is
 * tested before it is used, and a job whose server threads cannot start goes on in pure RMA. */
#pragma once

#include "procs/mode.h"

/* Collective. Starts any server threads, the router and the arenas, or ends the job. */
void arx_mode_start(void);

/* Collective if the job has server threads that have not been ended this way; otherwise it does
 * nothing. Waits until every rank has called it, and then ends the threads. From then on a rank
 * serves only while it waits in the library. */
void arx_mode_end_threads_together(void);

/* Both are collective. The last fence and barrier come between them. */
void arx_mode_prepare_to_stop(void);
void arx_mode_stop(void);

enum arx_mode arx_mode(void);

/* The MPI rank that serves the caller, or -1. */
int arx_mode_own_server(void);

/* One line that describes the mode, for people to read. */
const char *arx_mode_description(void);
