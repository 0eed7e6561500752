/* The directory tells a rank which process is its server, and holds the communicators on which
 * callers and servers exchange messages. The ranks of a node are divided into blocks. One process
 * of each block, called the host, runs the server for the memory of the block's ranks. */
#pragma once

#include "os/descriptors.h"
#include "procs/mpi_calls.h"

/* The ranks in this struct are ranks in the communicator that was passed to arx_directory_create.
 * That communicator includes any hidden ranks, which run only a server and not the program. */
struct arx_directory {
    MPI_Comm requests, replies;
    int rank, size;
    int server;         /* the rank that hosts the caller's server */
    uint16_t *sequence; /* for each server, the sequence number of the next request to it */
    int server_count;
    bool is_closing; /* the servers are about to unmap everything, so detaching is skipped */
    int block_size;  /* the number of ranks in the caller's block, including the host */
    /* The address of the Unix socket on which the caller's server receives file descriptors. */
    struct arx_descriptor_socket_address descriptor_socket;
};

/* Creates the directory. This call is collective over `comm`. `node` holds the ranks of `comm` that
 * are on the caller's node, and `host` is the rank in `node` that runs the caller's server. A host
 * passes its own rank, and gets its server's newly opened Unix socket in `descriptor_socket`. */
struct arx_directory *arx_directory_create(MPI_Comm comm, MPI_Comm node, int host,
                                           struct arx_descriptor_socket *descriptor_socket);
void arx_directory_destroy(struct arx_directory *directory);

/* Returns the block that holds `rank`, when `count` ranks are divided into `blocks` blocks of
 * nearly equal size. */
static inline int arx_block_of(int rank, int count, int blocks)
{
    return (int)((long)rank * blocks / count);
}

/* Returns the first rank of `block`, under the same division as in arx_block_of. */
static inline int arx_block_start(int block, int count, int blocks)
{
    return (int)(((long)block * count + blocks - 1) / blocks);
}
