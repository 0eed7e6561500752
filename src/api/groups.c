/* This file defines the public calls that create, free and describe groups. */
#include "api/entry.h"

#include "malloc/freed_groups.h"
#include "runtime/lifecycle.h"

/* Fills in the program's handle for a group. The field `abs_to_grp` gets the group's serial number
 * instead of a pointer, because programs copy handles and keep the copies after the group is freed.
 * A stale serial number can be detected, whereas a stale pointer cannot. */
static void fill_handle(const struct arx_group *group, ARMCI_Group *out)
{
    arx_require_pointer(out, "out");
    *out = (ARMCI_Group){.comm = group->public_comm,
                         .noncoll_pgroup_comm = MPI_COMM_NULL,
                         .grp_to_abs = group->world_ranks,
                         .abs_to_grp = (int *)group->serial,
                         .rank = group->rank,
                         .size = group->size};
}

struct arx_group *arx_group_argument(const ARMCI_Group *group)
{
    arx_world_require_running();
    arx_require_pointer(group, "group");
    struct arx_group *record = arx_group_find((uintptr_t)group->abs_to_grp);

    if (record == NULL)
        arx_fail("group is %p, which holds no group; it may have been freed", (const void *)group);
    return record;
}

struct arx_group *arx_own_group_argument(const ARMCI_Group *group)
{
    struct arx_group *record = arx_group_argument(group);

    if (record->rank == ARX_NOT_A_MEMBER)
        arx_fail_bad_argument("group is %p, of which this rank is no member", (const void *)group);
    return record;
}

static void create_subgroup(const struct arx_group *parent, int n, const int *ranks,
                            ARMCI_Group *out)
{
    int *world_ranks = arx_table_new(arx_require_size(n, "n"), sizeof *world_ranks);
    bool *is_listed = arx_new((size_t)parent->size, sizeof *is_listed);

    for (int i = 0; i < n; i++) {
        arx_require_pointer(ranks, "ranks");
        if (ranks[i] < 0 || ranks[i] >= parent->size)
            arx_fail_bad_argument("ranks[%d] is %d, but the parent group's ranks are 0 to %d", i,
                                  ranks[i], parent->size - 1);
        if (is_listed[ranks[i]])
            arx_fail_bad_argument("ranks[%d] is %d, which is listed twice", i, ranks[i]);
        is_listed[ranks[i]] = true;
        world_ranks[i] = parent->world_ranks[ranks[i]];
    }
    free(is_listed);
    fill_handle(arx_group_make(world_ranks, n), out);
}

void PARMCI_Group_create(int n, int *ranks, ARMCI_Group *out)
{
    ARX_ENTER_RUNNING();
    create_subgroup(arx_default_group, n, ranks, out);
}

void PARMCI_Group_create_child(int n, int *ranks, ARMCI_Group *out, ARMCI_Group *parent)
{
    ARX_ENTER();
    create_subgroup(arx_group_argument(parent), n, ranks, out);
}

int PARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *out)
{
    ARX_ENTER();
    if (color != MPI_UNDEFINED)
        arx_require_size(color, "color");
    fill_handle(arx_group_split(arx_own_group_argument(parent), color, key), out);
    return 0;
}

int PARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *out)
{
    ARX_ENTER();
    const struct arx_group *original = arx_own_group_argument(parent);
    fill_handle(arx_group_split(original, 0, original->rank), out);
    return 0;
}

void PARMCI_Group_free(ARMCI_Group *group)
{
    ARX_ENTER();
    struct arx_group *record = arx_group_argument(group);

    if (record == arx_world.group)
        return;
    if (record == arx_default_group)
        arx_default_group = arx_world.group;
    /* Clear the program's handle only if the group was destroyed at once. If the group still owns
     * memory, the program needs the handle to free that memory. */
    if (arx_group_free_when_unused(record))
        *group = (ARMCI_Group){
            .comm = MPI_COMM_NULL, .noncoll_pgroup_comm = MPI_COMM_NULL, .rank = ARX_NOT_A_MEMBER};
}

void PARMCI_Group_set_default(ARMCI_Group *group)
{
    ARX_ENTER();
    struct arx_group *record = arx_group_argument(group);

    if (record->is_freed)
        arx_fail("group is %p, which has been freed", (const void *)group);
    arx_default_group = record;
}

void PARMCI_Group_get_default(ARMCI_Group *out)
{
    ARX_ENTER_RUNNING();
    fill_handle(arx_default_group, out);
}

void PARMCI_Group_get_world(ARMCI_Group *out)
{
    ARX_ENTER_RUNNING();
    fill_handle(arx_world.group, out);
}

void PARMCIX_Get_world_comm(MPI_Comm *out)
{
    ARX_ENTER_RUNNING();
    arx_require_pointer(out, "out");
    *out = arx_world.group->public_comm;
}

int PARMCI_Group_rank(ARMCI_Group *group, int *rank)
{
    ARX_ENTER();
    arx_require_pointer(rank, "rank");
    *rank = arx_group_argument(group)->rank;
    return *rank == ARX_NOT_A_MEMBER;
}

void PARMCI_Group_size(ARMCI_Group *group, int *size)
{
    ARX_ENTER();
    arx_require_pointer(size, "size");
    *size = arx_group_argument(group)->size;
}

int PARMCI_Absolute_id(ARMCI_Group *group, int group_rank)
{
    ARX_ENTER();
    const struct arx_group *record = arx_group_argument(group);

    if (group_rank < 0 || group_rank >= record->size)
        arx_fail_bad_argument("group_rank is %d, but the group's ranks are 0 to %d", group_rank,
                              record->size - 1);
    return record->world_ranks[group_rank];
}

MPI_Comm parmci_group_comm(ARMCI_Group *group)
{
    ARX_ENTER();
    return arx_group_argument(group)->public_comm;
}

ARX_DEFINE_PUBLIC_NAMES(ARX_GROUP_CALLS)
