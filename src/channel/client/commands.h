/* Turning a transfer into commands in a connection's queue.
 *
 * A short transfer goes inline, and a long one as bulk requests. The data of an accumulate travels
 * unscaled with its factor, so the server rounds exactly as a rank of its own node would. */
#pragma once

#include "channel/client/connection.h"

/* Queues the commands. Messages that it fills may leave at once. It waits only at the limits on
 * pending messages and staged data, and then until all of them have finished. */
void arx_commands_add(struct arx_client *client, const struct arx_transfer *transfer);

/* Queues a command that transfers no data, for the server of `proc`. */
void arx_commands_add_control(struct arx_client *client, int proc, struct arx_command command,
                              void *result, size_t result_bytes, arx_call_id call_id);
