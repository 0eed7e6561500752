/* A server that runs in a thread of the first rank of each block, which is called its host.
 *
 * A thread that has a processor of its own polls without sleeping. Any other sleeps between
 * polls: briefly while the job communicates, and longer when it has been quiet. The host also
 * answers requests whenever it waits in the library. */
#pragma once

#include "channel/client/directory.h"
#include "server/placement.h"

/* Collective over the world. MPI must be running at MPI_THREAD_MULTIPLE. */
struct arx_directory *arx_server_threads_start(void);

/* Where the threads that were last started run. */
const struct arx_thread_plan *arx_server_threads_plan(void);

/* Local. Ends the thread. From then on, requests are answered only while the host waits in the
 * library. */
void arx_server_thread_join(void);

/* Local. Call it after arx_server_thread_join, once no rank has anything pending. It unmaps
 * whatever is still attached. */
void arx_server_threads_stop(struct arx_directory *directory);

/* Between these two calls, this process's server thread, if it has one, makes no MPI call. */
void arx_server_thread_pause(void);
void arx_server_thread_resume(void);
