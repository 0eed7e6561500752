/* A server that finds a request at every poll still takes back the buffers of its replies. One
 * process plays both ends. */
#include "channel/client/protocol.h"
#include "job.h"
#include "profile/tallies.h"
#include "server/server.h"

enum { REQUESTS = 1000, MOST_BUFFERS = 64 };

static const void *buffers[REQUESTS];
static int buffer_count;

/* Each reply stays until it is received, as one above the eager limit does. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    int i = 0;

    while (i < buffer_count && buffers[i] != buf)
        i++;
    buffers[i] = buf;
    buffer_count += i == buffer_count;
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int main(void)
{
    const struct arx_command request = {.kind = ARX_COMMAND_REPORT_LOAD};
    struct arx_descriptor_socket descriptor_socket;

    job_start();
    struct arx_directory *directory =
        arx_directory_create(job_world, job_world, 0, &descriptor_socket);
    struct arx_server *server = arx_server_create(directory, descriptor_socket);

    for (int i = 0; i < REQUESTS; i++) {
        struct arx_server_load load;
        MPI_Request send;

        PMPI_Isend(&request, sizeof request, MPI_BYTE, 0,
                   arx_tag_of_header((struct arx_request_header){(unsigned)i, ARX_ANSWER_RESULTS,
                                                                 ARX_CALLER_COMPUTES}),
                   directory->requests, &send);
        while (!arx_server_poll(server, false))
            continue;
        PMPI_Wait(&send, MPI_STATUS_IGNORE);
        MPI_Recv(&load, sizeof load, MPI_BYTE, 0, ARX_TAG_REPLY + i, directory->replies,
                 MPI_STATUS_IGNORE);
        EXPECT_EQ(load.requests, i + 1);
    }
    EXPECT(buffer_count >= 1 && buffer_count <= MOST_BUFFERS);
    arx_server_destroy(server);
    arx_directory_destroy(directory);
    return job_finish();
}
