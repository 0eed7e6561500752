/* The callers that wait for a mutex at a server. When a caller draws a ticket for a mutex that
 * is taken, the server delays its reply until that ticket's turn. The caller then need not poll
 * across the network. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

/* Beyond this many waiters, or after this many seconds, a caller gets its reply before its turn,
 * and polls the mutex itself. */
#define ARX_MAX_WAITERS 1024
#define ARX_LONGEST_DELAY 20e-3

struct arx_waiter {
    const atomic_long *word;
    long reply; /* what the word held before the ticket was drawn */
    double since;
    uint32_t key; /* of the attachment that holds the word */
    int caller;
    unsigned sequence; /* of its request */
};

struct arx_waiters {
    size_t count;
    struct arx_waiter list[ARX_MAX_WAITERS];
};

/* Returns false, and adds nothing, if the mutex was free or there is no room. The caller then
 * gets its reply at once. */
bool arx_waiters_add(struct arx_waiters *waiters, struct arx_waiter waiter);

/* Removes one waiter whose turn has come or whose time is up, if there is one. If its turn has
 * come, its reply is changed to look as if it had found the mutex free, with the same ticket. */
bool arx_waiters_take_due(struct arx_waiters *waiters, double now, struct arx_waiter *due);
