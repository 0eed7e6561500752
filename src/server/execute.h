/* This module decodes, checks and carries out the commands that a server receives. Every command is
 * checked against the memory that the server has mapped. An invalid command ends the job with a
 * message that names its sender. */
#pragma once

#include "base/clock.h"
#include "channel/shm/shm.h"
#include "profile/tallies.h"
#include "server/attachments.h"
#include "server/waiters.h"

/* The part of a server's state that commands read and change. */
struct arx_command_context {
    struct arx_attachments attachments;
    struct arx_server_load load;
    /* Whether the server measures its busy time. To save reading the clock, it starts to do so only
     * when the profiler first asks for its load. */
    bool is_timed;
    struct arx_waiters waiters;
};

static inline double arx_server_begin_busy_time(const struct arx_command_context *context)
{
    return ARX_UNLIKELY(context->is_timed) ? arx_clock_now() : 0;
}

static inline void arx_server_end_busy_time(struct arx_command_context *context, double began)
{
    if (ARX_UNLIKELY(began > 0))
        context->load.busy_seconds += arx_clock_now() - began;
}

/* A request that the server has received and is decoding. */
struct arx_request {
    int caller;
    struct arx_request_header header;
    char *next, *end; /* the part that has not been read yet */
};

/* A contiguous or strided command that has been decoded and checked. `shape` has the command's
 * strides on the target's side, and describes packed data on the caller's side. */
struct arx_shape_command {
    enum arx_op op;
    uint32_t key;
    /* If this is a bulk request, its data must pass through a buffer of the server's. */
    bool needs_buffer;
    struct arx_mapping mapping;
    size_t position; /* the offset of the first target byte in `mapping` */
    struct arx_shape shape;
    struct arx_saved_scale scale;
};

struct arx_reply {
    char *data;
    size_t length;
    bool is_delayed; /* the caller waits for a mutex, and gets its reply later */
    /* If the request held an ARX_COMMAND_EXPEDITE, this is the sequence number of the last bulk
     * request to expedite. Otherwise it is -1. */
    int expedited_sequence;
};

/* Carries out all commands of an inline request, and returns the reply. The reply's bytes are
 * normally in `buffer`. For a single contiguous get, they may instead point straight at the target
 * memory. */
struct arx_reply arx_execute(struct arx_command_context *context, struct arx_request request,
                             char *buffer);

/* Reads and checks the one command of a bulk request. */
void arx_read_bulk_command(const struct arx_command_context *context, struct arx_request request,
                           struct arx_shape_command *result);
/* Carries out a command that arx_read_bulk_command has read. `packed` holds the data of a write, or
 * receives the data of a get. */
void arx_execute_shape(const struct arx_shape_command *command, char *packed);
