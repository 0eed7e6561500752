/* One request to a server, from the moment that a command is added until its reply has been copied
 * into the caller's memory. */
#pragma once

#include "channel/client/protocol.h"
#include "channel/transfer.h"

#define ARX_MAX_DESTINATIONS 1024

/* Where one result of a reply belongs in the caller's memory. A strided destination is followed by
 * one entry for each of its levels. */
union arx_destination {
    struct {
        char *address;
        uint32_t row_bytes;
        int levels;
    };
    struct arx_level level;
};

struct arx_message {
    struct arx_message *next;
    enum arx_answer answer;
    enum arx_wait_state wait_state; /* the state that the server was last told */
    unsigned sequence;
    arx_call_id call_id; /* of the first command */
    enum arx_op op;      /* of the first command, for the profile */
    int proc;            /* the first command's target */
    /* The message has inline writes, which later RMA must not overtake. */
    bool has_writes;
    bool lands_in_order;              /* its results may overlap those of an earlier message */
    uint64_t cost_before, cost_after; /* the connection's `sent` just before and after this one */
    double awaited_since;             /* when the caller began to wait for a bulk request, or 0 */

    size_t capacity; /* for the request, and for the reply */
    size_t length, reply_bytes, destination_count;
    struct arx_command *last_command; /* or NULL */
    const char *bulk_data;            /* of a bulk write, or NULL */
    size_t bulk_bytes;
    char *staged;     /* the staging buffer of a bulk request, or NULL */
    char *reply_data; /* where MPI puts the reply */
    MPI_Request send, send_data, receive;

    /* A new message does not clear these arrays, so only their used part ever gets memory behind
     * it. */
    _Alignas(8) char request[ARX_MESSAGE_BYTES];
    union arx_destination destinations[ARX_MAX_DESTINATIONS];
    _Alignas(8) char reply[ARX_MESSAGE_BYTES];
};

/* How much of a message one command takes. */
struct arx_command_size {
    size_t request_bytes, reply_bytes, destinations;
};

ARX_INLINE bool arx_message_has_room(const struct arx_message *message,
                                     struct arx_command_size size)
{
    return message->answer != ARX_ANSWER_BULK &&
           arx_padded(message->length) + size.request_bytes <= message->capacity &&
           message->reply_bytes + size.reply_bytes <= message->capacity &&
           message->destination_count + size.destinations <= ARX_MAX_DESTINATIONS;
}

/* Returns how many more items of `size` fit in the message. At least one must fit. */
ARX_INLINE size_t arx_message_room_for(const struct arx_message *message,
                                       struct arx_command_size size)
{
    const size_t in_request = (message->capacity - message->length) / size.request_bytes;

    if (size.destinations == 0)
        return in_request;
    return arx_min(
        in_request,
        arx_min((message->capacity - message->reply_bytes) / size.reply_bytes,
                (ARX_MAX_DESTINATIONS - message->destination_count) / size.destinations));
}

/* Makes the request longer, and returns the new bytes. */
ARX_INLINE void *arx_message_extend(struct arx_message *message, size_t bytes)
{
    message->length += bytes;
    return message->request + message->length - bytes;
}

ARX_INLINE struct arx_command *arx_message_add_command(struct arx_message *message,
                                                       struct arx_command command)
{
    while (message->length % 8 != 0)
        message->request[message->length++] = 0;
    message->last_command = arx_message_extend(message, sizeof command);
    *message->last_command = command;
    return message->last_command;
}

/* Says that the next `bytes` of the reply belong at `address`. */
ARX_INLINE void arx_message_expect_row(struct arx_message *message, void *address, size_t bytes)
{
    message->destinations[message->destination_count++] =
        (union arx_destination){.address = address, .row_bytes = (uint32_t)bytes};
    message->reply_bytes += bytes;
    if (message->answer != ARX_ANSWER_BULK)
        message->answer = ARX_ANSWER_RESULTS;
}

/* Says that the next bytes of the reply belong in the destination side of `shape`, which starts at
 * `address`. */
void arx_message_expect_shape(struct arx_message *message, char *address,
                              const struct arx_shape *shape);

/* Copies the results from `reply_data` to their destinations, in the order of the commands. */
void arx_message_unpack_reply(const struct arx_message *message);
