/* The outboxes of a server's own ranks. A rank that goes away leaves its request to the server. */
#pragma once

#include "server/attachments.h"

struct arx_watched_outbox {
    struct arx_outbox *outbox;
    uint32_t key; /* of its attachment */
    int owner;
    uint32_t state; /* when last seen */
    double since;
};

struct arx_outboxes {
    struct arx_watched_outbox *list;
    size_t count;
};

/* Until its attachment is detached. */
void arx_outboxes_watch(struct arx_outboxes *outboxes, struct arx_watched_outbox outbox);

/* Takes a request that its owner has stopped adding to, and writes it to `request` as a forwarded
 * one. Returns its length, or 0 if there is none. */
size_t arx_outboxes_take_abandoned(struct arx_outboxes *outboxes,
                                   const struct arx_attachments *attachments, char *request,
                                   int *server);
