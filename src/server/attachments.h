/* The memory that a server has mapped. An attachment is one owner's part of one window. The
 * owner sends the server a file descriptor for it and gets back a key, by which requests name
 * it. An attachment stays mapped for as long as any request is using it. */
#pragma once

#include "channel/client/protocol.h"
#include "os/descriptors.h"
#include "procs/mpi_calls.h"

/* The low bits of a key are a position in the table. The high bits count how often that position
 * has been used, so that the key of freed memory matches nothing. */
#define ARX_ATTACHMENT_POSITIONS (UINT32_C(1) << 22)

enum arx_attachment_state {
    ARX_ATTACHMENT_UNUSED,
    ARX_ATTACHMENT_RECEIVED, /* the descriptor has arrived, but the owner has not asked for the key
                                yet */
    ARX_ATTACHMENT_ATTACHED,
    ARX_ATTACHMENT_DETACHED, /* the owner has freed it, but a request is still using it */
};

struct arx_attachment {
    enum arx_attachment_state state;
    uint32_t key;
    int owner;
    int error; /* the errno of a failed mmap, or 0 */
    int users; /* bulk requests and mutex waiters */
    char *memory;
    size_t size; /* not counting the tail that holds the locks */
    char *file;  /* the mapping of the whole file, which its attachments share */
    size_t file_length;
};

struct arx_attachments {
    /* For making MPI forget the registrations of unmapped memory, which takes a new
     * communicator. It is MPI_COMM_NULL for a server thread, because creating a communicator on
     * that thread can deadlock Open MPI. */
    MPI_Comm comm;
    struct arx_descriptor_socket descriptor_socket;
    struct arx_attachment *table;
    size_t count;
};

/* Maps every descriptor that is waiting in the socket. Returns the errno of the receive that
 * failed in the end, which is EAGAIN if all went well. */
int arx_attachments_receive_descriptors(struct arx_attachments *attachments);

struct arx_attach_result arx_attachments_attach(struct arx_attachments *attachments, int owner);
void arx_attachments_detach(const struct arx_attachments *attachments,
                            struct arx_attachment *attachment);

/* NULL unless the key names memory that is attached now. The result is valid until the next
 * attach. */
static inline struct arx_attachment *arx_attachments_find(const struct arx_attachments *attachments,
                                                          uint32_t key)
{
    if (key % ARX_ATTACHMENT_POSITIONS >= attachments->count)
        return NULL;
    struct arx_attachment *attachment = &attachments->table[key % ARX_ATTACHMENT_POSITIONS];

    return attachment->key == key && attachment->state == ARX_ATTACHMENT_ATTACHED ? attachment
                                                                                  : NULL;
}

/* These keep an attachment mapped while a bulk request or a mutex waiter is using it. */
void arx_attachments_hold(struct arx_attachments *attachments, uint32_t key);
void arx_attachments_release(struct arx_attachments *attachments, uint32_t key);

void arx_attachments_close(struct arx_attachments *attachments);
