#include "server/outboxes.h"

#include "base/clock.h"

#include <string.h>

/* In seconds without a new write. */
#define ABANDONED_AFTER 10e-6

void arx_outboxes_watch(struct arx_outboxes *outboxes, struct arx_watched_outbox outbox)
{
    outboxes->list = arx_resize(outboxes->list, outboxes->count + 1, sizeof outbox);
    outboxes->list[outboxes->count++] = outbox;
}

static bool is_abandoned(struct arx_watched_outbox *watched)
{
    const uint32_t state = atomic_load_explicit(&watched->outbox->state, memory_order_relaxed);
    const bool has_changed = state != watched->state;

    watched->state = state;
    if (state == ARX_OUTBOX_EMPTY)
        return false;
    if (has_changed)
        watched->since = arx_clock_now();
    return !has_changed && arx_clock_now() - watched->since > ABANDONED_AFTER;
}

static size_t take(struct arx_watched_outbox *watched, char *request, int *server)
{
    struct arx_outbox *outbox = watched->outbox;
    const size_t length = arx_outbox_length(watched->state);
    const int64_t owner = watched->owner;

    if (length < sizeof(struct arx_request_header) || length > ARX_OUTBOX_BYTES)
        arx_fail("a request from MPI rank %d has a wrong length in its outbox", watched->owner);
    if (!atomic_compare_exchange_strong(&outbox->state, &watched->state, ARX_OUTBOX_TAKEN))
        return 0;
    *server = outbox->server;
    memcpy(request, outbox->request, length);
    atomic_store_explicit(&outbox->state, ARX_OUTBOX_EMPTY, memory_order_release);
    ((struct arx_request_header *)request)->is_forwarded = true;
    memcpy(request + length, &owner, sizeof owner);
    return length + sizeof owner;
}

size_t arx_outboxes_take_abandoned(struct arx_outboxes *outboxes,
                                   const struct arx_attachments *attachments, char *request,
                                   int *server)
{
    size_t length = 0;

    for (size_t i = outboxes->count; length == 0 && i-- > 0;)
        if (arx_attachments_find(attachments, outboxes->list[i].key) == NULL)
            outboxes->list[i] = outboxes->list[--outboxes->count];
        else if (is_abandoned(&outboxes->list[i]))
            length = take(&outboxes->list[i], request, server);
    return length;
}
