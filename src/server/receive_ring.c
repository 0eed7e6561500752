#include "server/receive_ring.h"

#include "channel/client/protocol.h"
#include "procs/quirks.h"

#include <stdlib.h>

/* A server without a backlog keeps only this many receives posted, because MPI compares every
 * message that arrives in the process with each posted receive from any source. Used receives are
 * posted again only when the server is idle or has none left, because posting a receive at once
 * would delay the next request. */
#define RECEIVES_WITHOUT_BACKLOG 4

/* Once this many requests have come without a pause, the server has a backlog. It then fills the
 * whole ring, and each poll tests all receives and not only the oldest. A single test lets MPI take
 * in many requests, and MPI would have to buffer those that find no posted receive. */
#define MIN_REQUESTS_FOR_BACKLOG 8

/* While new requests keep coming, only one poll in this many tests the receives that have stalled,
 * which means that they are matched but still incomplete. */
#define BUSY_POLLS_PER_TEST_OF_STALLED 8

static void post_receive(struct arx_receive_ring *ring, int source)
{
    const unsigned i = (ring->first + ring->posted++) % ARX_RING_RECEIVES;

    if (ring->buffers[i] == NULL)
        ring->buffers[i] = arx_new(ARX_MAX_MESSAGE_BYTES, 1);
    ARX_MPI(MPI_Irecv, ring->buffers[i], (int)ARX_MAX_MESSAGE_BYTES, MPI_BYTE, source, MPI_ANY_TAG,
            ring->comm, &ring->receives[i]);
}

static bool has_backlog(const struct arx_receive_ring *ring)
{
    return ring->streak >= MIN_REQUESTS_FOR_BACKLOG;
}

static void refill_ring(struct arx_receive_ring *ring)
{
    const unsigned wanted = has_backlog(ring) ? ARX_RING_RECEIVES : RECEIVES_WITHOUT_BACKLOG;

    while (ring->posted < wanted && !arx_quirks.any_source_receives_miss_messages)
        post_receive(ring, MPI_ANY_SOURCE);
}

void arx_receive_ring_open(struct arx_receive_ring *ring, MPI_Comm comm)
{
    *ring = (struct arx_receive_ring){.comm = comm};
    for (int i = 0; i < ARX_RING_RECEIVES; i++)
        ring->receives[i] = MPI_REQUEST_NULL;
    refill_ring(ring);
}

/* Takes the oldest `count` receives out of the ring. The caller knows that MPI has matched them
 * all, so any receive that is still incomplete is moved to the set of stalled receives. */
static void remove_oldest_receives(struct arx_receive_ring *ring, unsigned count)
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

static bool poll_oldest(struct arx_receive_ring *ring)
{
    int has_arrived;

    ARX_MPI(MPI_Test, &ring->receives[ring->first], &has_arrived, ring->statuses);
    if (!has_arrived) {
        ring->streak = 0;
        refill_ring(ring);
        return false;
    }
    ring->requests[ring->arrived++] = ring->buffers[ring->first];
    ring->streak++;
    remove_oldest_receives(ring, 1);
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
    remove_oldest_receives(ring, (unsigned)matched);
    ring->streak = (unsigned)ring->arrived;
    return count > 0;
}

/* Tests the whole ring, and uses a probe to detect stalled receives. If the probe finds an
 * unmatched request although no receive has completed, then every posted receive has been matched
 * and has stalled.
 *
 * On an MPI whose receives from MPI_ANY_SOURCE can miss messages, this function also posts the
 * receives: one at a time, for the source that the probe found. */
static bool probe_and_poll_all(struct arx_receive_ring *ring)
{
    MPI_Status status;
    int has_unmatched_request;

    ARX_MPI(MPI_Iprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, ring->comm, &has_unmatched_request, &status);
    if (has_unmatched_request && arx_quirks.any_source_receives_miss_messages &&
        ring->posted < ARX_RING_RECEIVES)
        post_receive(ring, status.MPI_SOURCE);
    if (poll_all(ring))
        return true;
    if (!has_unmatched_request || ring->posted == 0)
        return false;
    remove_oldest_receives(ring, ring->posted);
    ring->streak = MIN_REQUESTS_FOR_BACKLOG;
    return true;
}

static bool poll_ring(struct arx_receive_ring *ring, bool thorough)
{
    if (arx_quirks.any_source_receives_miss_messages)
        return probe_and_poll_all(ring);
    const bool tests_whole_ring = thorough || has_backlog(ring);

    if (tests_whole_ring || ring->posted == 0)
        refill_ring(ring);
    if (!tests_whole_ring && ring->posted > 0)
        return poll_oldest(ring);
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
    const bool has_new_request = poll_ring(ring, thorough);

    if (ring->stalled.count == 0 ||
        (has_new_request && ++ring->busy_polls % BUSY_POLLS_PER_TEST_OF_STALLED != 0))
        return has_new_request;
    ring->resumed = arx_pending_poll(&ring->stalled, ring->requests + ring->arrived,
                                     ring->statuses + ring->arrived);
    ring->arrived += ring->resumed;
    return has_new_request || ring->resumed > 0;
}

void arx_receive_ring_close(struct arx_receive_ring *ring)
{
    forget_arrivals(ring);
    remove_oldest_receives(ring, ring->posted);
    for (size_t i = 0; i < ring->stalled.count; i++) {
        ARX_MPI(MPI_Cancel, &ring->stalled.requests[i]);
        ARX_MPI(MPI_Wait, &ring->stalled.requests[i], MPI_STATUS_IGNORE);
        free(ring->stalled.owners[i]);
    }
    for (int i = 0; i < ARX_RING_RECEIVES; i++)
        free(ring->buffers[i]);
    arx_pending_free(&ring->stalled);
}
