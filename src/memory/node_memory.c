/* Shared memory is an anonymous file (memfd): it has no name to leave behind, and the size of
 * /dev/shm does not bind it. The first member on the node makes it and passes the descriptor on. */
#include "memory/node_memory.h"

#include "os/descriptors.h"
#include "os/limits.h"
#include "os/shared_mappings.h"
#include "procs/group.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc has neither this nor a wrapper for memfd_create before 2.27. */
#ifndef MFD_CLOEXEC
#define MFD_CLOEXEC 1U
#endif

static int new_anonymous_file(void)
{
    return (int)syscall(SYS_memfd_create, "armci", MFD_CLOEXEC);
}

static bool explain_file_error(const char *action, struct arx_reason *why)
{
    return arx_explain(why, "rank %d cannot %s shared memory (%s); %s", arx_world.rank, action,
                       strerror(errno),
                       errno == EMFILE || errno == ENFILE
                           ? "raise ulimit -n"
                           : "let the ranks of a node share a network namespace or /dev/shm, or "
                             "set ARMCI_SHM=0");
}

static bool set_length(int descriptor, size_t length, struct arx_reason *why)
{
    if (length > arx_largest_file())
        return arx_explain_shortage(why,
                                    "rank %d needs %zu bytes of shared memory, which counts as a "
                                    "file, and files are limited to %zu (%s); raise ulimit -f",
                                    arx_world.rank, length, arx_largest_file(), strerror(EFBIG));
    return ftruncate(descriptor, (off_t)length) == 0 || explain_file_error("size", why);
}

static bool map(struct arx_node_memory *memory, size_t length, struct arx_reason *why)
{
    char *mapping = arx_mapping_open(memory->descriptor, length);

    if (mapping == NULL)
        return arx_explain_shortage(why,
                                    "rank %d cannot map %zu bytes of memory (%s); raise ulimit -v "
                                    "or vm.max_map_count%s",
                                    arx_world.rank, length, strerror(errno),
                                    memory->descriptor >= 0 && arx_world.sharing
                                        ? ", or set ARMCI_SHM=0 so that it maps only its own part"
                                        : "");
    memory->mapping = mapping;
    memory->length = length;
    return true;
}

bool arx_node_memory_open_alone(struct arx_node_memory *memory, size_t length, bool needs_file,
                                struct arx_reason *why)
{
    *memory = ARX_NO_NODE_MEMORY;
    if (!needs_file)
        return map(memory, length, why);
    memory->descriptor = new_anonymous_file();
    if (memory->descriptor < 0)
        return explain_file_error("create", why);
    return set_length(memory->descriptor, length, why) && map(memory, length, why);
}

/* The members of a group on the caller's node. */
struct neighbours {
    const struct arx_group *group;
    int first;
    int count;
};

static struct neighbours neighbours_in(const struct arx_group *group)
{
    struct neighbours neighbours = {.group = group};

    for (int member = group->size - 1; member >= 0; member--)
        if (arx_world_is_on_node(group->world_ranks[member])) {
            neighbours.first = member;
            neighbours.count++;
        }
    return neighbours;
}

/* Collective. Gives the neighbours one empty file, or returns false on every member. */
static bool share_by_socket(const struct neighbours *neighbours, int *descriptor)
{
    const struct arx_group *group = neighbours->group;
    const bool is_first = group->rank == neighbours->first;
    struct arx_descriptor_socket_address *addresses =
        arx_new((size_t)group->size, sizeof *addresses);
    struct arx_descriptor_socket descriptor_socket = {.socket = -1};
    bool well = true;

    if (!is_first)
        well = arx_descriptor_socket_open(&descriptor_socket);
    else if (neighbours->count > 1)
        well = (*descriptor = new_anonymous_file()) >= 0;
    ARX_MPI_COLLECTIVE(MPI_Allgather, &descriptor_socket.address, sizeof *addresses, MPI_BYTE,
                       addresses, sizeof *addresses, MPI_BYTE, group->comm);
    for (int member = group->rank + 1; is_first && well && member < group->size; member++)
        if (arx_world_is_on_node(group->world_ranks[member]))
            well = arx_descriptor_send(&addresses[member], *descriptor, NULL, 0);
    well = arx_mpi_all(well, group->comm);
    if (well && !is_first)
        *descriptor = arx_descriptor_receive(&descriptor_socket, NULL, 0, false);
    arx_descriptor_socket_close(&descriptor_socket);
    free(addresses);
    return well;
}

/* Collective. For ranks in different network namespaces: a file in /dev/shm, which has a name only
 * until all have opened it. */
static void share_by_name(const struct neighbours *neighbours, int *descriptor,
                          struct arx_reason *why)
{
    const struct arx_group *group = neighbours->group;
    const bool creates = group->rank == neighbours->first && neighbours->count > 1;
    struct path {
        char text[24];
    } mine = {"/dev/shm/armci.XXXXXX"}, *paths = arx_new((size_t)group->size, sizeof *paths);

    if (creates && (*descriptor = mkostemp(mine.text, O_CLOEXEC)) < 0)
        explain_file_error("create", why);
    ARX_MPI_COLLECTIVE(MPI_Allgather, &mine, sizeof mine, MPI_BYTE, paths, sizeof mine, MPI_BYTE,
                       group->comm);
    if (group->rank != neighbours->first &&
        (*descriptor = open(paths[neighbours->first].text, O_RDWR | O_CLOEXEC | O_NOFOLLOW)) < 0)
        explain_file_error("open", why);
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
    if (creates && *descriptor >= 0)
        unlink(mine.text);
    free(paths);
}

bool arx_node_memory_open_shared(struct arx_node_memory *memory, const struct arx_group *group,
                                 size_t length, bool needs_file, struct arx_reason *why)
{
    const struct neighbours neighbours = neighbours_in(group);

    *memory = ARX_NO_NODE_MEMORY;
    if (group->size > 1 && !share_by_socket(&neighbours, &memory->descriptor)) {
        arx_node_memory_close_file(memory);
        share_by_name(&neighbours, &memory->descriptor, why);
        /* A full /dev/shm, even for a moment, gives MPI a SIGBUS at its next new page. */
        if (neighbours.count > 1 && !arx_folder_can_hold("/dev/shm", length))
            return arx_explain_shortage(why,
                                        "rank %d needs %zu bytes of shared memory, and /dev/shm is "
                                        "full; enlarge it, or let a node's ranks share a network "
                                        "namespace",
                                        arx_world.rank, length);
    }
    if (neighbours.count == 1)
        return arx_node_memory_open_alone(memory, length, needs_file, why);
    if (memory->descriptor < 0)
        return explain_file_error("receive", why);
    /* Each sets the same length, so that none has to wait for another before using the file. */
    return set_length(memory->descriptor, length, why) && map(memory, length, why);
}

void arx_node_memory_close_file(struct arx_node_memory *memory)
{
    if (memory->descriptor >= 0)
        close(memory->descriptor);
    memory->descriptor = -1;
}

void arx_node_memory_close(struct arx_node_memory *memory)
{
    arx_node_memory_close_file(memory);
    if (memory->mapping != NULL)
        arx_mapping_close(memory->mapping, memory->length);
    *memory = ARX_NO_NODE_MEMORY;
}
