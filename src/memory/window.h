/* A group's memory, exposed by mapping, by an MPI window, by the nodes' servers, or by several. */
#pragma once

#include "base/settings.h"
#include "memory/member_table.h"
#include "memory/node_memory.h"

/* The ways in which the members reach a window's memory. With neither `has_rma` nor `is_served`,
 * the group must lie on one node. */
struct arx_window_kind {
    bool is_shared;    /* the members on a node map each other's parts */
    bool has_rma;      /* the memory is exposed in an MPI window */
    bool is_served;    /* each owner attaches its part to its server */
    bool is_allocated; /* the memory comes from MPI_Win_allocate, so no server can map it */
};

/* The name that users see, such as "create+shared". */
const char *arx_window_kind_name(struct arx_window_kind kind);

/* Behind each member's `size` bytes lie this many zeroed ones, for the paths' own use. */
#define ARX_WINDOW_TAIL ((size_t)4096)

/* What all members know alike of one of them. */
struct arx_member {
    size_t size;           /* a multiple of the page size */
    uintptr_t owners_base; /* the address that it knows its part by */
    uint32_t displacement; /* in `rma`; less than a page */
    uint32_t key;          /* what the member's server calls this part */
};

static inline MPI_Aint arx_member_tail(const struct arx_member *member)
{
    return (MPI_Aint)(member->displacement + member->size);
}

struct arx_window {
    struct arx_group *group;
    struct arx_member_table member_table; /* of arx_member */
    char **mapped; /* by node rank: the parts that the caller can load and store, or NULL */

    /* NULL if the job has no servers. */
    const struct arx_window_server *server;
    bool is_sparse; /* its owners commit and release pages as needed */

    /* MPICH names a window after its communicator's context. Freeing that communicator early
     * would let a later window get the same name, and with it this one's operations. */
    struct arx_counted_comm *comm;
    MPI_Win rma; /* in a lock_all epoch for life; MPI_WIN_NULL for the kinds without RMA */

    /* See the lists of windows in arx_quirks. */
    bool defers_operations, accumulate_blocks, connects_lazily;

    const struct arx_window_server *attached_to; /* `server`, once it has the caller's part */
    uint32_t own_key;
    struct arx_node_memory node_memory;
};

/* An owner's part of a window, tail included, in a file. */
struct arx_window_part {
    int descriptor; /* valid only during the call */
    size_t file_offset, length, file_length;
};

/* How an owner hands its part to its server, and takes it back. A failed attach fills in `why`, as
 * by arx_explain. No member uses the window before every attach or after any detach. */
struct arx_window_server {
    bool (*attach)(struct arx_window_part part, uint32_t *key, struct arx_reason *why);
    void (*detach)(uint32_t key);
};

ARX_INLINE const struct arx_member *arx_window_member(const struct arx_window *window,
                                                      size_t member)
{
    return (const struct arx_member *)window->member_table.items + member;
}

/* `proc` is a member's rank in the world. */
ARX_INLINE char *arx_window_mapped(const struct arx_window *window, int proc)
{
    return arx_world_is_on_node(proc) ? window->mapped[arx_world.node_ranks[proc]] : NULL;
}

/* The address that the caller knows that member's part by. */
ARX_INLINE uintptr_t arx_window_base(const struct arx_window *window, size_t member, int proc)
{
    const char *mapped = arx_window_mapped(window, proc);

    return mapped != NULL && arx_settings[ARX_TOPOLOGY] != ARX_TOPOLOGY_FLAT
               ? (uintptr_t)mapped
               : arx_window_member(window, member)->owners_base;
}

/* Collective; needs `group`, `server` and `is_sparse`, which it clears if MPI pins the window.
 * `sizes` is by member, in whole pages. On failure all get the same reason. */
bool arx_window_open(struct arx_window *window, struct arx_window_kind kind, const size_t *sizes,
                     struct arx_reason *why);

/* Collective if the window has RMA, else local. It does not use `group`. */
void arx_window_close(struct arx_window *window);
