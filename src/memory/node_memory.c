/* The ranks of a node share memory through anonymous files (memfd), which leave no name behind and
 * are not limited by the size of /dev/shm. The group's first member on the node creates each file,
 * and passes its descriptor to the other members on the node. Nothing here communicates with
 * another node. */
#include "memory/node_memory.h"

#include "os/descriptors.h"
#include "os/limits.h"
#include "os/pages.h"
#include "os/shared_mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc has neither this flag nor a wrapper for memfd_create before 2.27. */
#ifndef MFD_CLOEXEC
#define MFD_CLOEXEC 1U
#endif

/* Linux lets only one process at a time release pages of a file. A node's memory is therefore
 * divided into several files if it is large, so that the ranks can release their parts in parallel.
 * For each file, the node's first member must send a message to every other member, so every file
 * except the last has at least this size. */
#define MIN_FILE_BYTES (256 * ARX_MIB)

#define MAX_ADDRESS_ATTEMPTS 64

static int new_anonymous_file(void)
{
    return (int)syscall(SYS_memfd_create, "armci", MFD_CLOEXEC);
}

static bool explain_file_error(const char *action, struct arx_reason *why)
{
    return arx_reason_set(why, "rank %d cannot %s shared memory (%s); %s", arx_world.rank, action,
                          strerror(errno),
                          errno == EMFILE || errno == ENFILE
                              ? "raise ulimit -n"
                              : "let the ranks of a node share a network namespace or /dev/shm, or "
                                "set ARMCI_SHM=0");
}

static bool explain_mapping_error(size_t length, bool is_shared, struct arx_reason *why)
{
    return arx_reason_set_shortage(
        why, "rank %d cannot map %zu bytes of memory (%s); raise ulimit -v or vm.max_map_count%s",
        arx_world.rank, length, strerror(errno),
        is_shared ? ", or set ARMCI_SHM=0 so that it maps only its own part" : "");
}

static bool set_file_length(int descriptor, size_t length, struct arx_reason *why)
{
    if (length > arx_file_size_limit())
        return arx_reason_set_shortage(
            why,
            "rank %d needs %zu bytes of shared memory, which counts as a "
            "file, and files are limited to %zu (%s); raise ulimit -f",
            arx_world.rank, length, arx_file_size_limit(), strerror(EFBIG));
    return ftruncate(descriptor, (off_t)length) == 0 || explain_file_error("size", why);
}

bool arx_node_memory_open_alone(struct arx_node_memory *memory, size_t length, bool needs_file,
                                struct arx_reason *why)
{
    *memory = (struct arx_node_memory){.length = length,
                                       .file_ends = {length},
                                       .file_count = 1,
                                       .descriptor = needs_file ? new_anonymous_file() : -1,
                                       .file_length = length};
    if (needs_file && memory->descriptor < 0)
        return explain_file_error("create", why);
    if (needs_file && !set_file_length(memory->descriptor, length, why))
        return false;
    memory->start = memory->own_part = arx_mapping_open(memory->descriptor, length);
    return memory->start != NULL || explain_mapping_error(length, false, why);
}

/* Lays the members' parts out one after the other, divides the resulting range into files, and
 * returns the offset of the caller's part. Each file starts at a multiple of the huge page size,
 * because the kernel could not give the file huge pages otherwise. */
static size_t divide_into_files(struct arx_node_memory *memory, const struct arx_group *node,
                                const size_t *lengths, size_t min_file_bytes)
{
    size_t file_start = 0;
    size_t own_offset = 0;

    for (int member = 0; member < node->size; member++) {
        if (memory->length - file_start >= min_file_bytes) {
            file_start = memory->length = arx_round_up(memory->length, arx_huge_page_size());
            memory->file_ends[memory->file_count++] = file_start;
        }
        if (member == node->rank)
            own_offset = memory->length;
        memory->length += lengths[member];
    }
    memory->file_ends[memory->file_count++] = memory->length;
    return own_offset;
}

/* Proposes an address at which all ranks of the node should try to reserve `length` bytes. The
 * first proposal is `free_address`, where the kernel found a free range in the caller. Another rank
 * may be using that range, most likely when address randomisation is off. Later proposals are drawn
 * at random from an ever wider span below `free_address`, because Linux fills the address space in
 * one direction and little is mapped far below a free range. */
static char *propose_address(char *free_address, size_t length, int attempt)
{
    static uint64_t random;
    const size_t search_span = arx_min(
        (length + 1024 * ARX_MIB) << arx_min((size_t)attempt + 3, 12), (uintptr_t)free_address / 2);

    if (attempt == 0 || free_address == NULL)
        return free_address;
    random = arx_hash_step(random, 1);
    return free_address - ((random >> 8) % search_span & ~(arx_huge_page_size() - 1));
}

/* Reserves a range of addresses that starts at the same address on all members of `node`. In each
 * round, every member reports whether it could reserve the range that was proposed last, and the
 * first member proposes another address in case some member could not. */
static bool reserve_agreed_range(struct arx_node_memory *memory, const struct arx_group *node,
                                 struct arx_reason *why)
{
    struct report {
        enum { RESERVED, NOT_YET, FAILED } outcome;
        char *proposal;
    } *reports = arx_new((size_t)node->size + 1, sizeof *reports), *mine = &reports[node->size];
    char *free_address = NULL;

    mine->outcome = NOT_YET;
    if (node->rank == 0 && (free_address = arx_mapping_reserve(NULL, memory->length)) == NULL) {
        mine->outcome = FAILED;
        explain_mapping_error(memory->length, true, why);
    }
    if (free_address != NULL)
        munmap(free_address, memory->length);
    for (int attempt = 0;; attempt++) {
        unsigned worst = RESERVED;

        mine->proposal = propose_address(free_address, memory->length, attempt);
        arx_node_allgather(node, mine, sizeof *mine, reports);
        for (int member = 0; member < node->size; member++)
            worst = (unsigned)arx_max(worst, reports[member].outcome);
        if (worst == RESERVED)
            break;
        if (memory->start != NULL)
            munmap(memory->start, memory->length);
        memory->start = NULL;
        if (worst == FAILED)
            break;
        if (attempt == MAX_ADDRESS_ATTEMPTS) {
            arx_reason_set(
                why,
                "the ranks on the node of rank %d have no free range of %zu bytes at one "
                "address; set ARMCI_SHM=0",
                arx_world.rank, memory->length);
            break;
        }
        memory->start = arx_mapping_reserve(reports[0].proposal, memory->length);
        mine->outcome = memory->start != NULL ? RESERVED : errno == EEXIST ? NOT_YET : FAILED;
        if (mine->outcome == FAILED)
            explain_mapping_error(memory->length, true, why);
    }
    free(reports);
    return memory->start != NULL;
}

/* The first member of `node` creates an empty file, and sends its descriptor to the other members
 * over Unix sockets. All members return false if the file cannot be created or sent. */
static bool share_file_by_socket(const struct arx_group *node, int *descriptor,
                                 struct arx_reason *why)
{
    struct arx_descriptor_socket_address *addresses =
        arx_new((size_t)node->size, sizeof *addresses);
    struct arx_descriptor_socket own_socket = {.socket = -1};
    bool works = node->rank == 0 ? (*descriptor = new_anonymous_file()) >= 0
                                 : arx_descriptor_socket_open(&own_socket);

    arx_node_allgather(node, &own_socket.address, sizeof *addresses, addresses);
    for (int member = 1; node->rank == 0 && works && member < node->size; member++)
        works = arx_descriptor_send(&addresses[member], *descriptor, NULL, 0);
    works = arx_node_all(node, works);
    if (works && node->rank != 0 &&
        (*descriptor = arx_descriptor_receive(&own_socket, NULL, 0, false)) < 0)
        explain_file_error("receive", why);
    arx_descriptor_socket_close(&own_socket);
    free(addresses);
    return works;
}

/* Creates a file in /dev/shm, opens it on all members of `node`, and returns the descriptor. This
 * is the fallback for ranks in different network namespaces, which cannot reach each other's
 * sockets. The file's name is removed as soon as all members have opened the file. */
static int share_file_by_name(const struct arx_group *node, struct arx_reason *why)
{
    struct path {
        char text[24];
    } mine = {"/dev/shm/armci.XXXXXX"}, *paths = arx_new((size_t)node->size, sizeof *paths);
    int descriptor = -1;

    if (node->rank == 0 && (descriptor = mkostemp(mine.text, O_CLOEXEC)) < 0)
        explain_file_error("create", why);
    arx_node_allgather(node, &mine, sizeof mine, paths);
    if (node->rank != 0 && (descriptor = open(paths[0].text, O_RDWR | O_CLOEXEC | O_NOFOLLOW)) < 0)
        explain_file_error("open", why);
    arx_node_all(node, true);
    if (node->rank == 0 && descriptor >= 0)
        unlink(mine.text);
    free(paths);
    return descriptor;
}

/* Creates the shared file that backs the bytes from offset `start` up to offset `end` of the
 * reserved range, and maps the file over those bytes. */
static bool map_new_file(struct arx_node_memory *memory, const struct arx_group *node, size_t start,
                         size_t end, struct arx_reason *why)
{
    const size_t own_offset = (size_t)(memory->own_part - memory->start);
    int descriptor = -1;

    if (!share_file_by_socket(node, &descriptor, why)) {
        if (descriptor >= 0)
            close(descriptor);
        descriptor = share_file_by_name(node, why);
        /* Check for space before using any. MPI keeps its own files in /dev/shm, and gets a SIGBUS
         * if it touches a new page while /dev/shm is full, even for a moment. */
        if (!arx_folder_can_hold("/dev/shm", memory->length))
            arx_reason_set_shortage(
                why,
                "rank %d needs %zu bytes of shared memory, and /dev/shm is full; "
                "enlarge it, or let a node's ranks share a network namespace",
                arx_world.rank, memory->length);
    }
    /* Every member sets the file to the same length, so that no member has to wait for another
     * before it maps the file. */
    if (!arx_reason_is_set(why) && set_file_length(descriptor, end - start, why) &&
        !arx_mapping_open_at(memory->start + start, descriptor, end - start))
        explain_mapping_error(end - start, true, why);
    if (start <= own_offset && own_offset < end) {
        memory->descriptor = descriptor;
        memory->offset_in_file = own_offset - start;
        memory->file_length = end - start;
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    /* arx_node_all is also a barrier of the node. The barrier ensures that a rank has mapped the
     * file before the server thread in that rank's process is asked to map it. */
    return arx_node_all(node, !arx_reason_is_set(why));
}

static bool alias_parts(const struct arx_node_memory *memory, const struct arx_group *node,
                        const size_t *lengths, char *const *existing, struct arx_reason *why)
{
    char *part = memory->start;

    for (int member = 0; member < node->size; part += lengths[member++]) {
        /* Exclude this member's memory from core dumps, because otherwise every rank's dump would
         * hold the arrays of the whole node. The second mapping, made below, inherits the
         * advice. */
        madvise(existing[member], lengths[member], MADV_DONTDUMP);
        if (!arx_mapping_alias(part, existing[member], lengths[member]))
            arx_reason_set(why, "rank %d cannot map MPI's shared memory a second time (%s)",
                           arx_world.rank, strerror(errno));
    }
    return arx_node_all(node, !arx_reason_is_set(why));
}

bool arx_node_memory_open_shared(struct arx_node_memory *memory, const struct arx_group *node,
                                 const size_t *lengths, char *const *existing,
                                 struct arx_reason *why)
{
    size_t total = 0;

    for (int member = 0; member < node->size; member++)
        total += lengths[member];
    *memory = ARX_NO_NODE_MEMORY;
    const size_t own_offset = divide_into_files(
        memory, node, lengths,
        existing != NULL ? SIZE_MAX : arx_max(MIN_FILE_BYTES, total / ARX_MAX_NODE_FILES + 1));

    if (!reserve_agreed_range(memory, node, why))
        return false;
    memory->own_part = memory->start + own_offset;
    if (existing != NULL)
        return alias_parts(memory, node, lengths, existing, why);
    for (int file = 0; file < memory->file_count; file++)
        if (!map_new_file(memory, node, file > 0 ? memory->file_ends[file - 1] : 0,
                          memory->file_ends[file], why))
            return false;
    return true;
}

void arx_node_memory_close_file(struct arx_node_memory *memory)
{
    if (memory->descriptor >= 0)
        close(memory->descriptor);
    memory->descriptor = -1;
}

void arx_node_memory_close(struct arx_node_memory *memory)
{
    size_t start = 0;

    arx_node_memory_close_file(memory);
    for (int file = 0; memory->start != NULL && file < memory->file_count; file++) {
        arx_mapping_close(memory->start + start, memory->file_ends[file] - start);
        start = memory->file_ends[file];
    }
    *memory = ARX_NO_NODE_MEMORY;
}
