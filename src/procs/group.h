/* A group is an ordered list of world ranks, with a communicator for the library and another for
 * the program. Programs copy group handles by value and keep stale copies. A handle therefore holds
 * a serial number, which this module turns back into the group if that still exists. */
#pragma once

#include "base/reason.h"
#include "procs/world.h"

#define ARX_NOT_A_MEMBER (-1)

enum arx_scope { ARX_SCOPE_ALL, ARX_SCOPE_NODE, ARX_SCOPE_MASTERS, ARX_SCOPES };

struct arx_group {
    uintptr_t serial; /* local to this process; never 0, and only the world's is used twice */
    int rank;         /* the caller's, or ARX_NOT_A_MEMBER */
    int size;
    int *world_ranks;
    int *ascending; /* the members in order of world rank; NULL if they are in that order */
    bool on_one_node;

    /* Both are MPI_COMM_NULL on a rank that is no member. */
    MPI_Comm comm;
    MPI_Comm public_comm; /* the program's */

    /* Frees `comm` once neither the group nor a window uses it. It is NULL for the world. */
    struct arx_counted_comm *comm_owner;

    /* These are made on first use; see the functions below. */
    struct arx_group *scopes[ARX_SCOPES];
    struct arx_group *on_node, *node_leaders;
    enum {
        ARX_ROLE_UNKNOWN,
        ARX_FIRST_ON_HOST,
        ARX_NOT_FIRST_ON_HOST
    } host_role; /* hosts_lock.c */

    /* These belong to the allocator, and to malloc/freed_groups.c. */
    struct arx_group_memory *memory;
    long allocations_made;
    long allocations_alive;
    long empty_allocations; /* of no bytes on any member; programs may or may not free them */
    bool is_freed;          /* the program has freed the group, but it is not yet destroyed */
    unsigned long last_use; /* counts the uses since the program freed the group */
};

/* Makes the world's group, with the error handler of `comm`. This call is collective. */
void arx_groups_start(MPI_Comm comm);
/* Destroys all groups. This call is collective. */
void arx_groups_stop(void);

/* This call is collective over the members only. The group takes over `world_ranks`, which must
 * come from arx_table_new. */
struct arx_group *arx_group_make(int *world_ranks, int size);

/* Splits a group as MPI_Comm_split does. The colour MPI_UNDEFINED gives an empty group. */
struct arx_group *arx_group_split(const struct arx_group *parent, int color, int key);

/* Destroys a group that has no memory, without waiting for its other members. */
void arx_group_free(struct arx_group *group);

/* Calls `visit` for each group that has a serial number, oldest first. The visitor must not call
 * arx_group_make or arx_group_free. */
typedef void arx_group_visitor(struct arx_group *group);
void arx_groups_for_each(arx_group_visitor *visit);

/* Returns NULL if the group has been destroyed, or never existed. */
struct arx_group *arx_group_find(uintptr_t serial);

/* The group rank of a world rank, or ARX_NOT_A_MEMBER. */
int arx_group_rank_of(const struct arx_group *group, int world_rank);

/* Lists the world ranks of the members in the caller's scope, in a table from arx_table_new. This
 * call is local. */
int *arx_group_list_scope(const struct arx_group *group, enum arx_scope scope, int *size);

/* Returns the members that arx_group_list_scope lists, as a group, which the caller may lie
 * outside. The first call for a scope is collective over those members. */
struct arx_group *arx_group_scope(struct arx_group *group, enum arx_scope scope);

/* The members that run on the caller's real node, in group order, whatever ARMCI_TOPOLOGY and
 * ARMCI_SHM say. The caller must be a member. This call is local and costs no communicator, so use
 * only `world_ranks`, `rank` and `size` of the result, which lives as long as `group`. */
struct arx_group *arx_group_on_node(struct arx_group *group);

/* The first member of each real node, in group order. The caller must be a member of `group`, but
 * may lie outside the result, which lives as long as `group`. It has no communicator either.
 * A rank knows only who shares its own node, so for a group that spans nodes the first call is
 * collective over all of `group`, and gathers one byte from each member. */
struct arx_group *arx_group_node_leaders(struct arx_group *group);

/* An all-gather of `bytes` from each member of `node`, which comes from arx_group_on_node. It sends
 * nothing to other nodes, and needs no communicator of its own. `mine` may lie inside `all`. */
void arx_node_allgather(const struct arx_group *node, const void *mine, size_t bytes, void *all);

/* Whether `holds` is true on every member of `node`. This is a barrier among them too. */
bool arx_node_all(const struct arx_group *node, bool holds);

/* Returns true if no member has a reason for a failure. Otherwise every member receives the reason
 * of the first that has one. This call is collective. */
bool arx_all_succeeded(const struct arx_group *group, struct arx_reason *why);
