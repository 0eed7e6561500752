/* Callers that have drawn a mutex's ticket, and whose reply the server holds until their turn. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

/* A caller beyond these limits gets its reply early, and polls. */
#define ARX_MAX_WAITERS 1024
#define ARX_LONGEST_HOLD 20e-3

struct arx_waiter {
    const atomic_long *word;
    long reply; /* what the word held before the ticket was drawn */
    double since;
    uint32_t key; /* of the word's region */
    int caller;
    unsigned sequence; /* of its request */
};

struct arx_waiters {
    size_t count;
    struct arx_waiter list[ARX_MAX_WAITERS];
};

/* Returns false if the caller should have its reply now. */
bool arx_waiters_add(struct arx_waiters *waiters, struct arx_waiter waiter);

/* Removes a waiter whose turn has come or whose time is up, if there is one. In the first case its
 * reply becomes the word of a free mutex that gives the same ticket. */
bool arx_waiters_take_due(struct arx_waiters *waiters, double now, struct arx_waiter *due);
