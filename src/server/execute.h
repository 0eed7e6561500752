/* A server's checking and carrying out of commands. Every command is checked against the memory
 * that the server has mapped, and a bad one ends the job with a message that names its sender. */
#pragma once

#include "base/clock.h"
#include "channel/shm/shm.h"
#include "profile/tallies.h"
#include "server/attachments.h"
#include "server/waiters.h"

/* What commands act on. */
struct arx_server_state {
    struct arx_attachments attachments;
    struct arx_server_load load;
    bool is_timed; /* the server reads the clock only once a profile has asked for its load */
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

/* A request that is being read. */
struct arx_request {
    int caller;
    struct arx_request_header header;
    char *next, *end; /* the part that has not been read yet */
};

/* An ARX_COMMAND_SHAPE that has been checked. The caller's side of its shape is packed. */
struct arx_shape_command {
    enum arx_op op;
    uint32_t key;
    bool may_pin;
    struct arx_mapping mapping;
    size_t position;
    struct arx_shape shape;
    struct arx_saved_scale scale;
};

struct arx_reply {
    char *bytes;
    size_t length;
    bool is_delayed; /* the caller waits for a mutex, and gets its reply later */
    int expedited;   /* the sequence number that an ARX_COMMAND_EXPEDITE named, or -1 */
};

/* Carries out all commands of an inline request. The reply lies in `buffer`, or else is the very
 * memory that a get asked for. */
struct arx_reply arx_execute(struct arx_server_state *state, struct arx_request request,
                             char *buffer);

/* Reads and checks the one command of a bulk request. */
void arx_read_bulk_command(const struct arx_server_state *state, struct arx_request request,
                           struct arx_shape_command *result);
/* Carries out a command that arx_read_bulk_command has read. `packed` holds the data of a write, or
 * receives the data of a get. */
void arx_execute_shape(const struct arx_shape_command *command, char *packed);
