#include "procs/group.h"

#include "base/locks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define WORLD_SERIAL 1

/* Newest first. The groups of scopes belong to their parents, and are not listed. */
static struct arx_group *groups;
static uintptr_t last_serial = WORLD_SERIAL;

static int compare_members(const void *first, const void *second, void *world_ranks)
{
    return ((int *)world_ranks)[*(const int *)first] - ((int *)world_ranks)[*(const int *)second];
}

static int *list_ascending(int *world_ranks, int size)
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

static struct arx_group *describe(int *world_ranks, int size)
{
    struct arx_group *group = arx_table_new(1, sizeof *group);

    *group = (struct arx_group){.size = size, .comm = MPI_COMM_NULL, .public_comm = MPI_COMM_NULL};
    group->world_ranks = world_ranks;
    group->ascending = list_ascending(world_ranks, size);
    group->rank = arx_group_rank_of(group, arx_world.rank);
    return group;
}

static void inherit_error_handler(const struct arx_group *group, MPI_Comm like)
{
    MPI_Errhandler handler;

    ARX_MPI(MPI_Comm_get_errhandler, like, &handler);
    ARX_MPI(MPI_Comm_set_errhandler, group->public_comm, handler);
    ARX_MPI(MPI_Errhandler_free, &handler);
}

static struct arx_group *enlist(struct arx_group *group, uintptr_t serial, MPI_Comm like)
{
    group->serial = serial;
    if (group->rank != ARX_NOT_A_MEMBER) {
        ARX_MPI_COLLECTIVE(MPI_Comm_dup, group->comm, &group->public_comm);
        inherit_error_handler(group, like);
    }
    arx_tables_write_lock();
    group->next = groups;
    groups = group;
    arx_tables_unlock();
    return group;
}

void arx_groups_start(MPI_Comm comm)
{
    int *ranks = arx_table_new((size_t)arx_world.size, sizeof *ranks);

    for (int rank = 0; rank < arx_world.size; rank++)
        ranks[rank] = rank;
    struct arx_group *group = describe(ranks, arx_world.size);
    group->comm = arx_world.comm;
    group->on_one_node = arx_world.node_count == 1;
    arx_world.group = enlist(group, WORLD_SERIAL, comm);
}

/* The tag keeps a scope's first use apart from the making of a group with the same members. */
static struct arx_group *join(int *world_ranks, int size, int tag)
{
    struct arx_group *group = describe(world_ranks, size);
    MPI_Group everybody;
    MPI_Group members;

    if (group->rank == ARX_NOT_A_MEMBER)
        return group;
    group->on_one_node = true;
    for (int member = 0; member < size; member++)
        group->on_one_node &= arx_world_is_on_node(world_ranks[member]);
    ARX_MPI(MPI_Comm_group, arx_world.comm, &everybody);
    ARX_MPI(MPI_Group_incl, everybody, size, world_ranks, &members);
    ARX_MPI_COLLECTIVE(MPI_Comm_create_group, arx_world.comm, members, tag, &group->comm);
    ARX_MPI(MPI_Comm_set_errhandler, group->comm, MPI_ERRORS_RETURN);
    group->comm_owner = arx_counted_comm_new(group->comm);
    ARX_MPI(MPI_Group_free, &members);
    ARX_MPI(MPI_Group_free, &everybody);
    return group;
}

static void release(struct arx_group *group)
{
    if (group->public_comm != MPI_COMM_NULL)
        ARX_MPI(MPI_Comm_free, &group->public_comm);
    arx_counted_comm_release(group->comm_owner);
    arx_table_free(group->ascending);
    arx_table_free(group->world_ranks);
    arx_table_free(group);
}

/* The newest retired group that has the same members in the same order, and no memory left. */
static struct arx_group *find_reusable(const struct arx_group *like)
{
    arx_tables_read_lock();
    struct arx_group *group = groups;
    while (group != NULL &&
           (group->state != ARX_GROUP_RETIRED || group->allocations_alive > 0 ||
            group->size != like->size ||
            memcmp(group->world_ranks, like->world_ranks, (size_t)like->size * sizeof(int)) != 0))
        group = group->next;
    arx_tables_unlock();
    return group;
}

struct arx_group *arx_group_make(int *world_ranks, int size)
{
    struct arx_group *group = join(world_ranks, size, ARX_SCOPE_ALL);
    MPI_Comm like = arx_world.group->public_comm;

    if (group->rank == ARX_NOT_A_MEMBER)
        return enlist(group, ++last_serial, like);

    /* Freeing does not synchronise, so the members may not all have retired the same group yet. */
    struct arx_group *reusable = find_reusable(group);
    const long offer = reusable != NULL ? (long)reusable->serial : 0;
    long highest[] = {offer, -offer, (long)last_serial};

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, highest, 3, MPI_LONG, MPI_MAX, group->comm);
    if (reusable == NULL || highest[0] != -highest[1]) {
        last_serial = (uintptr_t)highest[2] + 1;
        return enlist(group, last_serial, like);
    }
    release(group);
    reusable->state = ARX_GROUP_KEPT;
    inherit_error_handler(reusable, like);
    return reusable;
}

struct arx_group *arx_group_split(const struct arx_group *parent, int color, int key)
{
    MPI_Comm part;
    int size = 0;

    ARX_MPI_COLLECTIVE(MPI_Comm_split, parent->comm, color, key, &part);
    if (part != MPI_COMM_NULL)
        ARX_MPI(MPI_Comm_size, part, &size);
    int *ranks = arx_table_new((size_t)size, sizeof *ranks);
    if (part != MPI_COMM_NULL) {
        ARX_MPI_COLLECTIVE(MPI_Allgather, &arx_world.rank, 1, MPI_INT, ranks, 1, MPI_INT, part);
        ARX_MPI(MPI_Comm_free, &part);
    }
    return arx_group_make(ranks, size);
}

static void destroy(struct arx_group *group)
{
    struct arx_group **link = &groups;

    arx_tables_write_lock();
    while (*link != group)
        link = &(*link)->next;
    *link = group->next;
    arx_tables_unlock();
    for (int scope = 0; scope < ARX_SCOPES; scope++)
        if (group->scopes[scope] != NULL)
            release(group->scopes[scope]);
    if (group->on_node != NULL)
        release(group->on_node);
    if (group->node_leaders != NULL)
        release(group->node_leaders);
    release(group);
}

void arx_group_free(struct arx_group *group)
{
    if (group->state == ARX_GROUP_NEW && !arx_group_has_allocations(group))
        destroy(group);
    else
        group->state = ARX_GROUP_RETIRED;
}

void arx_groups_stop(void)
{
    while (groups != NULL)
        destroy(groups);
}

struct arx_group *arx_group_find(uintptr_t serial)
{
    if (serial == WORLD_SERIAL)
        return arx_world.group;
    arx_tables_read_lock();
    struct arx_group *group = groups;
    while (group != NULL && group->serial != serial)
        group = group->next;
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

        group->scopes[scope] = join(ranks, size, (int)scope);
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
    group->on_node = describe(ranks, size);
    group->on_node->on_one_node = true;
    return group->on_node;
}

/* Collective. A rank knows only who shares its own node, so each says whether it is a leader. */
static int *list_node_leaders(struct arx_group *group, int *size)
{
    int *ranks = arx_table_new((size_t)group->size, sizeof *ranks);
    char *is_leader = arx_new((size_t)group->size, sizeof *is_leader);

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

    group->node_leaders = describe(ranks, size);
    return group->node_leaders;
}

bool arx_all_succeeded(const struct arx_group *group, struct arx_reason *why)
{
    int first = arx_reason_is_set(why) ? group->rank : INT_MAX;

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, group->comm);
    if (first != INT_MAX)
        ARX_MPI_COLLECTIVE(MPI_Bcast, why, sizeof *why, MPI_BYTE, first, group->comm);
    return first == INT_MAX;
}
