/* The messages between a caller and its servers, and what it keeps for each server. */
#pragma once

#include "channel/channel.h"
#include "channel/client/directory.h"
#include "channel/client/protocol.h"
#include "channel/packing.h"

enum arx_message_state {
    ARX_MESSAGE_QUEUED,  /* not sent yet; the last of a queue takes more commands */
    ARX_MESSAGE_SENT,    /* until its data has left, and any reply has come */
    ARX_MESSAGE_REFUSED, /* a bulk request, until the caller attends to it */
};

struct arx_message {
    struct arx_message *next;
    enum arx_message_state state;
    enum arx_answer answer;
    arx_call_id call_id; /* of its first command */
    enum arx_op op;      /* likewise, for the profile */
    int proc;
    bool has_writes;
    bool is_awaited;      /* it holds a blocking move */
    bool may_pin;         /* see arx_request_header */
    uint64_t cost_so_far; /* the connection's `sent` just after this one */

    size_t reply_bytes;
    void *reply; /* the caller's memory; if NULL, the reply is staged and unpacked */
    struct arx_unpacking *unpackings, **last_unpacking;
    const void *bulk_data; /* of a write */
    size_t bulk_bytes;
    char refusal; /* takes the reply that refuses it */
    void *staged; /* the buffer behind `reply` or `bulk_data`, or NULL */

    MPI_Request requests[3];
    size_t length;
    _Alignas(8) char bytes[ARX_MESSAGE_BYTES];
};

/* A server at which something is pending. */
struct arx_connection {
    struct arx_target dirty; /* its slot is the server's rank */
    enum arx_op last_op;
    int last_proc;
    ARX_FIFO(struct arx_message) queue, in_flight;
    int messages_in_flight, bulk_in_flight;
    uint8_t messages_sent;        /* gives their tags; repeats of a refused one do not count */
    enum arx_attention attention; /* to the calls up to `attended` */
    arx_call_id attended;
    size_t unwaited; /* moves since the caller last waited for this server */

    /* Running sums of the messages' costs: all that were sent, and those up to the last one that
     * had writes, that asked for an answer, and that got one. */
    uint64_t sent, written, asked, acknowledged;
    MPI_Request ack;
    uint64_t ack_covers;
};

/* Small blocking writes to one server, with no other move or fence between them. */
struct arx_run {
    struct arx_outbox *outbox;
    uint32_t state; /* of the outbox, as the caller has left it */
    int server;
    size_t writes;
    size_t unheld; /* so many of them leave at once */
};

/* Less than any over TCP takes. */
#define ARX_QUICK_ROUND_TRIP 8e-6

struct arx_client {
    struct arx_channel channel; /* `pending` counts messages and connections */
    struct arx_directory *directory;
    size_t credit;          /* the cost that a server may have unacknowledged */
    size_t least_cost;      /* of a message */
    bool has_quick_network; /* it does RMA by itself, or some round trip has been quick */
    struct arx_run run;
    struct arx_message *free_messages;
    struct arx_message exchanged; /* only its request and `may_pin` are used */
    char reply[ARX_MESSAGE_BYTES];
};
