/* This module keeps the table of the memory that a server has mapped. An attachment is one rank's
 * part of one window. The rank that owns the memory sends the server a file descriptor for it, and
 * gets back a key. Requests name their target memory by that key. An attachment stays mapped for as
 * long as any request is using it. */
#pragma once

#include "channel/client/protocol.h"
#include "os/descriptors.h"
#include "procs/mpi_calls.h"

/* A key modulo this value is an index into the table of attachments. The key's higher bits count
 * how often that table entry has been used, so that a stale key does not match a reused entry. */
#define ARX_ATTACHMENT_KEY_MODULUS (UINT32_C(1) << 22)

enum arx_attachment_state {
    ARX_ATTACHMENT_UNUSED,
    /* The file descriptor has arrived, but the owner has not asked for the key yet. */
    ARX_ATTACHMENT_RECEIVED,
    ARX_ATTACHMENT_ATTACHED,
    ARX_ATTACHMENT_DETACHED, /* the owner has freed it, but a request is still using it */
};

struct arx_attachment {
    enum arx_attachment_state state;
    uint32_t key;
    int owner;    /* the MPI rank whose memory this is */
    int error;    /* the errno of a failed mmap, or 0 */
    int users;    /* the number of bulk requests and mutex waiters that are using the memory */
    char *memory; /* the start of the owner's part within `file` */
    size_t size;  /* the length of `memory`, without the locks that follow it */
    /* The mapping of the whole shared-memory file. Attachments in the same file share one
     * mapping. */
    char *file;
    size_t file_length;
};

struct arx_attachments {
    /* After unmapping memory, the server creates a communicator from this one, to make MPI unpin
     * the pages (procs/registrations.h). A server thread has MPI_COMM_NULL here and skips that
     * step, because creating a communicator on the server thread can deadlock Open MPI. */
    MPI_Comm comm;
    struct arx_descriptor_socket descriptor_socket;
    struct arx_attachment *table;
    size_t count;
};

/* Receives every file descriptor that is waiting in the socket, and maps its memory. It goes on
 * until a receive fails, and returns the errno of that failure. EAGAIN means that the socket is
 * empty and all went well. */
int arx_attachments_receive_descriptors(struct arx_attachments *attachments);

/* Returns the key for the memory whose file descriptor `owner` has just sent, or an errno. */
struct arx_attach_result arx_attachments_attach(struct arx_attachments *attachments, int owner);
void arx_attachments_detach(const struct arx_attachments *attachments,
                            struct arx_attachment *attachment);

/* Returns the attachment that `key` names, or NULL if no such memory is attached now. The pointer
 * is valid until the next descriptor is received, which may move the table. */
static inline struct arx_attachment *arx_attachments_find(const struct arx_attachments *attachments,
                                                          uint32_t key)
{
    if (key % ARX_ATTACHMENT_KEY_MODULUS >= attachments->count)
        return NULL;
    struct arx_attachment *attachment = &attachments->table[key % ARX_ATTACHMENT_KEY_MODULUS];

    return attachment->key == key && attachment->state == ARX_ATTACHMENT_ATTACHED ? attachment
                                                                                  : NULL;
}

/* An attachment stays mapped between a hold and the matching release, even if its owner detaches
 * it. Bulk requests and mutex waiters hold the attachment that they use. */
void arx_attachments_hold(struct arx_attachments *attachments, uint32_t key);
void arx_attachments_release(struct arx_attachments *attachments, uint32_t key);

void arx_attachments_close(struct arx_attachments *attachments);
