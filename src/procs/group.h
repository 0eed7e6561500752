/* This module makes, finds and destroys groups. A group is an ordered list of world ranks, with one
 * communicator for the library and another for the program.
 *
 * Programs copy group handles by value, and may keep a copy after the group has been freed. A
 * handle therefore holds a serial number and not a pointer. arx_group_find turns the number back
 * into the group, if the group still exists. */
#pragma once

#include "base/reason.h"
#include "procs/world.h"

#define ARX_NOT_A_MEMBER (-1)

/* Which members take part in a collective: all, those on the caller's node, or the first on each
 * node. */
enum arx_scope { ARX_SCOPE_ALL, ARX_SCOPE_NODE, ARX_SCOPE_MASTERS, ARX_SCOPE_COUNT };

struct arx_group {
    /* The number that identifies the group in this process; other members may use another number.
     * It is never 0, and is never reused, except that the world group always has the same
     * number. */
    uintptr_t serial;
    int rank; /* the caller's rank in the group, or ARX_NOT_A_MEMBER */
    int size;
    int *world_ranks; /* indexed by rank in the group */
    /* The group ranks, sorted by their world ranks. It is NULL if `world_ranks` is already
     * sorted. */
    int *ascending;
    bool on_one_node;

    /* The library communicates on `comm`. Both communicators are MPI_COMM_NULL on a rank that is
     * not a member of the group. */
    MPI_Comm comm;
    MPI_Comm public_comm; /* the duplicate of `comm` that the program may use */

    /* A reference count that frees `comm` once neither the group nor any window uses `comm`. It is
     * NULL for the world group. */
    struct arx_counted_comm *comm_owner;

    /* These helper groups are made on first use, by arx_group_scope, arx_group_on_node and
     * arx_group_node_leaders. */
    struct arx_group *scopes[ARX_SCOPE_COUNT];
    struct arx_group *on_node, *node_leaders;
    /* Whether the caller is the group's first member on its host. hosts_lock.c finds this out when
     * the group first takes a lock. */
    enum { ARX_ROLE_UNKNOWN, ARX_FIRST_ON_HOST, ARX_NOT_FIRST_ON_HOST } host_role;

    /* The fields below are maintained by memory/allocator.c and malloc/freed_groups.c. */
    struct arx_group_memory *memory;
    long allocations_made;
    long allocations_alive;
    /* The number of Mallocs in which every member asked for 0 bytes, and which have not been freed.
     * Some programs free such allocations and others do not. */
    long empty_allocations;
    bool is_freed; /* the program has freed the group, but it is not yet destroyed */
    /* Counts how often the group has been used since the program freed it. malloc/freed_groups.c
     * uses the count to recognise outdated entries in its queues. */
    unsigned long last_use;
};

/* Makes the world group. The communicator that the program sees gets the error handler of `comm`.
 * This call is collective. */
void arx_groups_start(MPI_Comm comm);
/* Destroys all groups. This call is collective. */
void arx_groups_stop(void);

/* Makes a group of the given world ranks. The group takes ownership of `world_ranks`, which must
 * come from arx_table_new. This call is collective over the new group's members only. */
struct arx_group *arx_group_make(int *world_ranks, int size);

/* Splits a group as MPI_Comm_split does. The colour MPI_UNDEFINED gives an empty group. */
struct arx_group *arx_group_split(const struct arx_group *parent, int color, int key);

/* Destroys a group, without waiting for the other members. The group must have no allocations or
 * pools left. */
void arx_group_free(struct arx_group *group);

/* arx_groups_for_each calls `visit` for each group that has a serial number, oldest first. The
 * visitor must not call arx_group_make or arx_group_free. */
typedef void arx_group_visitor(struct arx_group *group);
void arx_groups_for_each(arx_group_visitor *visit);

/* Returns the group with this serial number, or NULL if that group has been destroyed or never
 * existed. */
struct arx_group *arx_group_find(uintptr_t serial);

/* Returns the rank in `group` of the process with this world rank, or ARX_NOT_A_MEMBER. */
int arx_group_rank_of(const struct arx_group *group, int world_rank);

/* Returns the world ranks of the members that `scope` selects, in a table from arx_table_new. The
 * scopes select all members, the members in the caller's domain, or the first member of each
 * domain. (A domain is what ARMCI presents to the program as a node.) This call is local. */
int *arx_group_list_scope(const struct arx_group *group, enum arx_scope scope, int *size);

/* Returns a group of the members that arx_group_list_scope lists. The caller need not be one of
 * those members. The first call for each scope is collective over those members. */
struct arx_group *arx_group_scope(struct arx_group *group, enum arx_scope scope);

/* Returns the members of `group` that run on the caller's physical node, in group order, regardless
 * of ARMCI_TOPOLOGY and ARMCI_SHM. The caller must be a member of `group`. This call is local. The
 * result has no communicator, so use only its `world_ranks`, `rank` and `size`. The result lives as
 * long as `group`. */
struct arx_group *arx_group_on_node(struct arx_group *group);

/* Returns a group of the first member of `group` on each physical node, in group order. The caller
 * must be a member of `group`, but need not be in the result. The result has no communicator, and
 * lives as long as `group`.
 *
 * If `group` spans nodes, the first call is collective over all of `group`, and gathers one byte
 * from each member, because a rank knows only which ranks share its own node. */
struct arx_group *arx_group_node_leaders(struct arx_group *group);

/* Gathers `bytes` bytes from each member of `node` into `all` on every member. `node` must come
 * from arx_group_on_node. The function sends nothing to other nodes, and needs no communicator for
 * `node`. `mine` may point into `all`. */
void arx_node_allgather(const struct arx_group *node, const void *mine, size_t bytes, void *all);

/* Returns whether `holds` is true on every member of `node`. The call is also a barrier among those
 * members. */
bool arx_node_all(const struct arx_group *node, bool holds);

/* Returns true if no member has recorded a failure in `why`. Otherwise the function copies `why`
 * from the first member that has failed to all members, and returns false. This call is
 * collective. */
bool arx_all_succeeded(const struct arx_group *group, struct arx_reason *why);
