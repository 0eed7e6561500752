/* This module keeps the list of remote callers that are waiting for a mutex at a server. A mutex is
 * a ticket lock (channel/ticket.h). When a caller draws a ticket for a mutex that is held, the
 * server delays its reply until that ticket's turn, so the caller need not poll across the
 * network. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

/* The limits on the number of waiters, and on the seconds for which a reply is delayed. Beyond
 * either limit, a caller gets its reply before its turn, and then polls the mutex itself. */
#define ARX_MAX_WAITERS 1024
#define ARX_MAX_REPLY_DELAY_SECONDS 20e-3

struct arx_waiter {
    const atomic_long *word; /* the mutex's word */
    long reply;              /* the value of the mutex's word before the ticket was drawn */
    double since;            /* the clock reading at which the wait began */
    uint32_t key;            /* the server's key for the memory that holds the mutex */
    int caller;
    unsigned sequence; /* the sequence number of the caller's request */
};

struct arx_waiters {
    size_t count;
    struct arx_waiter list[ARX_MAX_WAITERS];
};

/* Adds a waiter to the list. Returns false, and adds nothing, if the mutex was free or the list is
 * full. The server must then reply at once. */
bool arx_waiters_add(struct arx_waiters *waiters, struct arx_waiter waiter);

/* Looks for a waiter whose turn has come or whose time is up. If there is such a waiter, moves it
 * from the list to `due` and returns true. If the waiter's turn has come, its `reply` is changed to
 * the word of a free mutex that is serving its ticket, which tells the caller that it holds the
 * mutex. */
bool arx_waiters_take_due(struct arx_waiters *waiters, double now, struct arx_waiter *due);
