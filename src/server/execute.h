/* Checking and carrying out the commands of a request. A bad one ends the job. */
#pragma once

#include "base/clock.h"
#include "channel/shm/shm.h"
#include "profile/tallies.h"
#include "server/outboxes.h"
#include "server/waiters.h"

/* What commands act on. */
struct arx_server_state {
    struct arx_attachments attachments;
    struct arx_server_load load;
    bool is_timed; /* once somebody has asked for the load */
    struct arx_outboxes outboxes;
    struct arx_waiters waiters;
};

static inline double arx_server_begin_work(const struct arx_server_state *state)
{
    return ARX_UNLIKELY(state->is_timed) ? arx_clock_now() : 0;
}

static inline void arx_server_end_work(struct arx_server_state *state, double began)
{
    if (ARX_UNLIKELY(began > 0))
        state->load.busy_seconds += arx_clock_now() - began;
}

/* The part of a request that has not been read yet. */
struct arx_request {
    int caller;
    const struct arx_request_header *header;
    char *next, *end;
};

/* A checked ARX_COMMAND_SHAPE. The local side of its shape is packed. */
struct arx_shape_command {
    enum arx_op op;
    uint32_t key;
    struct arx_mapping mapping;
    size_t offset;
    struct arx_shape shape;
    struct arx_saved_scale scale;
};

/* Its length is ARX_REPLY_IS_HELD if the caller has joined the waiters. */
struct arx_reply {
    char *bytes;
    size_t length;
};
#define ARX_REPLY_IS_HELD SIZE_MAX

/* Carries out all commands. The reply is in `buffer`, or else is the very memory that was asked
 * for. */
struct arx_reply arx_execute(struct arx_server_state *state, struct arx_request request,
                             char *buffer);

/* For a bulk request: reads its one command, and later carries it out. */
void arx_read_bulk_command(const struct arx_server_state *state, struct arx_request request,
                           struct arx_shape_command *result);
void arx_execute_shape(const struct arx_shape_command *command, char *packed);
