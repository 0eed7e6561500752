/* The messages between a caller and a server. Both run this library on the same architecture.
 *
 * There are two ways to reach a server.
 *
 * An inline request is one message that holds any number of commands, each followed by its data. A
 * server carries out each caller's inline requests in the order of their sequence numbers, so an
 * answer to one request also acknowledges all the inline requests before it.
 *
 * A bulk request holds one command, and its data travels in a message of its own. MPI may be unable
 * to move that message while the caller computes, so the server finishes a bulk request whenever it
 * can, out of order. The caller treats it as complete only when its reply has arrived. */
#pragma once

#include "shape/op.h"
#include "shape/scale.h"

/* The longest inline request, and the longest reply to one. It holds 32 KiB of data and a command.
 * A caller sends shorter ones if those suit its network better. */
#define ARX_MESSAGE_BYTES ((size_t)32816)

/* Every MPI sends a message this short without asking the receiver. If the caller is waiting for
 * the request anyway, both ends send such messages with MPI_Send, which leaves nothing to test. */
#define ARX_SURELY_EAGER 256

/* The most data in one bulk request that passes through a buffer of the server's, and in one that
 * MPI moves straight to or from the target's memory. */
#define ARX_BULK_PIECE ARX_MIB
#define ARX_BULK_DIRECT_PIECE (4 * ARX_MIB)

/* Flow control. Requests that a server has not received yet wait in the memory of its MPI, so each
 * caller may have only its credit, in bytes, unacknowledged at a server. Every acknowledgement
 * carries a new credit, which the server derives from its backlog. The greatest credit is what a
 * TCP socket takes without the sender's further help, so a write that has been sent is sure to
 * arrive even if its caller then computes. */
#define ARX_MAX_CREDIT (64 * ARX_KIB)
#define ARX_MIN_CREDIT (4 * ARX_KIB)

/* What a request asks the server to send back. */
enum arx_answer {
    ARX_ANSWER_NONE,
    ARX_ANSWER_ACK,     /* a uint32_t with the new credit, under ARX_TAG_ACK */
    ARX_ANSWER_RESULTS, /* the results of the commands, one after the other; perhaps none */
    ARX_ANSWER_BULK,    /* the data of a get, or an empty reply once a write has landed */
};

/* What the caller is doing about a request. Only a caller that waits is sure to stay in MPI until
 * the request has finished, so a server keeps separate buffers for each state. */
enum arx_wait_state { ARX_COMPUTING, ARX_TESTING, ARX_WAITING_FOR_IT, ARX_WAIT_STATES };

/* Sequence numbers count one caller's requests to one server, modulo this. Credit keeps the number
 * of unfinished requests far below it. */
#define ARX_SEQUENCES 1024U

/* A request's header travels in its MPI tag. That lets a small get or atomic fit in the first cache
 * line of the network's receive queue. MPI guarantees tags of 15 bits. */
struct arx_request_header {
    unsigned sequence;
    enum arx_answer answer;
    enum arx_wait_state wait_state;
};

ARX_INLINE int arx_tag_of_header(struct arx_request_header header)
{
    return (int)((header.wait_state * 4 + header.answer) * ARX_SEQUENCES + header.sequence);
}

ARX_INLINE struct arx_request_header arx_header_of_tag(int tag)
{
    const unsigned bits = (unsigned)tag;

    return (struct arx_request_header){bits % ARX_SEQUENCES, bits / ARX_SEQUENCES % 4,
                                       bits / ARX_SEQUENCES / 4};
}

/* The tags on the directory's `replies` communicator. The request's sequence number is added to
 * ARX_TAG_REPLY and to ARX_TAG_BULK_DATA. */
enum { ARX_TAG_ACK, ARX_TAG_REPLY = ARX_SEQUENCES, ARX_TAG_BULK_DATA = 2 * ARX_SEQUENCES };

/* Each comment says what follows the arx_command in the request. For an accumulate, its scale
 * factor comes before all that. */
enum arx_command_kind {
    ARX_COMMAND_SHAPE,    /* then `count` arx_level records, and the packed data of a write */
    ARX_COMMAND_SEGMENTS, /* then `count` times a uint32_t distance, and a write's data for it */
    ARX_COMMAND_RMW,      /* gives the old value; a compare-and-swap is followed by its comparand */
    ARX_COMMAND_POST,     /* like ARX_COMMAND_RMW, but gives no result */
    ARX_COMMAND_TICKET,   /* an RMW on a mutex, whose reply may be delayed; see waiters.h */
    /* Tells the server that the caller's bulk requests, up to the sequence number in `operand`, now
     * have this request's wait state. They may then use that state's buffers. */
    ARX_COMMAND_EXPEDITE,
    ARX_COMMAND_ATTACH, /* gives an arx_attach_result */
    ARX_COMMAND_DETACH,
    ARX_COMMAND_NOTHING,             /* for timing a round trip */
    ARX_COMMAND_RECEIVE_DESCRIPTORS, /* makes room in the server's descriptor socket */
    ARX_COMMAND_LOAD,                /* gives an arx_server_load */
};

struct arx_command {
    uint8_t kind;
    uint8_t type : 4;   /* an arx_type: of an accumulate's elements, or of a word */
    uint8_t update : 4; /* the arx_update of a word */
    uint8_t stripe_shift, first_stripe_lock; /* see arx_stripes */
    uint32_t key;      /* names the attachment: one owner's part of one window */
    uint64_t position; /* of the first byte, within the attachment */
    union {
        long operand; /* of a read-modify-write */
        struct {
            uint32_t bytes; /* of each row or segment */
            uint16_t count;
            uint8_t op;
            /* The target memory never releases its pages, so MPI may send from it or receive into
             * it. */
            bool may_pin;
        };
    };
};

/* One level of a strided shape on the target's side. */
struct arx_level {
    uint32_t count;
    int32_t stride;
};

/* Goes with the file descriptor that an owner sends to its server before ARX_COMMAND_ATTACH. */
struct arx_attachment_note {
    size_t file_offset, length, file_length;
    int owner;
};

struct arx_attach_result {
    uint32_t key;
    int error; /* an errno, or 0 */
};

/* Every command starts at a multiple of 8 bytes. */
static inline size_t arx_padded(size_t bytes)
{
    return arx_round_up(bytes, 8);
}
