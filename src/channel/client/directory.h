/* The directory says which process serves the caller, and holds the communicators on which
 * callers and servers talk. A node's ranks are divided into blocks of consecutive ranks, and one
 * process of each block hosts its server. */
#pragma once

#include "os/descriptors.h"
#include "procs/mpi_calls.h"

/* Ranks here are those of the communicator that the directory was made for, which includes any
 * hidden ranks. */
struct arx_directory {
    MPI_Comm requests, replies;
    int rank, size;
    int server;         /* the rank that hosts the caller's server */
    uint16_t *sequence; /* by server: the sequence number of the next request to it */
    int server_count;
    bool is_closing; /* the servers are about to unmap everything, so detaching is skipped */
    int block_size;  /* the number of ranks in the caller's block, including the host */
    struct arx_descriptor_socket_address descriptor_socket; /* of the caller's server */
};

/* Collective. `node` holds the ranks of `comm` on the caller's node, and `host` is the rank in
 * `node` that serves the caller. A host serves itself too, and on a host this opens
 * `descriptor_socket`. */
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
