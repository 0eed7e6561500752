/* A message is the caller's record of one request to a server. It holds the request's commands, and
 * the addresses at which their results belong. It lives from the moment that its first command is
 * added until the reply has been copied into the caller's memory. */
#pragma once

#include "channel/client/protocol.h"
#include "channel/transfer.h"

#define ARX_MAX_DESTINATIONS 1024

/* Says where one result in a reply belongs in the caller's memory. In the array of destinations, an
 * entry with `levels` > 0 is strided, and is followed by one `level` entry for each stride
 * level. */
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
    enum arx_answer answer;         /* what the server is asked to send back */
    enum arx_wait_state wait_state; /* the caller's wait state, as last told to the server */
    unsigned sequence;              /* the request's sequence number, set when it is sent */
    arx_call_id call_id;            /* the call that added the first command */
    enum arx_op op;                 /* the first command's operation, for the profile */
    int proc;                       /* the first command's target */
    /* True if the request itself carries the data of a put or accumulate. Later RMA operations must
     * not overtake those writes. */
    bool has_writes;
    /* True if the results may overlap those of an earlier message in the caller's memory. The reply
     * is then buffered, and copied out only after the earlier messages have finished. */
    bool lands_in_order;
    /* The connection's flow-control counter `sent`, just before and just after this message was
     * sent. */
    uint64_t cost_before, cost_after;
    double awaited_since; /* when the caller began to wait for a bulk request, or 0 */

    size_t capacity; /* the limit in bytes on the request, and also on the reply */
    /* The bytes in `request`, the bytes expected in the reply, and the entries in
     * `destinations`. */
    size_t length, reply_bytes, destination_count;
    struct arx_command *last_command; /* NULL while the request is empty */
    const char *bulk_data;            /* the data that a bulk write sends, or NULL */
    size_t bulk_bytes;
    char *staged;     /* the staging buffer of a bulk request, or NULL */
    char *reply_data; /* where MPI puts the reply */
    /* The MPI requests for sending `request`, sending `bulk_data`, and receiving the reply. */
    MPI_Request send, send_data, receive;

    /* These large arrays are not cleared when a message is created, so the pages that a message
     * never uses take no physical memory. */
    _Alignas(8) char request[ARX_MAX_MESSAGE_BYTES];
    union arx_destination destinations[ARX_MAX_DESTINATIONS];
    _Alignas(8) char reply[ARX_MAX_MESSAGE_BYTES];
};

/* The space that one command takes in a message's request, reply and array of destinations. */
struct arx_command_size {
    size_t request_bytes, reply_bytes, destinations;
};

ARX_INLINE bool arx_message_has_room(const struct arx_message *message,
                                     struct arx_command_size size)
{
    return message->answer != ARX_ANSWER_BULK &&
           arx_round_up_to_8(message->length) + size.request_bytes <= message->capacity &&
           message->reply_bytes + size.reply_bytes <= message->capacity &&
           message->destination_count + size.destinations <= ARX_MAX_DESTINATIONS;
}

/* Returns how many more items fit in the message, if each item takes the space `size`. The caller
 * must have checked that at least one item fits. */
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

/* Lengthens the request by `bytes`, and returns the address of the added bytes. */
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

/* Records that the reply continues with `count` rows of `bytes` each, which belong at
 * `addresses`. */
ARX_INLINE void arx_message_expect_rows(struct arx_message *message, void *const *addresses,
                                        size_t count, size_t bytes)
{
    union arx_destination *destinations = &message->destinations[message->destination_count];

    for (size_t i = 0; i < count; i++)
        destinations[i] =
            (union arx_destination){.address = addresses[i], .row_bytes = (uint32_t)bytes};
    message->destination_count += count;
    message->reply_bytes += count * bytes;
    if (message->answer != ARX_ANSWER_BULK)
        message->answer = ARX_ANSWER_RESULTS;
}

ARX_INLINE void arx_message_expect_row(struct arx_message *message, void *address, size_t bytes)
{
    arx_message_expect_rows(message, &address, 1, bytes);
}

/* Records that the next bytes of the reply are to be unpacked to `address`, with the destination
 * strides of `shape`. */
void arx_message_expect_shape(struct arx_message *message, char *address,
                              const struct arx_shape *shape);

/* Copies the results from `reply_data` to their destinations, in the order of the commands. */
void arx_message_unpack_reply(const struct arx_message *message);
