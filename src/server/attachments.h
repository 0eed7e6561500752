/* The memory that a server has mapped: one attachment for each owner's part of each window. */
#pragma once

#include "channel/client/protocol.h"
#include "os/descriptors.h"
#include "procs/mpi_calls.h"

/* A key is a position in the table, and above it a count of that position's uses, so that a stale
 * key names nothing. */
#define ARX_ATTACHMENT_POSITIONS (UINT32_C(1) << 22)

enum arx_attachment_state {
    ARX_ATTACHMENT_UNUSED,
    ARX_ATTACHMENT_POSTED, /* taken from the descriptor socket; its owner has not asked for the key
                              yet */
    ARX_ATTACHMENT_ATTACHED,
    ARX_ATTACHMENT_DETACHED, /* but it still has users */
};

struct arx_attachment {
    enum arx_attachment_state state;
    uint32_t key;
    int owner;
    int error; /* why it could not be mapped */
    int users; /* bulk requests and waiters */
    char *memory;
    size_t size; /* without the tail */
    char *file;  /* one mapping for all its attachments */
    size_t file_length;
};

struct arx_attachments {
    /* MPI_COMM_NULL for a thread. On Open MPI its new communicator would wait for one that its host
     * is making, and that for a rank that waits for the thread. */
    MPI_Comm comm;
    struct arx_descriptor_socket descriptor_socket;
    struct arx_attachment *table;
    size_t count;
};

/* Returns the errno that ended it, which is EAGAIN if all went well. */
int arx_attachments_receive_descriptors(struct arx_attachments *attachments);

struct arx_attach_result arx_attachments_attach(struct arx_attachments *attachments, int owner);
void arx_attachments_detach(const struct arx_attachments *attachments,
                            struct arx_attachment *attachment);

/* NULL unless the key names an attached attachment. The result lasts until the next attach. */
static inline struct arx_attachment *arx_attachments_find(const struct arx_attachments *attachments,
                                                          uint32_t key)
{
    if (key % ARX_ATTACHMENT_POSITIONS >= attachments->count)
        return NULL;
    struct arx_attachment *attachment = &attachments->table[key % ARX_ATTACHMENT_POSITIONS];

    return attachment->key == key && attachment->state == ARX_ATTACHMENT_ATTACHED ? attachment
                                                                                  : NULL;
}

/* Keep an attachment mapped while a bulk request or a waiter uses it. */
void arx_attachments_hold(struct arx_attachments *attachments, uint32_t key);
void arx_attachments_release(struct arx_attachments *attachments, uint32_t key);

void arx_attachments_close(struct arx_attachments *attachments);
