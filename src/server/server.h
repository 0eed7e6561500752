/* A server carries out other ranks' operations on the memory of a block of ranks of its node.
 *
 * It joins no collective and never waits for a caller, so whatever hosts it only has to keep
 * polling. One thread at a time may use it. */
#pragma once

#include "channel/client/directory.h"

struct arx_server;

/* The server takes over the descriptor socket. */
struct arx_server *arx_server_create(const struct arx_directory *directory,
                                     struct arx_descriptor_socket descriptor_socket);

/* No caller may have anything pending. */
void arx_server_destroy(struct arx_server *server);

/* Does whatever can be done now, and returns whether there was anything. A `thorough` poll also
 * finds the requests behind one that has stalled; any poll does that after a run of idle polls. */
bool arx_server_poll(struct arx_server *server, bool thorough);

/* Whether the server has a message in flight: a bulk request, a stalled request, or a reply that
 * MPI has not finished sending. MPI moves such a message only while the server polls, even if those
 * polls complete nothing. */
bool arx_server_has_unfinished_messages(const struct arx_server *server);
