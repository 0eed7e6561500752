/* A server: carries out other ranks' operations on the memory of a block of ranks. It joins no
 * collective, and never waits for a caller. One thread at a time may use it. */
#pragma once

#include "channel/client/directory.h"

struct arx_server;

/* Takes over the descriptor socket. */
struct arx_server *arx_server_create(const struct arx_directory *directory,
                                     struct arx_descriptor_socket descriptor_socket);

/* Needs callers that have nothing pending. */
void arx_server_destroy(struct arx_server *server);

/* Does what can be done now, and returns whether there was anything. A `thorough` poll also looks
 * past a request that has stalled, as any does after a run of idle ones. */
bool arx_server_poll(struct arx_server *server, bool thorough);

/* Sends the requests that its ranks have left in their outboxes, and returns whether there were
 * any. Polls do that now and then, which is too seldom for a host that yields between them. */
bool arx_server_forward(struct arx_server *server);

/* Whether a large message is under way, which needs polling though nothing completes. */
bool arx_server_has_bulk(const struct arx_server *server);
