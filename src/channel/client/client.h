/* The server channel, which sends operations to the servers of their targets.
 *
 * A server carries out one caller's operations in order, so this channel needs no flush between
 * them. A write that is complete locally arrives without any further call. No function waits,
 * except at the limits on pending work and where its comment says so; the router repeats a test
 * until it succeeds. Every function needs the router's lock. */
#pragma once

#include "channel/client/directory.h"
#include "channel/transfer.h"
#include "profile/tallies.h"

struct arx_client;

/* Creates the channel. This call is collective over the world. */
struct arx_client *arx_client_create(struct arx_directory *directory);
/* Every operation must have been fenced before the channel is destroyed. */
void arx_client_destroy(struct arx_client *client);

/* Times a round trip to a server on another node, and chooses from the result how to cut transfers
 * into messages. A round trip takes only microseconds on a fast network, and much longer over TCP.
 * This call is collective, and is for jobs whose network does not do RMA by itself. */
void arx_client_time_network(struct arx_client *client, arx_call_id call_id);

/* A call adds each of its transfers, and then passes the last of them to arx_client_end_call, which
 * sends them unless later calls are likely to share their message. */
void arx_client_add(struct arx_client *client, const struct arx_transfer *transfer);
void arx_client_end_call(struct arx_client *client, const struct arx_transfer *transfer);

/* Returns whether the calls to `ranks` up to `call_id` are complete locally. `is_waiting` promises
 * that the caller will keep testing until they are. */
bool arx_client_test(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                     bool is_waiting);

/* Asks the servers of `ranks` to acknowledge all calls so far, of which `latest_call` is the
 * last. */
void arx_client_start_fence(struct arx_client *client, struct arx_ranks ranks,
                            arx_call_id latest_call);
/* Returns whether the servers of `ranks` have acknowledged the calls up to `call_id`. `latest_call`
 * is the process's newest call, which is later than `call_id` if other threads have made calls
 * since the fence began. */
bool arx_client_test_fence(struct arx_client *client, struct arx_ranks ranks, arx_call_id call_id,
                           arx_call_id latest_call);

/* Sends the queued messages that flow control allows; protocol.h explains the credit. */
void arx_client_advance(struct arx_client *client);

/* Whether anything is pending at the server of one of `ranks`. */
bool arx_client_has_pending(const struct arx_client *client, struct arx_ranks ranks);

/* Whether an operation on `proc` that went by RMA could overtake a write that it must follow. */
bool arx_client_has_unacknowledged_writes(struct arx_client *client, int proc);

/* For the watchdog: writes what a wait for `ranks` is waiting for, and returns the target's rank.
 */
int arx_client_describe_wait(const struct arx_client *client, struct arx_ranks ranks, char *text,
                             size_t size);

/* The functions below send one request to the caller's own server, and wait for the reply.
 * `call_id` must be a new call id. arx_client_attach and arx_client_detach implement
 * arx_window_server (memory/window.h). */
bool arx_client_attach(struct arx_client *client, arx_call_id call_id, struct arx_window_part part,
                       uint32_t *key, struct arx_reason *why);
void arx_client_detach(struct arx_client *client, arx_call_id call_id, uint32_t key);
struct arx_server_load arx_client_ask_for_load(struct arx_client *client, arx_call_id call_id);
