/* Which process serves which ranks. */
#pragma once

#include "os/descriptors.h"
#include "procs/mpi_calls.h"

/* Ranks here are those of the communicator that the directory was made for, hidden ones too. */
struct arx_directory {
    MPI_Comm requests, replies;
    int rank, size;
    int server;         /* the caller's */
    uint16_t *sequence; /* by server: the number of the caller's next request */
    int server_count;
    bool is_closing; /* the servers are about to unmap everything, and may answer nobody */
    int block_size;  /* the ranks that have the caller's server, with its host */
    struct arx_descriptor_socket_address descriptor_socket; /* of the caller's server */
};

/* Collective. `node` holds the ranks of `comm` on the caller's node, and `host` is the rank in
 * `node` that serves the caller. A host serves itself, and gets its `descriptor_socket` opened. */
struct arx_directory *arx_directory_create(MPI_Comm comm, MPI_Comm node, int host,
                                           struct arx_descriptor_socket *descriptor_socket);
void arx_directory_destroy(struct arx_directory *directory);

/* Which of `blocks` nearly equal runs of `count` ranks holds `rank`, and where a run begins. */
static inline int arx_block_of(int rank, int count, int blocks)
{
    return (int)((long)rank * blocks / count);
}

static inline int arx_block_start(int block, int count, int blocks)
{
    return (int)(((long)block * count + blocks - 1) / blocks);
}
