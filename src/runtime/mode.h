/* This module chooses how the job runs: which servers it has, which kind of window it uses, and
 * which operations go by RMA.
 *
 * The choice is made once, at start-up, and is the same on every rank. Each kind of window is
 * tested before it is used. A job whose server threads cannot start continues without servers, in
 * pure RMA. */
#pragma once

#include "procs/mode.h"

/* Chooses the mode, and starts any server threads, the router and the allocator. The job ends with
 * an error if no mode works. This call is collective. */
void arx_mode_start(void);

/* Waits until every rank has made this call, and then ends the server threads. From then on, a
 * rank's server answers requests only while the rank itself waits in the library. This call is
 * collective. It does nothing if the job has no server threads, or if an earlier call has already
 * ended them. */
void arx_mode_end_threads_together(void);

/* Ends the server threads, and stops making RMA connections in the background. This call is
 * collective, and must come before the library's last fence and barrier. */
void arx_mode_prepare_to_stop(void);
/* Frees all windows, the router, and the server that the caller's server thread was running, if
 * any. This call is collective, and must come after the library's last fence and barrier. */
void arx_mode_stop(void);

enum arx_mode arx_mode(void);

/* Returns the MPI rank of the process that runs the caller's server, or -1 if the job has no
 * servers. */
int arx_mode_own_server(void);

/* Returns a one-line description of the mode, for people to read. */
const char *arx_mode_description(void);
