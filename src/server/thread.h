/* This module runs servers in background threads. A node's ranks are divided into blocks, and the
 * first rank of each block, called the host, starts the thread that serves the block.
 *
 * A thread that has a processor of its own polls without sleeping. A thread without one sleeps
 * between polls: briefly while the job communicates, and longer when the job has been quiet. The
 * host of a sleeping thread also answers requests whenever it waits inside the library. */
#pragma once

#include "channel/client/directory.h"
#include "server/placement.h"

/* Starts the server threads, and returns their directory. This call is collective over the world.
 * MPI must be running at MPI_THREAD_MULTIPLE. */
struct arx_directory *arx_server_threads_start(void);

/* Returns the number and placement of threads that the last arx_server_threads_start chose. */
const struct arx_thread_plan *arx_server_threads_plan(void);

/* Ends this process's server thread, if it has one. From then on, requests are answered only while
 * the host waits inside the library. This call is local. */
void arx_server_thread_join(void);

/* Destroys this process's server and the directory, and unmaps any memory that the server still has
 * mapped. Call it after arx_server_thread_join, once no rank has a request pending. This call is
 * local. */
void arx_server_threads_stop(struct arx_directory *directory);

/* Between these two calls, this process's server thread, if it has one, makes no MPI call. */
void arx_server_thread_pause(void);
void arx_server_thread_resume(void);
