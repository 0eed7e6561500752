/* Groups of ranks, and the table that finds one from a caller's copy of its handle. */
#pragma once

#include "base/reason.h"
#include "procs/world.h"

#define ARX_NOT_A_MEMBER (-1)

enum arx_scope { ARX_SCOPE_ALL, ARX_SCOPE_NODE, ARX_SCOPE_MASTERS, ARX_SCOPES };

/* Global Arrays frees the group of a read-only array before the array, and goes on using it. So a
 * group that is freed while it owns memory is only retired, and its handles work until Finalize.
 * The next group of the same members reuses it, or MPI would run out of communicators. A kept group
 * is in use, and will be retired. */
enum arx_group_state { ARX_GROUP_NEW, ARX_GROUP_RETIRED, ARX_GROUP_KEPT };

struct arx_group {
    uintptr_t serial; /* the same on all members; never 0, and only the world's is used twice */
    enum arx_group_state state;
    int rank;
    int size;
    int *world_ranks;
    int *ascending; /* the members in order of world rank; NULL if they are in that order */
    bool on_one_node;

    /* All MPI_COMM_NULL outside the group. */
    MPI_Comm comm;
    MPI_Comm public_comm; /* the application's */
    struct arx_counted_comm
        *comm_owner; /* frees `comm`, with its last window; NULL for the world */

    struct arx_group *scopes[ARX_SCOPES];     /* made on first use */
    struct arx_group *on_node, *node_leaders; /* likewise; see the functions below */
    struct arx_group_memory *memory;          /* the allocator's */
    long allocations_made;
    long allocations_alive;
    long empty_allocations; /* of no bytes on any member; programs may or may not free them */
    struct arx_group *next;
};

/* Collective. The first makes the world's group, with the error handler of `comm`. */
void arx_groups_start(MPI_Comm comm);
void arx_groups_stop(void);

/* Collective over the members only. Takes ownership of `world_ranks`, from arx_table_new. */
struct arx_group *arx_group_make(int *world_ranks, int size);

/* As MPI_Comm_split; the colour MPI_UNDEFINED gives an empty group. */
struct arx_group *arx_group_split(const struct arx_group *parent, int color, int key);

static inline bool arx_group_has_allocations(const struct arx_group *group)
{
    return group->allocations_alive > 0 || group->empty_allocations > 0;
}

/* Destroys the group, or retires it. */
void arx_group_free(struct arx_group *group);

/* NULL if there is no such group. */
struct arx_group *arx_group_find(uintptr_t serial);

/* The group rank of a world rank, or ARX_NOT_A_MEMBER. */
int arx_group_rank_of(const struct arx_group *group, int world_rank);

/* The world ranks of the members in the caller's scope, from arx_table_new. Not collective. */
int *arx_group_list_scope(const struct arx_group *group, enum arx_scope scope, int *size);

/* Those members as a group, which the caller may lie outside. The first call is collective over
 * them. */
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

/* Collective. True if no member failed; otherwise every member gets the first failure's reason. */
bool arx_all_succeeded(const struct arx_group *group, struct arx_reason *why);
