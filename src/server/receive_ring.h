/* This module receives a server's requests. It keeps a ring of receives posted for any source.
 *
 * MPI matches posted receives in order, so a quick poll tests only the oldest receive. A request
 * above MPI's eager limit can *stall*: MPI has matched the request to a receive, but the data does
 * not arrive until the caller next enters MPI. The receive of a stalled request is moved to a
 * separate set and replaced in the ring, so stalled requests can neither use up the ring nor make a
 * poll slower. Flow control bounds how many requests can stall. */
#pragma once

#include "channel/client/protocol.h"
#include "server/pending.h"

#define ARX_RING_RECEIVES 32
#define ARX_MAX_ARRIVALS (ARX_RING_RECEIVES + ARX_PENDING_MAX_FINISHED)

struct arx_receive_ring {
    MPI_Comm comm;
    unsigned first, posted; /* the position of the oldest receive, and the number posted */
    char *buffers[ARX_RING_RECEIVES];
    MPI_Request receives[ARX_RING_RECEIVES];
    struct arx_pending stalled;
    /* An estimate of the backlog. It is the number of requests that the last poll of the whole ring
     * found, plus those that quick polls have found since. A poll that finds nothing resets it. */
    unsigned streak;
    /* Counts the polls that found a new request while some requests were stalled. To keep a busy
     * server quick, only some of those polls test the stalled requests. */
    unsigned busy_polls;

    /* The last poll found `arrived` requests, whose buffers and statuses are in the arrays below
     * and stay valid until the next poll. The last `resumed` entries are requests that had
     * stalled. */
    size_t arrived, resumed;
    void *requests[ARX_MAX_ARRIVALS];
    MPI_Status statuses[ARX_MAX_ARRIVALS];
};

void arx_receive_ring_open(struct arx_receive_ring *ring, MPI_Comm comm);
void arx_receive_ring_close(struct arx_receive_ring *ring);

/* Polls for requests, and lists the complete ones in `ring->requests`. Returns whether any request
 * has arrived or has begun to arrive. If the oldest receive has stalled, only a `thorough` poll is
 * sure to find the requests behind it. */
bool arx_receive_ring_poll(struct arx_receive_ring *ring, bool thorough);
