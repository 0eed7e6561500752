/* The caller's side of the server channel. It sends each operation as a message to the server on
 * the target's node, which carries the operation out with loads and stores.
 *
 * This channel needs no flush between operations, because a server carries out one caller's inline
 * requests in order, and a bulk write is complete locally only once it has reached its target. A
 * write that is complete locally arrives without any further call. A function here blocks only if
 * too much work is pending, or if its comment says so; to wait for an operation, call a test
 * function until it returns true. The calling thread must hold the router's lock
 * (channel/router.h). */
#pragma once

#include "channel/client/directory.h"
#include "channel/transfer.h"
#include "profile/tallies.h"

struct arx_client;

/* Creates the channel. This call is collective over the world. */
struct arx_client *arx_client_create(struct arx_directory *directory);
/* Every operation must have been fenced before the channel is destroyed. */
void arx_client_destroy(struct arx_client *client);

/* Times a round trip to a server on another node, and chooses the message sizes to suit the result.
 * A round trip takes a few microseconds on a fast network, and much longer over TCP. This call is
 * collective over the world, and is meant for networks without hardware RMA. */
void arx_client_time_network(struct arx_client *client, arx_call_id call_id);

/* An ARMCI call queues each of its transfers with arx_client_add, and then passes its last transfer
 * to arx_client_end_call. That function sends the queued messages, unless it holds them back so
 * that later calls can share a message. */
void arx_client_add(struct arx_client *client, const struct arx_transfer *transfer);
void arx_client_end_call(struct arx_client *client, const struct arx_transfer *transfer);

/* Returns whether the calls to `ranks` with ids up to `call_id` are complete locally. By setting
 * `is_waiting`, the caller promises to keep testing until the result is true. */
bool arx_client_test(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                     bool is_waiting);

/* Asks the servers of `ranks` to acknowledge all calls so far. `latest_call` is the id of the
 * process's newest call. */
void arx_client_start_fence(struct arx_client *client, struct arx_ranks ranks,
                            arx_call_id latest_call);
/* Returns whether the servers of `ranks` have acknowledged the calls up to `call_id`. `latest_call`
 * is the process's newest call, which is later than `call_id` if other threads have made calls
 * since the fence began. */
bool arx_client_test_fence(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                           arx_call_id latest_call);

/* Sends as many queued messages as flow control allows, to all servers. */
void arx_client_advance(struct arx_client *client);

/* Returns whether any request to the server of one of `ranks` is still queued, in flight or
 * unacknowledged. */
bool arx_client_has_pending(const struct arx_client *client, struct arx_ranks ranks);

/* Returns whether the server of `proc` has yet to acknowledge a put or accumulate from this
 * process. If so, an operation that went to `proc` by RMA could overtake that write. */
bool arx_client_has_unacknowledged_writes(struct arx_client *client, int proc);

/* Describes in `text` what a wait for `ranks` is blocked on, for the watchdog's report of a hang.
 * Returns the target rank of the oldest pending request, or ARX_NO_PEER if nothing is pending. */
int arx_client_describe_wait(const struct arx_client *client, struct arx_ranks ranks, char *text,
                             size_t size);

/* Each function below sends a request to the server of the calling rank itself, and waits for the
 * reply. `call_id` must be a new call id.
 *
 * arx_client_attach makes the server map the caller's part of a window, and arx_client_detach makes
 * the server unmap it; they implement arx_window_server (memory/window.h). arx_client_ask_for_load
 * returns how busy the server has been. */
bool arx_client_attach(struct arx_client *client, arx_call_id call_id, struct arx_window_part part,
                       uint32_t *key, struct arx_reason *why);
void arx_client_detach(struct arx_client *client, arx_call_id call_id, uint32_t key);
struct arx_server_load arx_client_ask_for_load(struct arx_client *client, arx_call_id call_id);
