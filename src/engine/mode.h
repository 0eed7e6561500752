/* Choosing how the job runs: its servers, its kind of window, and what goes by RMA. */
#ifndef ARX_MODE_H
#define ARX_MODE_H

/* Collective. Starts the servers' threads, the router and the arenas, or ends the job. */
void arx_mode_start(void);

/* Collective. The last fence and barrier come between these two. */
void arx_mode_prepare_to_stop(void);
void arx_mode_stop(void);

/* One line, for people. */
const char *arx_mode_description(void);

#endif
