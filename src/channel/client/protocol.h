/* What travels between a caller and a server. Both run this library on one architecture.
 *
 * A request is one message: a header, and then commands with their data. A server carries out each
 * caller's requests in order, so a reply acknowledges all earlier ones. A bulk request is the
 * exception: its data is a message of its own, which may stall, so the server finishes it whenever
 * it can and the caller takes it as complete only once it has the reply. A server that is
 * short of buffers refuses it, unless the caller is waiting; the caller repeats it when it is. */
#pragma once

#include "shape/scale.h"

#include <stdatomic.h>

/* Of a request, and of its reply. Most networks send this much without asking the receiver. */
#define ARX_MESSAGE_BYTES ((size_t)16320)

/* Every MPI sends this much without waiting for the receiver, so MPI_Send will not keep us. */
#define ARX_SURELY_EAGER 256

/* The most data in a bulk request that needs a buffer at the server, and in one that does not. */
#define ARX_BULK_PIECE ARX_MIB
#define ARX_BULK_DIRECT_PIECE (4 * ARX_MIB)

/* Requests have a communicator of their own. On the other, the last two tags count up by the
 * request's `tag`. */
enum { ARX_TAG_REQUEST = 0, ARX_TAG_ACK = 1, ARX_TAG_REPLY = 256, ARX_TAG_BULK_DATA = 512 };

enum arx_answer {
    ARX_ANSWER_NONE,
    ARX_ANSWER_ACK,   /* an empty message under ARX_TAG_ACK */
    ARX_ANSWER_REPLY, /* the commands' results, each padded */
    ARX_ANSWER_BULK,  /* a get's data, or an empty reply once a write has landed */
};

/* What the caller is doing about a request. Only one that waits is sure to see it through. */
enum arx_attention { ARX_AWAY, ARX_TESTING, ARX_WAITS, ARX_ATTENTIONS };

/* The length of the reply that refuses a bulk request, which no other reply to it has. */
#define ARX_REFUSAL_BYTES(op) ((op) == ARX_GET ? 0 : 1)

struct arx_request_header {
    uint8_t sequence; /* counts one caller's requests to one server */
    uint8_t answer;
    bool may_pin; /* a bulk request's memory keeps its pages, so MPI may register it */
    uint8_t attention;
    uint8_t tag;       /* counts up the reply's and the data's; no two in flight have the same */
    bool is_forwarded; /* by the caller's own server; it ends with the caller's rank in 8 bytes */
    uint8_t unused[2];
};

enum arx_command_kind {
    ARX_COMMAND_SHAPE,    /* then `levels` of arx_level, and a write's data */
    ARX_COMMAND_SEGMENTS, /* then `count` uint32_t distances from `offset`, and a write's data */
    ARX_COMMAND_RMW,      /* gives the old content as a long */
    ARX_COMMAND_POST,     /* the same, but gives nothing */
    ARX_COMMAND_TICKET,   /* an RMW on a mutex, whose reply may be held; see waiters.h */
    ARX_COMMAND_ATTACH,   /* gives an arx_attach_result */
    ARX_COMMAND_DETACH,
    ARX_COMMAND_LOAD, /* gives an arx_server_load */
    ARX_COMMAND_RECEIVE_DESCRIPTORS,
    ARX_COMMAND_WATCH_OUTBOX,
};

struct arx_command {
    uint8_t kind;
    uint8_t op;
    uint8_t type; /* of an accumulate's elements, or an arx_update */
    uint8_t levels;
    uint8_t stripe_shift;
    uint8_t first_stripe_lock;
    uint16_t count;
    uint32_t key;    /* names the attachment: one owner's part of one window */
    uint32_t bytes;  /* of a row, a segment or a word */
    uint64_t start;  /* of the region, in the attachment */
    uint64_t offset; /* in the region */
    union {
        char factor[ARX_LARGEST_ELEMENT];
        long operand;
    };
};

/* A request's only command may have this form, which its length tells: a get of one row, or a word
 * under one stripe lock. It then fits one cache line of the network's queue, which saves 5%. */
struct arx_short_command {
    uint8_t kind;
    uint8_t update;
    uint8_t word_bytes;
    uint8_t stripe_lock;
    uint32_t key;
    uint32_t position;          /* in the attachment */
    char operand[sizeof(long)]; /* or the length of the row */
};

struct arx_level {
    uint32_t count;
    int32_t stride;
};

/* Goes with the descriptor that an owner posts to the server's descriptor socket before it
 * attaches. */
struct arx_attachment_note {
    size_t file_offset, length, file_length;
    int owner;
};

struct arx_attach_result {
    uint32_t key;
    int error; /* an errno, or 0 */
};

/* Below the usual eager limits, and below the least that a message costs in credit. */
#define ARX_OUTBOX_BYTES ((size_t)2048)

/* A request that its caller is still adding to, in memory that the caller's own server maps.
 * Whichever of the two replaces an open state by another kind sends the request. */
struct arx_outbox {
    _Atomic uint32_t state;
    int server; /* that it goes to */
    char request[ARX_OUTBOX_BYTES];
};

enum { ARX_OUTBOX_EMPTY, ARX_OUTBOX_TAKEN };

/* An open state. The sequence number tells one request from the next of the same length. */
static inline uint32_t arx_outbox_state(uint8_t sequence, size_t length)
{
    return (uint32_t)sequence << 16 | (uint32_t)length;
}

static inline size_t arx_outbox_length(uint32_t state)
{
    return state & UINT16_MAX;
}

/* Every part of a message starts on a multiple of 8 bytes. */
static inline size_t arx_padded(size_t bytes)
{
    return arx_round_up(bytes, 8);
}
