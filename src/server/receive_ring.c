#include "server/receive_ring.h"

#include "channel/client/protocol.h"
#include "procs/quirks.h"

#include <stdlib.h>

/* Posting a receive takes time that the next request would have to wait for. So receives are posted
 * again when the server is idle, or when this many are missing. */
#define MAX_UNPOSTED 4

/* Each test lets MPI take in many requests, and MPI buffers those that find no receive. So once
 * this many have come without a pause, each poll takes everything that has arrived in the ring. */
#define BACKLOG 8

/* While new requests keep coming, the stalled ones are tested only in one poll out of this many. */
#define BUSY_POLLS_BETWEEN_STALLED 8

static void post(struct arx_receive_ring *ring, int source)
{
    const unsigned i = (ring->first + ring->posted++) % ARX_RING_RECEIVES;

    if (ring->buffers[i] == NULL)
        ring->buffers[i] = arx_new(ARX_MESSAGE_BYTES, 1);
    ARX_MPI(MPI_Irecv, ring->buffers[i], (int)ARX_MESSAGE_BYTES, MPI_BYTE, source, MPI_ANY_TAG,
            ring->comm, &ring->receives[i]);
}

static void post_unposted(struct arx_receive_ring *ring)
{
    while (ring->posted < ARX_RING_RECEIVES && !arx_quirks.loses_any_source)
        post(ring, MPI_ANY_SOURCE);
}

void arx_receive_ring_open(struct arx_receive_ring *ring, MPI_Comm comm)
{
    *ring = (struct arx_receive_ring){.comm = comm};
    for (int i = 0; i < ARX_RING_RECEIVES; i++)
        ring->receives[i] = MPI_REQUEST_NULL;
    post_unposted(ring);
}

/* Takes the oldest `count` receives out of the ring. They are known to have been matched, so any
 * that has not finished has stalled. */
static void pass_over(struct arx_receive_ring *ring, unsigned count)
{
    for (; count > 0; count--) {
        const unsigned i = ring->first;

        if (ring->receives[i] != MPI_REQUEST_NULL) {
            arx_pending_add(&ring->stalled, ring->receives[i], ring->buffers[i]);
            ring->receives[i] = MPI_REQUEST_NULL;
            ring->buffers[i] = NULL;
        }
        ring->first = (i + 1) % ARX_RING_RECEIVES;
        ring->posted--;
    }
}

static bool poll_first(struct arx_receive_ring *ring)
{
    int has_arrived;

    ARX_MPI(MPI_Test, &ring->receives[ring->first], &has_arrived, ring->statuses);
    if (!has_arrived) {
        ring->streak = 0;
        post_unposted(ring);
        return false;
    }
    ring->requests[ring->arrived++] = ring->buffers[ring->first];
    ring->streak++;
    pass_over(ring, 1);
    return true;
}

static bool poll_all(struct arx_receive_ring *ring)
{
    int finished[ARX_RING_RECEIVES];
    size_t matched = 0;
    int count;

    ARX_MPI(MPI_Testsome, ARX_RING_RECEIVES, ring->receives, &count, finished, ring->statuses);
    for (int i = 0; i < count; i++) {
        ring->requests[ring->arrived++] = ring->buffers[finished[i]];
        matched = arx_max(matched, ((unsigned)finished[i] - ring->first) % ARX_RING_RECEIVES + 1);
    }
    pass_over(ring, (unsigned)matched);
    ring->streak = (unsigned)ring->arrived;
    return count > 0;
}

/* If a request is waiting unmatched, then every posted receive has been matched and has stalled. On
 * an MPI that loses receives from any source, this is also where receives are posted, one at a
 * time. */
static bool probe_and_poll_all(struct arx_receive_ring *ring)
{
    MPI_Status status;
    int is_waiting;

    ARX_MPI(MPI_Iprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, ring->comm, &is_waiting, &status);
    if (is_waiting && arx_quirks.loses_any_source && ring->posted < ARX_RING_RECEIVES)
        post(ring, status.MPI_SOURCE);
    if (poll_all(ring))
        return true;
    if (!is_waiting || ring->posted == 0)
        return false;
    pass_over(ring, ring->posted);
    return true;
}

static bool poll_ring(struct arx_receive_ring *ring, bool thorough)
{
    if (arx_quirks.loses_any_source)
        return probe_and_poll_all(ring);
    const bool looks_at_all = thorough || ring->streak >= BACKLOG;

    if (looks_at_all || ring->posted <= ARX_RING_RECEIVES - MAX_UNPOSTED)
        post_unposted(ring);
    if (!looks_at_all && ring->posted > 0)
        return poll_first(ring);
    return poll_all(ring) || (thorough && probe_and_poll_all(ring));
}

static void forget_arrivals(struct arx_receive_ring *ring)
{
    for (; ring->resumed > 0; ring->resumed--)
        free(ring->requests[--ring->arrived]);
    ring->arrived = 0;
}

ARX_FLATTEN bool arx_receive_ring_poll(struct arx_receive_ring *ring, bool thorough)
{
    forget_arrivals(ring);
    const bool has_come = poll_ring(ring, thorough);

    if (ring->stalled.count == 0 ||
        (has_come && ++ring->busy_polls % BUSY_POLLS_BETWEEN_STALLED != 0))
        return has_come;
    ring->resumed = arx_pending_poll(&ring->stalled, ring->requests + ring->arrived,
                                     ring->statuses + ring->arrived);
    ring->arrived += ring->resumed;
    return has_come || ring->resumed > 0;
}

void arx_receive_ring_close(struct arx_receive_ring *ring)
{
    forget_arrivals(ring);
    pass_over(ring, ring->posted);
    for (size_t i = 0; i < ring->stalled.count; i++) {
        ARX_MPI(MPI_Cancel, &ring->stalled.requests[i]);
        ARX_MPI(MPI_Wait, &ring->stalled.requests[i], MPI_STATUS_IGNORE);
        free(ring->stalled.owners[i]);
    }
    for (int i = 0; i < ARX_RING_RECEIVES; i++)
        free(ring->buffers[i]);
    arx_pending_free(&ring->stalled);
}
