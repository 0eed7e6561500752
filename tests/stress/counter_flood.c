/* Usage: counter_flood CALLERS. What a hidden rank holds when that many ranks ask for one counter
 * at once. Rank 0 stands in for them all: it records the one message of a real fetch-and-add, and
 * sends copies without waiting. The server's connections to real callers would come on top. */
#include "job.h"

#include "channel/client/protocol.h"

#include <signal.h>
#include <unistd.h>

#define BOUND (256 * MIB)

static struct {
    bool is_on;
    int messages, server;
    int tag;
    struct arx_command request;
    MPI_Comm requests, replies;
} recording;

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    if (recording.is_on) {
        EXPECT_EQ(count, sizeof recording.request);
        memcpy(&recording.request, buf, sizeof recording.request);
        recording.messages++;
        recording.server = dest;
        recording.tag = tag;
        recording.requests = comm;
    }
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

/* The header of the request that comes `later` requests after the recorded one. */
static struct arx_request_header header_after(int later)
{
    struct arx_request_header header = arx_header_of_tag(recording.tag);

    header.sequence = (header.sequence + (unsigned)later) % ARX_SEQUENCE_MODULUS;
    return header;
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (recording.is_on)
        recording.replies = comm;
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

/* The server is stopped until all requests are on their way, as they would be from many callers. */
static void flood(int callers, pid_t server)
{
    MPI_Request *pending = new_array(2L * callers, sizeof(MPI_Request));
    long *tickets = new_array(callers, sizeof *tickets);

    for (int i = 0; i < callers; i++)
        MPI_Irecv(&tickets[i], sizeof *tickets, MPI_BYTE, recording.server,
                  ARX_TAG_REPLY + (int)header_after(1 + i).sequence, recording.replies,
                  &pending[i]);
    EXPECT_EQ(kill(server, SIGSTOP), 0);
    for (int i = 0; i < callers; i++)
        MPI_Isend(&recording.request, sizeof recording.request, MPI_BYTE, recording.server,
                  arx_tag_of_header(header_after(1 + i)), recording.requests,
                  &pending[callers + i]);
    EXPECT_EQ(kill(server, SIGCONT), 0);
    for (int i = 0; i < 2 * callers; i++)
        MPI_Wait(&pending[i], MPI_STATUS_IGNORE);
    for (int i = 0; i < callers; i++)
        EXPECT_EQ(tickets[i], i + 1);
    free(tickets);
    free(pending);
}

static void measure(int callers, long *counter, const int *pids)
{
    char status[64];

    /* The first request to a server is sent in another way. */
    EXPECT_EQ(ARMCI_GetValueLong(counter, nproc - 1), 0);
    recording.is_on = true;
    EXPECT_EQ(fetch_and_add(1, counter, nproc - 1), 0);
    recording.is_on = false;
    EXPECT_EQ(recording.messages, 1);
    snprintf(status, sizeof status, "/proc/%d/status", pids[recording.server]);
    const long before = number_in(status, "VmRSS:");

    flood(callers, pids[recording.server]);
    const long growth = (number_in(status, "VmHWM:") - before) * KIB;

    printf("MEASURED %d requests at once: the server grows by %ld KiB\n", callers, growth / KIB);
    EXPECT(growth <= BOUND);
    EXPECT_EQ(fetch_and_add(1, counter, nproc - 1), callers + 1);
}

int main(int argc, char **argv)
{
    int all_ranks;

    EXPECT(argc == 2);
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &all_ranks);
    int *pids = new_array(all_ranks, sizeof *pids);

    MPI_Allgather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
    job_start();
    void **counters = shared_new(sizeof(long));

    /* After a multiple of ARX_SEQUENCE_MODULUS requests, the library's own sequence numbers are
     * right again. */
    if (me == 0)
        measure((int)arx_round_up(strtoul(argv[1], NULL, 10), ARX_SEQUENCE_MODULUS),
                counters[nproc - 1], pids);
    shared_free(counters);
    free(pids);
    return job_finish();
}
