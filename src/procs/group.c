#include "procs/group.h"

#include "base/locks.h"
#include "base/trees.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define WORLD_SERIAL 1

/* The tag of arx_node_allgather's messages on the communicator arx_world.node. One tag is enough
 * for all groups, because any two ranks make their common collective calls in the same order. */
#define NODE_GATHER_TAG 7

/* A search tree of the groups, ordered by serial number and guarded by arx_tables_lock. The helper
 * groups in a group's `scopes`, `on_node` and `node_leaders` belong to that group, and are not in
 * the tree. */
static void *groups;
static uintptr_t last_serial = WORLD_SERIAL;

static int compare_serials(const void *first, const void *second)
{
    return arx_compare(((const struct arx_group *)first)->serial,
                       ((const struct arx_group *)second)->serial);
}

static int compare_members(const void *first, const void *second, void *world_ranks)
{
    return ((int *)world_ranks)[*(const int *)first] - ((int *)world_ranks)[*(const int *)second];
}

static int *sort_members_by_world_rank(int *world_ranks, int size)
{
    int in_order = 1;

    while (in_order < size && world_ranks[in_order - 1] < world_ranks[in_order])
        in_order++;
    if (in_order >= size)
        return NULL;
    int *members = arx_table_new((size_t)size, sizeof *members);

    for (int member = 0; member < size; member++)
        members[member] = member;
    qsort_r(members, (size_t)size, sizeof *members, compare_members, world_ranks);
    return members;
}

static struct arx_group *new_group_record(int *world_ranks, int size)
{
    struct arx_group *group = arx_table_new(1, sizeof *group);

    *group = (struct arx_group){.size = size, .comm = MPI_COMM_NULL, .public_comm = MPI_COMM_NULL};
    group->world_ranks = world_ranks;
    group->ascending = sort_members_by_world_rank(world_ranks, size);
    group->rank = arx_group_rank_of(group, arx_world.rank);
    return group;
}

/* Gives a group its serial number and adds it to the tree of groups. On members, this function also
 * makes the communicator that the program sees, with the error handler of `errhandler_source`. */
static struct arx_group *register_group(struct arx_group *group, uintptr_t serial,
                                        MPI_Comm errhandler_source)
{
    group->serial = serial;
    if (group->rank != ARX_NOT_A_MEMBER) {
        MPI_Errhandler handler;

        ARX_MPI_COLLECTIVE(MPI_Comm_dup, group->comm, &group->public_comm);
        ARX_MPI(MPI_Comm_get_errhandler, errhandler_source, &handler);
        ARX_MPI(MPI_Comm_set_errhandler, group->public_comm, handler);
        ARX_MPI(MPI_Errhandler_free, &handler);
    }
    arx_tables_write_lock();
    arx_tree_insert(&groups, group, compare_serials);
    arx_tables_unlock();
    return group;
}

void arx_groups_start(MPI_Comm comm)
{
    int *ranks = arx_table_new((size_t)arx_world.size, sizeof *ranks);

    for (int rank = 0; rank < arx_world.size; rank++)
        ranks[rank] = rank;
    struct arx_group *group = new_group_record(ranks, arx_world.size);
    group->comm = arx_world.comm;
    group->on_one_node = arx_world.node_count == 1;
    arx_world.group = register_group(group, WORLD_SERIAL, comm);
}

/* Makes the record of a group, and on its members also the library's communicator for the group.
 * `tag` goes to MPI_Comm_create_group. Each scope has its own tag, so that MPI cannot confuse the
 * creation of a scope's group with the creation of an ordinary group that has the same members. */
static struct arx_group *new_group_with_comm(int *world_ranks, int size, int tag)
{
    struct arx_group *group = new_group_record(world_ranks, size);
    MPI_Group world_group;
    MPI_Group members;

    if (group->rank == ARX_NOT_A_MEMBER)
        return group;
    group->on_one_node = true;
    for (int member = 0; member < size; member++)
        group->on_one_node &= arx_world_is_on_node(world_ranks[member]);
    ARX_MPI(MPI_Comm_group, arx_world.comm, &world_group);
    ARX_MPI(MPI_Group_incl, world_group, size, world_ranks, &members);
    ARX_MPI_COLLECTIVE(MPI_Comm_create_group, arx_world.comm, members, tag, &group->comm);
    ARX_MPI(MPI_Comm_set_errhandler, group->comm, MPI_ERRORS_RETURN);
    group->comm_owner = arx_counted_comm_new(group->comm);
    ARX_MPI(MPI_Group_free, &members);
    ARX_MPI(MPI_Group_free, &world_group);
    return group;
}

static void free_group_record(struct arx_group *group)
{
    if (group == NULL)
        return;
    if (group->public_comm != MPI_COMM_NULL)
        ARX_MPI(MPI_Comm_free, &group->public_comm);
    arx_counted_comm_release(group->comm_owner);
    arx_table_free(group->ascending);
    arx_table_free(group->world_ranks);
    arx_table_free(group);
}

static void free_group_and_node_lists(struct arx_group *group)
{
    free_group_record(group->on_node);
    free_group_record(group->node_leaders);
    free_group_record(group);
}

static void free_group_and_scopes(struct arx_group *group)
{
    for (int scope = 0; scope < ARX_SCOPE_COUNT; scope++)
        if (group->scopes[scope] != NULL)
            free_group_and_node_lists(group->scopes[scope]);
    free_group_and_node_lists(group);
}

struct arx_group *arx_group_make(int *world_ranks, int size)
{
    return register_group(new_group_with_comm(world_ranks, size, ARX_SCOPE_ALL), ++last_serial,
                          arx_world.group->public_comm);
}

struct arx_group *arx_group_split(const struct arx_group *parent, int color, int key)
{
    MPI_Comm split_comm;
    int size = 0;

    ARX_MPI_COLLECTIVE(MPI_Comm_split, parent->comm, color, key, &split_comm);
    if (split_comm != MPI_COMM_NULL)
        ARX_MPI(MPI_Comm_size, split_comm, &size);
    int *ranks = arx_table_new((size_t)size, sizeof *ranks);
    if (split_comm != MPI_COMM_NULL) {
        ARX_MPI_COLLECTIVE(MPI_Allgather, &arx_world.rank, 1, MPI_INT, ranks, 1, MPI_INT,
                           split_comm);
        ARX_MPI(MPI_Comm_free, &split_comm);
    }
    return arx_group_make(ranks, size);
}

void arx_group_free(struct arx_group *group)
{
    arx_tables_write_lock();
    tdelete(group, &groups, compare_serials);
    arx_tables_unlock();
    free_group_and_scopes(group);
}

static arx_group_visitor *visitor;

static void visit_tree_node(const void *node, VISIT order, int depth)
{
    (void)depth;
    if (order == postorder || order == leaf)
        visitor(*(struct arx_group *const *)node);
}

void arx_groups_for_each(arx_group_visitor *visit)
{
    visitor = visit;
    twalk(groups, visit_tree_node);
}

static void do_nothing(void *record)
{
    (void)record;
}

/* The groups are destroyed oldest first, so that all members free their common communicators in the
 * same order. */
void arx_groups_stop(void)
{
    arx_groups_for_each(free_group_and_scopes);
    tdestroy(groups, do_nothing);
    groups = NULL;
}

struct arx_group *arx_group_find(uintptr_t serial)
{
    if (serial == WORLD_SERIAL)
        return arx_world.group;
    arx_tables_read_lock();
    struct arx_group *group =
        arx_tree_find(&groups, &(struct arx_group){.serial = serial}, compare_serials);
    arx_tables_unlock();
    return group;
}

int arx_group_rank_of(const struct arx_group *group, int world_rank)
{
    if (world_rank >= 0 && world_rank < group->size && group->world_ranks[world_rank] == world_rank)
        return world_rank;
    for (int low = 0, high = group->size; low < high;) {
        const int middle = low + (high - low) / 2;
        const int member = group->ascending != NULL ? group->ascending[middle] : middle;

        if (group->world_ranks[member] == world_rank)
            return member;
        if (group->world_ranks[member] < world_rank)
            low = middle + 1;
        else
            high = middle;
    }
    return ARX_NOT_A_MEMBER;
}

int *arx_group_list_scope(const struct arx_group *group, enum arx_scope scope, int *size)
{
    int *ranks = arx_table_new((size_t)group->size, sizeof *ranks);
    bool *domain_seen = arx_new((size_t)arx_world.size, sizeof *domain_seen);

    *size = 0;
    for (int member = 0; member < group->size; member++) {
        const int domain = arx_world_domain_of(group->world_ranks[member]);

        if (scope == ARX_SCOPE_ALL ||
            (scope == ARX_SCOPE_NODE && domain == arx_world_domain_of(arx_world.rank)) ||
            (scope == ARX_SCOPE_MASTERS && !domain_seen[domain]))
            ranks[(*size)++] = group->world_ranks[member];
        domain_seen[domain] = true;
    }
    free(domain_seen);
    return arx_table_resize(ranks, (size_t)*size, sizeof *ranks);
}

struct arx_group *arx_group_scope(struct arx_group *group, enum arx_scope scope)
{
    if (scope == ARX_SCOPE_ALL)
        return group;
    if (group->scopes[scope] == NULL) {
        int size;
        int *ranks = arx_group_list_scope(group, scope, &size);

        group->scopes[scope] = new_group_with_comm(ranks, size, (int)scope);
    }
    return group->scopes[scope];
}

struct arx_group *arx_group_on_node(struct arx_group *group)
{
    if (group->on_node != NULL)
        return group->on_node;
    int *ranks = arx_table_new((size_t)arx_world.node_size, sizeof *ranks);
    int size = 0;

    for (int member = 0; member < group->size; member++)
        if (arx_world_is_on_node(group->world_ranks[member]))
            ranks[size++] = group->world_ranks[member];
    group->on_node = new_group_record(ranks, size);
    group->on_node->on_one_node = true;
    return group->on_node;
}

/* Returns the world ranks of the group's first member on each node. If the group spans nodes, the
 * members gather a flag that says whether each is the first on its node, so this call is
 * collective. */
static int *list_node_leaders(struct arx_group *group, int *size)
{
    int *ranks = arx_table_new((size_t)group->size, sizeof *ranks);
    bool *is_leader = arx_new((size_t)group->size, sizeof *is_leader);

    is_leader[group->on_one_node ? 0 : group->rank] =
        group->on_one_node || arx_group_on_node(group)->rank == 0;
    if (!group->on_one_node)
        ARX_MPI_COLLECTIVE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, is_leader, 1, MPI_BYTE,
                           group->comm);
    *size = 0;
    for (int member = 0; member < group->size; member++)
        if (is_leader[member])
            ranks[(*size)++] = group->world_ranks[member];
    free(is_leader);
    return arx_table_resize(ranks, (size_t)*size, sizeof *ranks);
}

struct arx_group *arx_group_node_leaders(struct arx_group *group)
{
    if (group->node_leaders != NULL)
        return group->node_leaders;
    int size;
    int *ranks = list_node_leaders(group, &size);

    group->node_leaders = new_group_record(ranks, size);
    return group->node_leaders;
}

/* The first member receives every other member's item, and then sends the whole table to each of
 * those members. */
void arx_node_allgather(const struct arx_group *node, const void *mine, size_t bytes, void *all)
{
    const int total = (int)bytes * node->size;

    if (node->rank != 0) {
        const int first = node->world_ranks[0];

        ARX_MPI_WITH(first, MPI_Send, mine, (int)bytes, MPI_BYTE, arx_world.node_ranks[first],
                     NODE_GATHER_TAG, arx_world.node);
        ARX_MPI_WITH(first, MPI_Recv, all, total, MPI_BYTE, arx_world.node_ranks[first],
                     NODE_GATHER_TAG, arx_world.node, MPI_STATUS_IGNORE);
        return;
    }
    memmove(all, mine, bytes);
    for (int member = 1; member < node->size; member++) {
        const int proc = node->world_ranks[member];

        ARX_MPI_WITH(proc, MPI_Recv, (char *)all + (size_t)member * bytes, (int)bytes, MPI_BYTE,
                     arx_world.node_ranks[proc], NODE_GATHER_TAG, arx_world.node,
                     MPI_STATUS_IGNORE);
    }
    for (int member = 1; member < node->size; member++) {
        const int proc = node->world_ranks[member];

        ARX_MPI_WITH(proc, MPI_Send, all, total, MPI_BYTE, arx_world.node_ranks[proc],
                     NODE_GATHER_TAG, arx_world.node);
    }
}

bool arx_node_all(const struct arx_group *node, bool holds)
{
    bool *answers = arx_new((size_t)node->size, sizeof *answers);

    arx_node_allgather(node, &holds, sizeof holds, answers);
    for (int member = 0; member < node->size; member++)
        holds &= answers[member];
    free(answers);
    return holds;
}

bool arx_all_succeeded(const struct arx_group *group, struct arx_reason *why)
{
    int first = arx_reason_is_set(why) ? group->rank : INT_MAX;

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, group->comm);
    if (first != INT_MAX)
        ARX_MPI_COLLECTIVE(MPI_Bcast, why, sizeof *why, MPI_BYTE, first, group->comm);
    return first == INT_MAX;
}
