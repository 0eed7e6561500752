/* This module encodes a transfer as commands, and queues them on the connection to the target's
 * server.
 *
 * The data of a short transfer travels inside the request (inline). The data of a long transfer
 * travels in separate messages (bulk). An accumulate sends its data unscaled, together with the
 * scale factor, so that the sum rounds exactly as it would if the caller were on the target's
 * node. */
#pragma once

#include "channel/client/connection.h"

/* Queues the commands for `transfer`, and may send the messages that become full. If the limit on
 * pending messages or on staging buffers is reached, this function first waits until every pending
 * message has finished. A long blocking transfer may also wait for flow control. */
void arx_commands_add(struct arx_client *client, const struct arx_transfer *transfer);

/* Queues a command that accesses no target memory, for the server of `proc`. The command's result,
 * of `result_bytes` bytes, will be stored in `result`. */
void arx_commands_add_control(struct arx_client *client, int proc, struct arx_command command,
                              void *result, size_t result_bytes, arx_call_id call_id);
