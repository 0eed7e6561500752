#include "server/waiters.h"

#include "channel/ticket.h"

bool arx_waiters_add(struct arx_waiters *waiters, struct arx_waiter waiter)
{
    if (arx_ticket_lock_is_free(waiter.reply) || waiters->count == ARX_MAX_WAITERS)
        return false;

    waiters->list[waiters->count++] = waiter;
    return true;
}

/* This function reads the word of every awaited mutex, because ranks on the server's own node
 * unlock a mutex without telling the server. */
bool arx_waiters_take_due(struct arx_waiters *waiters, double now, struct arx_waiter *due)
{
    for (size_t i = 0; i < waiters->count; i++) {
        struct arx_waiter *waiter = &waiters->list[i];
        const long ticket = arx_ticket_drawn(waiter->reply);

        if (arx_ticket_holds_lock(atomic_load(waiter->word), ticket))
            waiter->reply = ticket * ARX_SERVING_UNIT;
        else if (now - waiter->since < ARX_MAX_REPLY_DELAY_SECONDS)
            continue;
        *due = *waiter;
        *waiter = waiters->list[--waiters->count];
        return true;
    }
    return false;
}
