#include "simulated_world.h"

#include "expect.h"
#include "memory/allocator.h"
#include "os/descriptors.h"
#include "os/pages.h"

#include <string.h>
#include <unistd.h>

enum simulated_sizes simulated_sizes;
size_t simulated_gather_bytes;

static int size_key = MPI_KEYVAL_INVALID;
static int included;
static size_t last_request;
static struct arx_descriptor_socket neighbours;

static void set_size(MPI_Comm comm, int size)
{
    PMPI_Comm_set_attr(comm, size_key, (void *)(intptr_t)size);
}

void simulation_start(int size)
{
    PMPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &size_key, NULL);
    set_size(MPI_COMM_WORLD, size);
    EXPECT(arx_descriptor_socket_open(&neighbours));
}

size_t simulated_size(size_t own, int member)
{
    if (simulated_sizes == SIZES_LOPSIDED)
        return member % 2 == 0 ? own : 0;
    return own - (simulated_sizes == SIZES_UNEVEN ? (size_t)(member % 7) * (own / 128) : 0);
}

size_t simulated_address(size_t own, int member)
{
    return own + (size_t)(member % 1021) * 2 * MIB;
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    void *value = NULL;
    int found = false;

    if (size_key != MPI_KEYVAL_INVALID)
        PMPI_Comm_get_attr(comm, size_key, &value, &found);
    *size = found ? (int)(intptr_t)value : 1;
    return MPI_SUCCESS;
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    const int code = PMPI_Comm_split_type(comm, split_type, key, info, newcomm);

    set_size(*newcomm, SIMULATED_NODE_SIZE);
    return code;
}

int MPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    included = n;
    return PMPI_Group_incl(group, 1, ranks, newgroup);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    const int code = PMPI_Comm_create_group(comm, group, tag, newcomm);

    set_size(*newcomm, included);
    return code;
}

/* Turns a copy of rank 0's item into a member's. An item is known by its type and size. */
static void personalise(void *item, MPI_Datatype type, size_t bytes, int member)
{
    struct arx_slice_report *report = item;
    struct arx_member *part = item;

    if (type == MPI_INT) {
        *(int *)item += member - member % SIMULATED_NODE_SIZE;
    } else if (bytes == sizeof *report) {
        report->size = (uint32_t)simulated_size(report->size, member);
        report->state = report->size > 0 ? report->state : ARX_PLACED;
        last_request = ((struct arx_slice_report *)item - member)->size;
    } else if (bytes == sizeof *part) {
        /* A part is for a dedicated arena if it was made to fit the request. */
        if (part->size - part->padding == last_request) {
            part->size = arx_round_up_to_pages(simulated_size(last_request, member));
            part->padding = (uint16_t)(part->size - simulated_size(last_request, member));
        }
        part->base = simulated_address(part->base, member);
    }
}

/* The node's first rank receives from each neighbour a copy of the item before it, except that the
 * neighbours' sockets are all one real socket. Nobody reads what it sends back. */
int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    (void)datatype, (void)source, (void)tag, (void)comm, (void)status;
    memcpy(buf,
           count == sizeof neighbours.address ? (char *)&neighbours.address : (char *)buf - count,
           (size_t)count);
    return MPI_SUCCESS;
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    (void)buf, (void)count, (void)datatype, (void)dest, (void)tag, (void)comm;
    for (int descriptor; (descriptor = arx_descriptor_receive(&neighbours, NULL, 0, false)) >= 0;)
        close(descriptor);
    return MPI_SUCCESS;
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    const int code =
        PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
    int element;
    int size;

    MPI_Comm_size(comm, &size);
    PMPI_Type_size(recvtype, &element);
    const size_t bytes = (size_t)element * (size_t)recvcount;

    simulated_gather_bytes += bytes;
    for (int member = 1; member < size; member++)
        personalise(memcpy((char *)recvbuf + (size_t)member * bytes, recvbuf, bytes), recvtype,
                    bytes, member);
    return code;
}
