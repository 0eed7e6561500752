/* Choosing how the job runs: which servers it has, its kind of window, and what goes by RMA.
 *
 * The choice is made once, at start-up, and is the same on every rank. Each kind of window is
 * tested before it is used, and a job whose server threads cannot start goes on in pure RMA. */
#pragma once

#include "procs/mode.h"

/* Collective. Starts any server threads, the router and the arenas, or ends the job. */
void arx_mode_start(void);

/* Waits until every rank has made this call, and then ends the server threads. From then on a rank
 * serves only while it waits in the library. This call is collective, but does nothing if the job
 * has no server threads or has ended them this way already. */
void arx_mode_end_threads_together(void);

/* Ends the server threads and the connection warm-up. This call is collective, and comes before the
 * library's last fence and barrier. */
void arx_mode_prepare_to_stop(void);
/* Frees the arenas, the router and any server of a thread. This call is collective, and comes after
 * the last fence and barrier. */
void arx_mode_stop(void);

enum arx_mode arx_mode(void);

/* The MPI rank that serves the caller, or -1. */
int arx_mode_own_server(void);

/* One line that describes the mode, for people to read. */
const char *arx_mode_description(void);
