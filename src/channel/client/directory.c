#include "channel/client/directory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct arx_directory *arx_directory_create(MPI_Comm comm, MPI_Comm node, int host,
                                           struct arx_descriptor_socket *descriptor_socket)
{
    struct arx_directory *directory = arx_new(1, sizeof *directory);
    MPI_Comm block;
    int node_rank;

    directory->requests = arx_mpi_private_comm_dup(comm);
    directory->replies = arx_mpi_private_comm_dup(comm);
    ARX_MPI(MPI_Comm_rank, comm, &directory->rank);
    ARX_MPI(MPI_Comm_size, comm, &directory->size);
    ARX_MPI(MPI_Comm_rank, node, &node_rank);
    /* The host opens its server's socket. A failure is not fatal here: the first rank that sends to
     * the socket will fail too, and that rank knows whether the job can go on without servers. */
    if (node_rank == host && arx_descriptor_socket_open(descriptor_socket))
        directory->descriptor_socket = descriptor_socket->address;
    else if (node_rank == host && (errno == EMFILE || errno == ENFILE))
        arx_warn("a server cannot open its socket (%s); %s", strerror(errno),
                 arx_descriptor_error_advice(errno));

    int server = directory->rank;
    /* Split the node into one communicator for each block. The key makes the host rank 0 of its
     * block, so that the host is the root of the broadcasts. */
    ARX_MPI_COLLECTIVE(MPI_Comm_split, node, host, node_rank != host, &block);
    ARX_MPI(MPI_Comm_size, block, &directory->block_size);
    ARX_MPI_COLLECTIVE(MPI_Bcast, &server, 1, MPI_INT, 0, block);
    ARX_MPI_COLLECTIVE(MPI_Bcast, &directory->descriptor_socket,
                       sizeof directory->descriptor_socket, MPI_BYTE, 0, block);
    ARX_MPI(MPI_Comm_free, &block);

    directory->server = server;
    directory->sequence = arx_new((size_t)directory->size, sizeof *directory->sequence);
    directory->server_count = server == directory->rank;
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &directory->server_count, 1, MPI_INT, MPI_SUM,
                       directory->requests);
    return directory;
}

void arx_directory_destroy(struct arx_directory *directory)
{
    ARX_MPI(MPI_Comm_free, &directory->replies);
    ARX_MPI(MPI_Comm_free, &directory->requests);
    free(directory->sequence);
    free(directory);
}
