/* This header defines the 64-bit word that implements a mutex. The mutex is a ticket lock: each
 * rank that wants the mutex draws the next ticket number, and waits until that number is served.
 * The word is only ever added to and read, because those are the only operations that MPI makes
 * atomic against each other.
 *
 * The word has three fields. `serving` is the ticket whose turn it is. `queued` counts the tickets
 * that have been drawn and not yet released, so the next ticket is serving + queued. `trying`
 * counts the try-locks that are in progress or that hold the mutex.
 *
 * A ticket cannot be handed back, so a try-lock draws no ticket. A try-lock succeeds if it finds
 * both `queued` and `trying` to be 0. A rank with a ticket waits until `serving` equals its ticket
 * and `trying` is 0. */
#pragma once

#include "base/compiler.h"

#define ARX_TICKET_MODULUS (1L << 21)

/* The unit of each field. For example, adding ARX_QUEUED_UNIT to the word adds 1 to `queued`. */
#define ARX_TRYING_UNIT 1L
#define ARX_QUEUED_UNIT (ARX_TRYING_UNIT * ARX_TICKET_MODULUS)
#define ARX_SERVING_UNIT (ARX_QUEUED_UNIT * ARX_TICKET_MODULUS)

ARX_INLINE long arx_ticket_field(long word, long unit)
{
    return (long)((unsigned long)word / (unsigned long)unit % ARX_TICKET_MODULUS);
}

/* Returns the ticket that a caller has drawn by adding ARX_QUEUED_UNIT. `word` is the value from
 * before that addition. */
ARX_INLINE long arx_ticket_drawn(long word)
{
    return (arx_ticket_field(word, ARX_SERVING_UNIT) + arx_ticket_field(word, ARX_QUEUED_UNIT)) %
           ARX_TICKET_MODULUS;
}

ARX_INLINE bool arx_ticket_holds_lock(long word, long ticket)
{
    return arx_ticket_field(word, ARX_SERVING_UNIT) == ticket &&
           arx_ticket_field(word, ARX_TRYING_UNIT) == 0;
}

ARX_INLINE long arx_tickets_ahead(long word, long ticket)
{
    return (ticket - arx_ticket_field(word, ARX_SERVING_UNIT) + ARX_TICKET_MODULUS) %
           ARX_TICKET_MODULUS;
}

ARX_INLINE bool arx_ticket_lock_is_free(long word)
{
    return arx_ticket_field(word, ARX_QUEUED_UNIT) == 0 &&
           arx_ticket_field(word, ARX_TRYING_UNIT) == 0;
}

/* Returns the amount that the holder of `ticket` adds to the word to unlock the mutex. The addition
 * advances `serving` to the next ticket, and subtracts 1 from `queued`. */
ARX_INLINE long arx_ticket_release_increment(long ticket)
{
    return ((ticket + 1) % ARX_TICKET_MODULUS - ticket) * ARX_SERVING_UNIT - ARX_QUEUED_UNIT;
}
