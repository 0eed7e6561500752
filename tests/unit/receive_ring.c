/* A server's receives, on a made-up MPI that matches them in the order of their posting and lets
 * some requests stall. */
#include "server/receive_ring.h"
#include "expect.h"
#include "procs/quirks.h"

#include <string.h>

#define MOST_RECEIVES 5000

static struct arx_receive_ring ring;

static struct receive {
    enum { UNUSED, POSTED, STALLED, COMPLETE } state;
    long posted_at, number;
    void *buffer;
} receives[MOST_RECEIVES];
static long posts, sent, matched, stalled, taken, taken_sum, tested;
static long stalls_in_8; /* of the requests that are matched from now on */

static struct receive *oldest(unsigned state)
{
    struct receive *found = NULL;

    for (struct receive *each = receives; each < receives + MOST_RECEIVES; each++)
        if (each->state == state && (found == NULL || each->posted_at < found->posted_at))
            found = each;
    return found;
}

static void match(void)
{
    struct receive *receive = matched < sent ? oldest(POSTED) : NULL;

    if (receive != NULL) {
        receive->state = random_below(8) < stalls_in_8 ? STALLED : COMPLETE;
        receive->number = ++matched;
        stalled += receive->state == STALLED;
        memcpy(receive->buffer, &matched, sizeof matched);
    }
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    struct receive *receive = oldest(UNUSED);

    (void)count, (void)datatype, (void)source, (void)tag, (void)comm;
    if (receive == NULL)
        return MPI_ERR_OTHER;
    *receive = (struct receive){POSTED, posts++, 0, buf};
    *request = (MPI_Request)(receive - receives + 1);
    match();
    return MPI_SUCCESS;
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    struct receive *receive = &receives[(intptr_t)*request - 1];

    tested++;
    *flag = receive->state == COMPLETE;
    if (*flag) {
        receive->state = UNUSED;
        status->MPI_SOURCE = (int)receive->number;
        *request = MPI_REQUEST_NULL;
    }
    return MPI_SUCCESS;
}

/* Backwards, which the standard allows. */
int MPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status array_of_statuses[])
{
    *outcount = 0;
    for (int i = incount - 1; i >= 0; i--) {
        int done = false;

        if (array_of_requests[i] != MPI_REQUEST_NULL)
            MPI_Test(&array_of_requests[i], &done, &array_of_statuses[*outcount]);
        if (done)
            array_of_indices[(*outcount)++] = i;
    }
    return MPI_SUCCESS;
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    (void)source, (void)tag, (void)comm;
    *flag = matched < sent;
    status->MPI_SOURCE = 0;
    return MPI_SUCCESS;
}

static void send_request(void)
{
    sent++;
    match();
}

/* However many have stalled, a poll tests few. */
static bool poll(bool thorough)
{
    tested = 0;
    const bool has_come = arx_receive_ring_poll(&ring, thorough);

    EXPECT(tested <= 4L * ARX_RING_RECEIVES);
    for (size_t i = 0; i < ring.arrived; i++) {
        long number;

        memcpy(&number, ring.requests[i], sizeof number);
        EXPECT_EQ(ring.statuses[i].MPI_SOURCE, number);
        taken_sum += number;
        taken++;
    }
    return has_come;
}

static void drain(void)
{
    for (long idle = 0; idle <= (long)ring.stalled.count / ARX_PENDING_BATCH_SIZE + 1;)
        idle = poll(true) ? 0 : idle + 1;
    EXPECT_EQ(taken, matched - stalled);
}

static void resume_stalled(long count)
{
    for (; count > 0; count--, stalled--)
        oldest(STALLED)->state = COMPLETE;
}

/* A stalled request shows only once a later one has passed it. */
static void pass_the_stalled(void)
{
    drain();
    stalls_in_8 = 0;
    send_request();
    drain();
    EXPECT_EQ(matched, sent);
}

static void test_quick_polls_find_requests_after_a_backlog(void)
{
    stalls_in_8 = 1;
    for (long left = random_below(100); left > 0; left--) {
        send_request();
        if (random_below(10) == 0)
            poll(random_below(2));
    }
    resume_stalled(random_below(stalled / 4 + 1));
    pass_the_stalled();
    for (long left = random_below(80); left > 0; left--) {
        send_request();
        EXPECT(poll(false));
        EXPECT(!poll(false));
    }
}

static void test_steady_traffic_starves_no_resumed_request(int idle_polls)
{
    stalls_in_8 = 8;
    send_request();
    pass_the_stalled();
    resume_stalled(stalled);
    for (int request = 0; request < 200; request++) {
        send_request();
        for (int polls = 0; polls <= idle_polls; polls++)
            poll(false);
    }
    EXPECT_EQ(taken, sent);
}

static void test_stalled_requests_never_use_up_the_receives(void)
{
    stalls_in_8 = 8;
    for (int request = 0; request < 4200; request++)
        send_request();
    pass_the_stalled();
    EXPECT_EQ(stalled, 4200);
    EXPECT(!poll(false));
    resume_stalled(stalled);
    drain();
}

int main(void)
{
    random_seed(1);
    arx_quirks.any_source_receives_miss_messages = true;
    arx_receive_ring_open(&ring, MPI_COMM_NULL);
    for (int probes_first = 1; probes_first >= 0; probes_first--) {
        arx_quirks.any_source_receives_miss_messages = probes_first;
        for (int round = 0; round < 100; round++)
            test_quick_polls_find_requests_after_a_backlog();
        test_steady_traffic_starves_no_resumed_request(0);
        test_steady_traffic_starves_no_resumed_request(20);
        test_stalled_requests_never_use_up_the_receives();
        EXPECT_EQ(taken_sum, sent * (sent + 1) / 2);
    }
    return report_success(expectations_met);
}
