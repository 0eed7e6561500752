/* This module opens and closes windows. A window is a piece of memory on each member of a group,
 * called that member's part, together with the means by which the other members reach the part:
 * shared mappings, an MPI window, or servers.
 *
 * Opening a window either succeeds on all members or fails on all, with the same reason. Every rank
 * refers to a part by the address that the part's owner uses. A rank that maps the part of another
 * rank on its node maps the part at that same address. */
#pragma once

#include "base/settings.h"
#include "memory/node_memory.h"

/* The ways in which the members reach a window's memory. If neither `has_rma` nor `is_served` is
 * set, the group must lie on one node. */
struct arx_window_kind {
    bool is_shared;    /* the members on a node map each other's parts */
    bool has_rma;      /* the memory is exposed in an MPI window */
    bool is_served;    /* each member lets its server map the member's part */
    bool is_allocated; /* the memory comes from MPI_Win_allocate, so no server can map it */
};

/* Returns the name under which users see a kind of window, such as "create+shared". */
const char *arx_window_kind_name(struct arx_window_kind kind);

/* Each member's part of a window is followed by this many extra bytes, called the tail. The tail is
 * zeroed at first, and holds the locks that protect updates of the part. */
#define ARX_WINDOW_TAIL_BYTES ((size_t)4096)

/* Describes one member's memory in a window, which is called the member's part. Every member has
 * such an entry for every member. */
struct arx_member {
    size_t size;    /* the part's size in bytes, rounded up to whole pages */
    uintptr_t base; /* the part's address */
    uint32_t key;   /* the id by which requests to the member's server name this part */
    /* The offset of the part within the member's MPI window. The offset is less than a page. */
    uint16_t displacement;
    uint16_t padding; /* `size` minus the number of bytes that the member asked for */
};

/* Returns the displacement in the MPI window of the member's tail, which is the area of locks that
 * follows the member's part. */
static inline MPI_Aint arx_member_tail_displacement(const struct arx_member *member)
{
    return (MPI_Aint)(member->displacement + member->size);
}

struct arx_window {
    struct arx_group *group;

    /* The table of all members, indexed by group rank. The table grows with the size of the job, so
     * ranks that share memory also share one copy of it. */
    const struct arx_member *members;
    struct arx_member own; /* a copy of the caller's own entry in `members` */

    const struct arx_window_server *server; /* NULL if the job has no servers */
    /* Pages get physical memory only when an allocation needs them, and may be released again. */
    bool is_sparse;
    /* The caller maps the parts of the other members on its node. */
    bool is_shared;
    bool is_attached; /* the caller's server has mapped the caller's part */
    /* arx_window_close must release the physical memory of the caller's part. */
    bool releases_own_part;

    /* A reference that keeps the group's communicator alive for as long as the MPI window exists.
     * MPICH identifies a window by its communicator's context id. If the communicator were freed
     * first, a later window could get the same id, and receive this window's operations. */
    struct arx_counted_comm *comm;
    /* The MPI window, which stays in an MPI_Win_lock_all epoch until it is closed. It is
     * MPI_WIN_NULL if the window has no RMA. */
    MPI_Win rma;

    /* These flags record defects of the Open MPI component that made `rma`. They are set if the
     * component is named in `message_queue_component`, `blocking_accumulate_components` and
     * `lazy_connection_component` of arx_quirks, respectively. */
    bool defers_operations, accumulate_blocks, connects_lazily;
    bool compare_swap_crashes; /* MPI_Compare_and_swap of a long would crash in this window */

    /* The library's own mapping of the window. It is empty if the library uses only the mapping
     * that MPI_Win_allocate has made. */
    struct arx_node_memory node_memory;
};

/* Tells a server how to map a rank's memory in a window: which file holds the memory, and where in
 * the file it lies. `length` includes the tail of locks after the rank's part. */
struct arx_window_part {
    int descriptor; /* valid only during the call to `attach` */
    size_t file_offset, length, file_length;
};

/* The callbacks by which a rank makes its server map (`attach`) and unmap (`detach`) the rank's
 * part of a window. If `attach` fails, it fills in `why` as arx_reason_set does. The members use
 * the window only after all members have attached, and before any member detaches. */
struct arx_window_server {
    bool (*attach)(struct arx_window_part part, uint32_t *key, struct arx_reason *why);
    void (*detach)(uint32_t key);
};

ARX_INLINE const struct arx_member *arx_window_member(const struct arx_window *window,
                                                      size_t member)
{
    return &window->members[member];
}

/* Returns whether the caller can reach, by loads and stores, the window's memory on world rank
 * `proc`. */
ARX_INLINE bool arx_window_is_mapped(const struct arx_window *window, int proc)
{
    return window->is_shared ? arx_world_is_on_node(proc) : proc == arx_world.rank;
}

/* Opens a window in which the caller's part has at least `bytes`. This call is collective over the
 * window's group. The caller must set `group`, `server` and `is_sparse` in `window` beforehand.
 * Unless the window is sparse, all its pages have memory behind them on return. If MPI pins the
 * window, this function clears `is_sparse`. */
bool arx_window_open(struct arx_window *window, struct arx_window_kind kind, size_t bytes,
                     struct arx_reason *why);

/* Closes the window. No member may access any part of the window any more, because each member
 * releases the pages of its own part. If the members merely unmapped the pages, the last rank of
 * the node would have to free them all, and nothing would be freed while a forked child still maps
 * them. This call is collective if the window has RMA, and local otherwise. It does not use
 * `window->group`, which may have been freed. */
void arx_window_close(struct arx_window *window);
