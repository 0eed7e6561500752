/* This module maps a window's memory on one node. The memory of each rank (its part) follows the
 * previous rank's part in one contiguous range of addresses.
 *
 * The range lies at the same address in every rank that maps it. An address therefore means the
 * same byte to every such rank, and programs may send addresses to each other. Opening fails if the
 * ranks have no free range at a common address. The pages have no memory behind them at first. */
#pragma once

#include "procs/group.h"

#define ARX_MAX_NODE_FILES 32

struct arx_node_memory {
    char *start;
    size_t length;
    char *own_part;

    /* The range is backed by one or more files, and no rank's part is split between two files.
     * `file_ends[i]` is the offset in the range at which file i ends. */
    size_t file_ends[ARX_MAX_NODE_FILES];
    int file_count;

    /* These fields describe the file that holds the caller's part. The caller passes them to its
     * server, so that the server can map the part too. */
    int descriptor; /* -1 if there is no file, and after arx_node_memory_close_file */
    size_t offset_in_file, file_length;
};

#define ARX_NO_NODE_MEMORY ((struct arx_node_memory){.descriptor = -1})

/* Maps `length` bytes for the caller alone. The memory is private, unless `needs_file` asks for a
 * file that a server can map too. This call is local. */
bool arx_node_memory_open_alone(struct arx_node_memory *memory, size_t length, bool needs_file,
                                struct arx_reason *why);

/* Maps a part of lengths[i] bytes for each member i of `node`, which must come from
 * arx_group_on_node. If `existing` is NULL, the parts are new memory. Otherwise existing[i] is
 * MPI's shared mapping of part i, and this function maps the same pages a second time.
 *
 * This call is collective over `node`, and all members return the same result. After a failure, at
 * least one member has filled in `why`. */
bool arx_node_memory_open_shared(struct arx_node_memory *memory, const struct arx_group *node,
                                 const size_t *lengths, char *const *existing,
                                 struct arx_reason *why);

/* Closes the file descriptor, because a process may have only a limited number of open files. The
 * memory stays mapped. */
void arx_node_memory_close_file(struct arx_node_memory *memory);

/* Unmaps the node's memory. This call is local, and must also be made after opening has failed. */
void arx_node_memory_close(struct arx_node_memory *memory);
