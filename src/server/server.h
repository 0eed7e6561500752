/* A server receives requests from other ranks, and carries out their operations on the memory of
 * some ranks of its own node.
 *
 * A server joins no collective and never waits for a caller, so the thread or rank that runs it
 * only has to keep calling arx_server_poll. Only one thread at a time may use a server. */
#pragma once

#include "channel/client/directory.h"

struct arx_server;

/* Creates a server. The server takes ownership of `descriptor_socket`, the Unix socket on which
 * ranks send it the file descriptors of their memory. */
struct arx_server *arx_server_create(const struct arx_directory *directory,
                                     struct arx_descriptor_socket descriptor_socket);

/* Destroys the server. No rank may still have a request pending at it. */
void arx_server_destroy(struct arx_server *server);

/* Receives and carries out the requests that are ready, and returns whether there was any work. A
 * quick poll may miss requests that lie behind a partly received request. A `thorough` poll finds
 * them, but is slower. After a run of idle polls, one poll is thorough anyway. */
bool arx_server_poll(struct arx_server *server, bool thorough);

/* Returns whether the server has a message in flight: the data of a bulk request, a partly received
 * request, or a reply that MPI has not finished sending. MPI moves such a message only while the
 * server polls, so the polls are useful even if they complete nothing. */
bool arx_server_has_unfinished_messages(const struct arx_server *server);
