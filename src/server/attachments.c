#include "server/attachments.h"

#include "memory/window.h"
#include "os/shared_mappings.h"
#include "procs/registrations.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static struct arx_attachment *unused_attachment(struct arx_attachments *attachments)
{
    size_t position = 0;

    while (position < attachments->count &&
           attachments->table[position].state != ARX_ATTACHMENT_UNUSED)
        position++;
    if (position == attachments->count) {
        attachments->count = 2 * position + 16;
        attachments->table =
            arx_resize(attachments->table, attachments->count, sizeof *attachments->table);
        for (size_t i = position; i < attachments->count; i++)
            attachments->table[i] = (struct arx_attachment){.key = (uint32_t)i};
    }
    return &attachments->table[position];
}

static struct arx_attachment *find_received_attachment(const struct arx_attachments *attachments,
                                                       int owner)
{
    for (size_t i = 0; i < attachments->count; i++)
        if (attachments->table[i].state == ARX_ATTACHMENT_RECEIVED &&
            attachments->table[i].owner == owner)
            return &attachments->table[i];
    return NULL;
}

static void map_received_descriptor(struct arx_attachments *attachments, int descriptor,
                                    struct arx_attachment_note note)
{
    struct arx_attachment *stale = find_received_attachment(attachments, note.owner);

    /* An owner sends one descriptor at a time, so any earlier descriptor from this owner is left
     * over from an attach that failed. */
    if (stale != NULL)
        arx_attachments_detach(attachments, stale);
    struct arx_attachment *attachment = unused_attachment(attachments);
    char *file = arx_mapping_open(descriptor, note.file_length);
    const size_t lock_area_bytes =
        arx_round_up(ARX_WINDOW_TAIL_BYTES, (size_t)sysconf(_SC_PAGESIZE));

    *attachment = (struct arx_attachment){.state = ARX_ATTACHMENT_RECEIVED,
                                          .key = attachment->key + ARX_ATTACHMENT_KEY_MODULUS,
                                          .owner = note.owner,
                                          .error = file == NULL ? errno : 0,
                                          .memory = file != NULL ? file + note.file_offset : NULL,
                                          .size = note.length - lock_area_bytes,
                                          .file = file,
                                          .file_length = note.file_length};
    close(descriptor);
}

int arx_attachments_receive_descriptors(struct arx_attachments *attachments)
{
    struct arx_attachment_note note;

    for (int descriptor; (descriptor = arx_descriptor_receive(&attachments->descriptor_socket,
                                                              &note, sizeof note, false)) >= 0;)
        map_received_descriptor(attachments, descriptor, note);
    return errno;
}

/* The owner sent its file descriptor before its attach request. Other owners' descriptors may lie
 * ahead of that descriptor in the socket, so all waiting descriptors are received first. */
struct arx_attach_result arx_attachments_attach(struct arx_attachments *attachments, int owner)
{
    const int error = arx_attachments_receive_descriptors(attachments);
    struct arx_attachment *attachment = find_received_attachment(attachments, owner);

    /* Fail if receiving stopped with an error. The owner's latest descriptor may then still be in
     * the socket, and an older descriptor must not be mistaken for it. */
    if (error != EAGAIN || attachment == NULL)
        return (struct arx_attach_result){.error = error != EAGAIN ? error : EMFILE};
    attachment->state = attachment->error == 0 ? ARX_ATTACHMENT_ATTACHED : ARX_ATTACHMENT_UNUSED;
    return (struct arx_attach_result){attachment->key, attachment->error};
}

static void unmap_if_unused(const struct arx_attachments *attachments,
                            struct arx_attachment *attachment)
{
    if (attachment->state != ARX_ATTACHMENT_DETACHED || attachment->users > 0)
        return;
    if (attachment->error == 0 && arx_mapping_close(attachment->file, attachment->file_length) &&
        attachments->comm != MPI_COMM_NULL)
        arx_registrations_drop_stale(attachments->comm);
    attachment->state = ARX_ATTACHMENT_UNUSED;
}

void arx_attachments_detach(const struct arx_attachments *attachments,
                            struct arx_attachment *attachment)
{
    attachment->state = ARX_ATTACHMENT_DETACHED;
    unmap_if_unused(attachments, attachment);
}

void arx_attachments_hold(struct arx_attachments *attachments, uint32_t key)
{
    attachments->table[key % ARX_ATTACHMENT_KEY_MODULUS].users++;
}

void arx_attachments_release(struct arx_attachments *attachments, uint32_t key)
{
    attachments->table[key % ARX_ATTACHMENT_KEY_MODULUS].users--;
    unmap_if_unused(attachments, &attachments->table[key % ARX_ATTACHMENT_KEY_MODULUS]);
}

void arx_attachments_close(struct arx_attachments *attachments)
{
    for (size_t i = 0; i < attachments->count; i++)
        if (attachments->table[i].state != ARX_ATTACHMENT_UNUSED)
            arx_attachments_detach(attachments, &attachments->table[i]);
    free(attachments->table);
    arx_descriptor_socket_close(&attachments->descriptor_socket);
}
