/* A group's memory, exposed by mapping, by an MPI window, or by both. */
#ifndef ARX_WINDOW_H
#define ARX_WINDOW_H

#include "memory/node_memory.h"
#include "procs/group.h"

/* In order of preference. */
enum arx_window_kind {
    ARX_WINDOW_SHARED,          /* node memory alone, for a group on one node */
    ARX_WINDOW_ALLOCATE_SHARED, /* MPI_Win_allocate, mapped by MPI_Win_shared_query */
    ARX_WINDOW_CREATE_SHARED,   /* MPI_Win_create over node memory */
    ARX_WINDOW_ALLOCATE,
    ARX_WINDOW_CREATE,
    ARX_WINDOW_KINDS
};

/* Behind each member's `size` bytes lie this many zeroed ones, for the paths' own use. */
#define ARX_WINDOW_TAIL ((size_t)4096)

struct arx_member {
    size_t size;           /* a multiple of the page size */
    uintptr_t base;        /* the address that the caller knows it by */
    uintptr_t owners_base; /* and the one that it knows itself by */
    char *mapped;          /* NULL unless the caller can load and store there */
    MPI_Aint displacement; /* in `rma` */
};

static inline MPI_Aint arx_member_tail(const struct arx_member *member)
{
    return member->displacement + (MPI_Aint)member->size;
}

struct arx_window {
    struct arx_group *group;
    struct arx_member *members;
    MPI_Win rma; /* in a lock_all epoch for life; MPI_WIN_NULL for ARX_WINDOW_SHARED */
    bool queues; /* see arx_quirks.queueing_windows */
    struct arx_node_memory node_memory;
};

/* Why memory could not be had. */
struct arx_reason {
    char text[256];
};

ARX_EXTERN const char *const arx_window_kind_names[ARX_WINDOW_KINDS];

static inline bool arx_window_kind_shares(enum arx_window_kind kind)
{
    return kind < ARX_WINDOW_ALLOCATE;
}

/* Collective; needs `group` and each member's `size`. On failure all get the same reason. */
bool arx_window_open(struct arx_window *window, enum arx_window_kind kind, struct arx_reason *why);

/* Collective. */
void arx_window_close(struct arx_window *window);

#endif
