/* A window is a piece of memory on each member of a group, called that member's part, together with
 * the means by which the other members reach it: shared mappings, an MPI window, or servers.
 *
 * Opening a window either succeeds on all members or fails on all, with the same reason. Every rank
 * names a part by the address that its owner uses. A rank that maps a neighbour's part maps it at
 * that same address. */
#pragma once

#include "base/settings.h"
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

/* Each part is followed by a tail of this many zeroed bytes, where the channels keep their locks.
 */
#define ARX_WINDOW_TAIL ((size_t)4096)

/* What every member knows about one member's part. */
struct arx_member {
    size_t size;           /* a multiple of the page size */
    uintptr_t base;        /* the part's address */
    uint32_t key;          /* what the member's server calls this part */
    uint16_t displacement; /* where the part begins in the MPI window; less than a page */
    uint16_t padding;      /* what rounding up to pages added to the size that was asked for */
};

/* Where the member's tail begins in the MPI window. */
static inline MPI_Aint arx_member_tail(const struct arx_member *member)
{
    return (MPI_Aint)(member->displacement + member->size);
}

struct arx_window {
    struct arx_group *group;

    /* This table grows with the job, so ranks that share memory also share one copy of it. */
    const struct arx_member *members;
    struct arx_member own; /* the caller's entry */

    const struct arx_window_server *server; /* NULL if the job has no servers */
    bool is_sparse;                         /* the owners commit and release pages as needed */
    bool is_shared;                         /* the caller maps its neighbours' parts */
    bool is_attached;                       /* `server` has the caller's part */
    bool releases_own_part;                 /* see arx_window_close */

    /* MPICH names a window after its communicator's context. If that communicator were freed first,
     * a later window could get the same name, and receive this window's operations. */
    struct arx_counted_comm *comm;
    MPI_Win rma; /* in a lock_all epoch for life; MPI_WIN_NULL for the kinds without RMA */

    /* What the MPI component behind `rma` does; see the lists of windows in arx_quirks. */
    bool defers_operations, accumulate_blocks, connects_lazily;

    struct arx_node_memory node_memory; /* empty if MPI has made the only mapping */
};

/* Where an owner's part of a window, tail included, lies in a file. */
struct arx_window_part {
    int descriptor; /* valid only during the call to `attach` */
    size_t file_offset, length, file_length;
};

/* How an owner hands its part to its server, and takes it back. A failed attach fills in `why`, as
 * by arx_explain. Members use the window only after all of them have attached, and before any of
 * them detaches. */
struct arx_window_server {
    bool (*attach)(struct arx_window_part part, uint32_t *key, struct arx_reason *why);
    void (*detach)(uint32_t key);
};

ARX_INLINE const struct arx_member *arx_window_member(const struct arx_window *window,
                                                      size_t member)
{
    return &window->members[member];
}

/* Whether the caller can load and store in the part of the member whose world rank is `proc`. */
ARX_INLINE bool arx_window_is_mapped(const struct arx_window *window, int proc)
{
    return window->is_shared ? arx_world_is_on_node(proc) : proc == arx_world.rank;
}

/* Gives the caller a part of at least `bytes`. This call is collective over the window's group.
 * The caller sets `group`, `server` and `is_sparse` beforehand. A window that is not sparse has
 * memory behind all its pages on return. If MPI pins the window, `is_sparse` is cleared. */
bool arx_window_open(struct arx_window *window, struct arx_window_kind kind, size_t bytes,
                     struct arx_reason *why);

/* Closes the window. No member may use the parts any more, because each owner releases the pages of
 * its own part. Merely unmapping the pages would leave all the work to the last rank of the node,
 * and would free nothing while a forked child still maps them. This call is collective if the
 * window has RMA, and local otherwise. It does not use `group`, which may have been freed. */
void arx_window_close(struct arx_window *window);
