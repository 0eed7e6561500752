#include "memory/node_memory.h"

#include "memory/room.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct request {
    MPI_Comm node;
    int rank;
    int ranks;
    const size_t *sizes;
    char **starts;
};

char *arx_align_to_page(void *base)
{
    return (char *)base + (arx_round_up((uintptr_t)base, arx_page_size()) - (uintptr_t)base);
}

MPI_Info arx_hint(const char *key, const char *value)
{
    MPI_Info info;

    ARX_MPI(MPI_Info_create, &info);
    ARX_MPI(MPI_Info_set, info, key, value);
    return info;
}

static bool map_through_mpi(struct arx_node_memory *memory, const struct request *request)
{
    const MPI_Aint bytes = (MPI_Aint)(request->sizes[request->rank] + arx_page_size());
    MPI_Info hint = arx_hint("alloc_shared_noncontig", "true");
    MPI_Win window;
    void *base;

    arx_counter_add(ARX_COLLECTIVES, 1);
    const int code = ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_allocate_shared, bytes, 1, hint,
                                 request->node, &base, &window);
    ARX_MPI(MPI_Info_free, &hint);
    /* A window that only some ranks have can never be freed. */
    if (!arx_mpi_all(code == MPI_SUCCESS, request->node))
        return false;
    memory->window = window;
    ARX_MPI(MPI_Win_set_errhandler, window, MPI_ERRORS_RETURN);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_lock_all, MPI_MODE_NOCHECK, window);
    for (int rank = 0; rank < request->ranks; rank++) {
        MPI_Aint size;
        int unit;

        ARX_MPI(MPI_Win_shared_query, window, rank, &size, &unit, &base);
        request->starts[rank] = arx_align_to_page(base);
    }
    return true;
}

/* Anonymous shared memory has no name to leave behind, and /dev/shm's size does not bind it. The
 * others reach the first rank's descriptor through /proc. Returns a descriptor, or -1. */
static int share_anonymous_file(const struct request *request, size_t length)
{
    struct {
        long pid, descriptor;
        unsigned long device, inode;
    } origin = {getpid(), -1, 0, 0};
    struct stat status;
    char path[64];
    int descriptor = -1;

    if (request->rank == 0) {
        descriptor = memfd_create("armci", MFD_CLOEXEC);
        if (descriptor >= 0 && ftruncate(descriptor, (off_t)length) == 0 &&
            fstat(descriptor, &status) == 0) {
            origin.descriptor = descriptor;
            origin.device = status.st_dev;
            origin.inode = status.st_ino;
        } else if (descriptor >= 0) {
            close(descriptor);
            descriptor = -1;
        }
    }
    ARX_MPI_COLLECTIVE(MPI_Bcast, &origin, sizeof origin, MPI_BYTE, 0, request->node);
    if (request->rank == 0)
        return descriptor;
    snprintf(path, sizeof path, "/proc/%ld/fd/%ld", origin.pid, origin.descriptor);
    /* In another PID namespace, that path is some other process's file. */
    if (stat(path, &status) != 0 || status.st_dev != origin.device || status.st_ino != origin.inode)
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

static bool map_ourselves(struct arx_node_memory *memory, const struct request *request)
{
    const bool alone = request->ranks == 1;
    size_t length = 0;

    for (int rank = 0; rank < request->ranks; rank++)
        length += request->sizes[rank];
    const int descriptor = alone ? -1 : share_anonymous_file(request, length);
    char *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE,
                         alone ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
    const bool all_mapped = arx_mpi_all(mapping != MAP_FAILED, request->node);

    if (descriptor >= 0)
        close(descriptor);
    if (mapping == MAP_FAILED)
        return false;
    memory->mapping = mapping;
    memory->length = length;
    for (int rank = 0; rank < request->ranks; mapping += request->sizes[rank++])
        request->starts[rank] = mapping;
    return all_mapped;
}

static bool claim_or_close(struct arx_node_memory *memory, const struct request *request,
                           bool mapped)
{
    const int me = request->rank;

    if (mapped &&
        arx_mpi_all(arx_room_claim(request->starts[me], request->sizes[me]), request->node))
        return true;
    arx_node_memory_close(memory);
    return false;
}

bool arx_node_memory_open(struct arx_node_memory *memory, MPI_Comm node, const size_t *sizes,
                          char **starts, bool dev_shm_has_room)
{
    struct request request = {.node = node, .sizes = sizes, .starts = starts};

    ARX_MPI(MPI_Comm_rank, node, &request.rank);
    ARX_MPI(MPI_Comm_size, node, &request.ranks);
    *memory = ARX_NO_NODE_MEMORY;
    return (request.ranks > 1 && dev_shm_has_room &&
            claim_or_close(memory, &request, map_through_mpi(memory, &request))) ||
           claim_or_close(memory, &request, map_ourselves(memory, &request));
}

void arx_node_memory_close(struct arx_node_memory *memory)
{
    if (memory->window != MPI_WIN_NULL) {
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_unlock_all, memory->window);
        ARX_MPI_COLLECTIVE(MPI_Win_free, &memory->window);
    }
    if (memory->mapping != NULL)
        munmap(memory->mapping, memory->length);
    *memory = ARX_NO_NODE_MEMORY;
}
