/* The receives that a server keeps posted for requests from any caller.
 *
 * MPI matches posted receives in order, so they form a ring, and a quick poll tests only the
 * oldest. A request above MPI's eager limit is matched but then stalls until its caller next enters
 * MPI. Its receive leaves the ring and a new one is posted, so stalled callers can neither use up
 * the ring nor make a poll slower. Flow control bounds how many can stall. */
#pragma once

#include "channel/client/protocol.h"
#include "server/pending.h"

#define ARX_RING_RECEIVES 32
#define ARX_MAX_ARRIVALS (ARX_RING_RECEIVES + ARX_PENDING_MOST_FINISHED)

struct arx_receive_ring {
    MPI_Comm comm;
    unsigned first, posted; /* the position of the oldest receive, and the number posted */
    char *buffers[ARX_RING_RECEIVES];
    MPI_Request receives[ARX_RING_RECEIVES];
    struct arx_pending stalled;
    unsigned streak; /* requests that came without a pause, or in the last poll of the whole ring */
    /* Counts the polls that found a new request while others were stalled. Only some of those polls
     * test the stalled requests, to keep a busy server quick. */
    unsigned busy_polls;

    /* The requests that the last poll found, which stay valid until the next poll. The last
     * `resumed` of them had stalled. */
    size_t arrived, resumed;
    void *requests[ARX_MAX_ARRIVALS];
    MPI_Status statuses[ARX_MAX_ARRIVALS];
};

void arx_receive_ring_open(struct arx_receive_ring *ring, MPI_Comm comm);
void arx_receive_ring_close(struct arx_receive_ring *ring);

/* Returns whether any request has arrived, or has begun to. Only a `thorough` poll is sure to find
 * the requests behind one that has just stalled. */
bool arx_receive_ring_poll(struct arx_receive_ring *ring, bool thorough);
