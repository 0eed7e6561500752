/* The range of addresses that holds a window's parts on one node, one after the other.
 *
 * The range lies at the same address in every rank that maps it. An address therefore means the
 * same byte to its owner and to each neighbour, and programs may send addresses to each other. If
 * no such address can be found, opening fails. The pages have no memory behind them at first. */
#pragma once

#include "procs/group.h"

#define ARX_MAX_NODE_FILES 32

struct arx_node_memory {
    char *start;
    size_t length;
    char *own_part;

    /* The range is divided into files, each of which holds whole parts. `file_ends` says where in
     * the range each file ends. */
    size_t file_ends[ARX_MAX_NODE_FILES];
    int file_count;

    /* The file that holds the caller's part, for its server. */
    int descriptor; /* -1 if there is no file, and after arx_node_memory_close_file */
    size_t offset_in_file, file_length;
};

#define ARX_NO_NODE_MEMORY ((struct arx_node_memory){.descriptor = -1})

/* Maps the caller's part alone, as private memory unless `needs_file`. This call is local. */
bool arx_node_memory_open_alone(struct arx_node_memory *memory, size_t length, bool needs_file,
                                struct arx_reason *why);

/* Maps a part of lengths[i] bytes for each member i of `node`, which comes from arx_group_on_node.
 * If `existing` is not NULL, existing[i] is a shared mapping of that part which MPI has made, and
 * the range shows the same pages. Otherwise the parts are new.
 *
 * This call is collective over `node`, and all members return the same. After a failure, at least
 * one of them has filled in `why`. */
bool arx_node_memory_open_shared(struct arx_node_memory *memory, const struct arx_group *node,
                                 const size_t *lengths, char *const *existing,
                                 struct arx_reason *why);

/* Closes the descriptor, since a process may have few of them. The mapping stays. */
void arx_node_memory_close_file(struct arx_node_memory *memory);

/* Unmaps the range. This call is local, and is also needed after a failed open. */
void arx_node_memory_close(struct arx_node_memory *memory);
