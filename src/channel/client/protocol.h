/* The format of the messages between a caller and a server. A caller is a rank that starts an
 * operation, and a server is the thread or process on the target's node that carries the operation
 * out. Both run this library on the same architecture, so structs are sent as plain bytes.
 *
 * A caller sends two kinds of request.
 *
 * An inline request is one message that holds any number of commands, each followed by its data. A
 * server carries out each caller's inline requests in the order of their sequence numbers, so an
 * answer to one request also acknowledges all the earlier inline requests.
 *
 * A bulk request holds one command, and its data travels in a separate message. MPI may be unable
 * to move the data while the caller computes, so the server finishes bulk requests in whatever
 * order it can. The caller treats a bulk request as complete only when its reply has arrived. */
#pragma once

#include "shape/op.h"
#include "shape/scale.h"

/* The maximum length of an inline request, and of the reply to an inline request. The length allows
 * for 32 KiB of data and a command. A caller may use a lower limit that suits its network
 * better. */
#define ARX_MAX_MESSAGE_BYTES ((size_t)32816)

/* Every MPI sends a message of up to this many bytes eagerly, without waiting for the receiver.
 * When the caller is going to wait for a request anyway, such short requests and replies are sent
 * with MPI_Send, which saves testing an MPI_Request. */
#define ARX_ALWAYS_EAGER_BYTES 256

/* The maximum number of data bytes in one bulk request. ARX_MAX_BUFFERED_BULK_BYTES applies when
 * the data passes through a buffer in the server. ARX_MAX_DIRECT_BULK_BYTES applies when MPI moves
 * the data straight to or from the target's memory. */
#define ARX_MAX_BUFFERED_BULK_BYTES ARX_MIB
#define ARX_MAX_DIRECT_BULK_BYTES (4 * ARX_MIB)

/* The bounds on credit, which is the number of bytes that one caller may have unacknowledged at one
 * server. Credit is needed because MPI has to buffer every request that the server has not received
 * yet. Every acknowledgement carries a new credit, which the server derives from its backlog.
 *
 * The maximum credit is the amount that a TCP socket accepts without further calls from the sender.
 * So a write that has been sent within the credit arrives, even if its caller then computes. */
#define ARX_MAX_CREDIT (64 * ARX_KIB)
#define ARX_MIN_CREDIT (4 * ARX_KIB)

/* What a request asks the server to send back. */
enum arx_answer {
    ARX_ANSWER_NONE,
    ARX_ANSWER_ACK,     /* a uint32_t with the new credit, sent with the tag ARX_TAG_ACK */
    ARX_ANSWER_RESULTS, /* the commands' results in order; the reply may be empty */
    ARX_ANSWER_BULK,    /* the data of a get, or an empty reply once a write has landed */
};

/* Whether the caller is computing, testing or waiting while its request is pending. Only a caller
 * that waits is sure to stay in MPI until the request has finished. A server therefore keeps
 * separate buffers for each state, so that callers that compute cannot take all the buffers. */
enum arx_wait_state {
    ARX_CALLER_COMPUTES,
    ARX_CALLER_TESTS,
    ARX_CALLER_WAITS,
    ARX_WAIT_STATE_COUNT
};

/* A caller numbers its requests to each server, modulo ARX_SEQUENCE_MODULUS. Flow control keeps the
 * number of unfinished requests far below this modulus, so the numbers are unambiguous. */
#define ARX_SEQUENCE_MODULUS 1024U

/* A request's header is encoded in its MPI tag. That keeps the message so short that a small get or
 * atomic operation fits in one cache line of the network's receive queue. The header needs no more
 * than the 15 bits of tag that MPI guarantees. */
struct arx_request_header {
    unsigned sequence;
    enum arx_answer answer;
    enum arx_wait_state wait_state;
};

ARX_INLINE int arx_tag_of_header(struct arx_request_header header)
{
    return (int)((header.wait_state * 4 + header.answer) * ARX_SEQUENCE_MODULUS + header.sequence);
}

ARX_INLINE struct arx_request_header arx_header_of_tag(int tag)
{
    const unsigned bits = (unsigned)tag;

    return (struct arx_request_header){bits % ARX_SEQUENCE_MODULUS, bits / ARX_SEQUENCE_MODULUS % 4,
                                       bits / ARX_SEQUENCE_MODULUS / 4};
}

/* The tags of acknowledgements, replies and bulk data, which all travel on the `replies`
 * communicator (directory.h). The request's sequence number is added to ARX_TAG_REPLY and to
 * ARX_TAG_BULK_DATA. */
enum {
    ARX_TAG_ACK,
    ARX_TAG_REPLY = ARX_SEQUENCE_MODULUS,
    ARX_TAG_BULK_DATA = 2 * ARX_SEQUENCE_MODULUS
};

/* The kinds of command. In a request, each struct arx_command is followed by the arguments that are
 * described here. In an accumulate, the scale factor comes between the struct and those
 * arguments. */
enum arx_command_kind {
    /* A contiguous or strided put, get or accumulate. The arguments are `count` arx_level records
     * and, for a put or accumulate, the packed data. */
    ARX_COMMAND_SHAPE,
    /* A put, get or accumulate of `count` segments. Each segment has a uint32_t offset from
     * `position`, followed by the segment's data in a put or accumulate. */
    ARX_COMMAND_SEGMENTS,
    /* A read-modify-write of one word, whose result is the word's old value. Only a
     * compare-and-swap has an argument, which is the value to compare with. */
    ARX_COMMAND_RMW,
    ARX_COMMAND_RMW_NO_RESULT, /* A read-modify-write that does not return the old value. */
    /* A read-modify-write that draws a ticket for a mutex. The server may delay the reply until the
     * caller holds the mutex; see server/waiters.h. */
    ARX_COMMAND_TICKET,
    /* Tells the server that the caller has begun to test or wait for its bulk requests, up to the
     * sequence number in `operand`. Those bulk requests take on the wait state in this request's
     * header, and may then use the buffers that the server keeps for that state. */
    ARX_COMMAND_EXPEDITE,
    /* Asks for the key of the memory whose file descriptor the caller has just sent to the server.
     * The result is an arx_attach_result. */
    ARX_COMMAND_ATTACH,
    ARX_COMMAND_DETACH, /* Makes the server unmap the memory that `key` names. */
    ARX_COMMAND_NOOP,   /* Does nothing. Callers use it to time a round trip. */
    /* Makes the server read the file descriptors that wait in its Unix socket. A caller sends this
     * command when the socket is full. */
    ARX_COMMAND_RECEIVE_DESCRIPTORS,
    /* Asks how busy the server has been. The result is an arx_server_load. */
    ARX_COMMAND_REPORT_LOAD,
};

struct arx_command {
    uint8_t kind;       /* an arx_command_kind */
    uint8_t type : 4;   /* the arx_type of an accumulate's elements, or of an atomic's word */
    uint8_t update : 4; /* for a read-modify-write, the arx_update to apply */
    /* These two fields say which spin locks guard updates of the target memory; see struct
     * arx_stripes in channel/shm/shm.h. */
    uint8_t stripe_shift, first_stripe_lock;
    /* The server's key for the target memory, which is one rank's part of one window. */
    uint32_t key;
    uint64_t position; /* the offset of the first target byte in the memory that `key` names */
    union {
        long operand; /* the operand of a read-modify-write */
        struct {
            uint32_t bytes; /* the length of each row or segment */
            uint16_t count; /* the number of stride levels, or of segments */
            uint8_t op;     /* an arx_op */
            /* True if the server may let MPI send straight from the target memory, or receive
             * straight into it. MPI may pin the pages when it does so. */
            bool may_pin;
        };
    };
};

/* Returns whether the data of a bulk request passes through a buffer of the server's. Otherwise MPI
 * reads or writes the target's memory itself. */
static inline bool arx_bulk_needs_buffer(const struct arx_command *command)
{
    return command->op == ARX_ACC || command->count > 0 || !command->may_pin;
}

/* One level of a strided transfer on the target's side: the level below it is repeated `count`
 * times, `stride` bytes apart. */
struct arx_level {
    uint32_t count;
    int32_t stride;
};

/* Says which part of a shared-memory file belongs to the rank `owner`. The owner sends this note to
 * its server together with the file's descriptor, and then sends ARX_COMMAND_ATTACH. */
struct arx_attachment_note {
    size_t file_offset, length, file_length;
    int owner;
};

struct arx_attach_result {
    uint32_t key;
    int error; /* an errno, or 0 */
};

/* Rounds a length up to a multiple of 8 bytes, because every command in a request starts at such a
 * multiple. */
static inline size_t arx_round_up_to_8(size_t bytes)
{
    return arx_round_up(bytes, 8);
}
