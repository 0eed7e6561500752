/* This file defines the collective armci_msg calls. Each call first completes the caller's earlier
 * operations at their targets, and no rank returns until all participants have done so. NWChem
 * relies on this guarantee: it puts data, calls a broadcast, and then gets the data. */
#include "api/entry.h"

#include "runtime/lifecycle.h"
#include "runtime/profiling.h"
#include "sync/barrier.h"
#include "sync/reductions.h"
#include "transfer/fence.h"

/* This declaration refers to the function pnga_initialized of Global Arrays. The symbol is weak, so
 * its address is NULL in a program that does not link Global Arrays. */
int global_arrays_is_running(void) __asm__("pnga_initialized") __attribute__((weak));

static enum arx_scope scope_argument(int scope)
{
    static const int legacy_values[ARX_SCOPE_COUNT] = {333, 337, 339};

    return (enum arx_scope)arx_constant_argument(scope, legacy_values, ARX_SCOPE_COUNT, "scope",
                                                 "one of SCOPE_*");
}

static enum arx_reduction_type number_type_argument(int type)
{
    static const int legacy_values[ARX_NUMBER_TYPE_COUNT] = {-99, -101, -102, -306, -307};

    return (enum arx_reduction_type)arx_constant_argument(
        type, legacy_values, ARX_NUMBER_TYPE_COUNT, "type",
        "ARMCI_INT, _LONG, _LONG_LONG, _FLOAT or _DOUBLE");
}

static struct arx_participants participants_of(struct arx_group *group, int scope)
{
    struct arx_group *scope_group = arx_group_scope(group, scope_argument(scope));

    return (struct arx_participants){scope_group->comm, scope_group};
}

static struct arx_participants world_participants(int scope)
{
    if (!arx_world.running && scope_argument(scope) == ARX_SCOPE_ALL)
        return (struct arx_participants){arx_message_world(true), NULL};
    arx_world_require_running();
    return participants_of(arx_world.group, scope);
}

static struct arx_participants group_participants(const ARMCI_Group *group, int scope)
{
    return participants_of(arx_own_group_argument(group), scope);
}

/* Returns the participants of a typed reduction, such as armci_msg_dgop, or of armci_msg_sel.
 *
 * While Global Arrays is running, the participants come from the default group. Global Arrays
 * expects this, because its own runtime, ComEx, runs these calls in the default group. It expects
 * all other calls without a group argument to span the world. In a program that uses ARMCI
 * directly, every call without a group argument spans the world. */
static struct arx_participants world_or_default_group_participants(int scope)
{
    if (arx_world.running && global_arrays_is_running != NULL && global_arrays_is_running())
        return participants_of(arx_default_group, scope);
    return world_participants(scope);
}

static void complete_earlier_operations(void)
{
    if (arx_world.running)
        ARX_PROFILED_FENCE(arx_fence_all());
}

/* Completes the caller's earlier operations, and then runs `statement`, which is a collective other
 * than a barrier. The profile counts both steps as one collective call. */
#define FENCED_COLLECTIVE(statement) \
    ARX_PROFILED(ARX_ACTIVITY_COLLECTIVE, (complete_earlier_operations(), statement))

static void barrier(struct arx_participants ranks)
{
    if (ranks.group == NULL)
        ARX_MPI_COLLECTIVE(MPI_Barrier, ranks.comm);
    else if (ARX_UNLIKELY(arx_profile_is_on) && ranks.group == arx_world.group)
        arx_profile_world_barrier();
    else
        ARX_PROFILED(ARX_ACTIVITY_BARRIER,
                     (complete_earlier_operations(), arx_barrier(ranks.group)));
}

void parmci_msg_barrier(void)
{
    ARX_ENTER();
    barrier(world_participants(SCOPE_ALL));
}

void parmci_msg_group_barrier(ARMCI_Group *group)
{
    ARX_ENTER();
    barrier(group_participants(group, SCOPE_ALL));
}

static void broadcast(struct arx_participants ranks, void *buf, int len, int root)
{
    if (arx_require_size(len, "len") > 0)
        arx_require_pointer(buf, "buf");
    if (ranks.comm == MPI_COMM_NULL)
        return;
    const int root_in_group = ranks.group != NULL ? arx_group_rank_of(ranks.group, root) : root;
    if (root_in_group == ARX_NOT_A_MEMBER)
        arx_fail_bad_argument("root is %d, which is not the world rank of a participant", root);
    FENCED_COLLECTIVE(arx_collective_broadcast(ranks, buf, len, root_in_group));
}

void parmci_msg_bcast(void *buf, int len, int root)
{
    ARX_ENTER();
    broadcast(world_participants(SCOPE_ALL), buf, len, root);
}

void parmci_msg_brdcst(void *buf, int len, int root)
{
    ARX_ENTER();
    broadcast(world_participants(SCOPE_ALL), buf, len, root);
}

void parmci_msg_bcast_scope(int scope, void *buf, int len, int root)
{
    ARX_ENTER();
    broadcast(world_participants(scope), buf, len, root);
}

void parmci_msg_group_bcast_scope(int scope, void *buf, int len, int root, ARMCI_Group *group)
{
    ARX_ENTER();
    broadcast(group_participants(group, scope), buf, len, root);
}

void parmci_msg_clus_brdcst(void *buf, int len)
{
    ARX_ENTER_RUNNING();
    broadcast(world_participants(SCOPE_NODE), buf, len,
              arx_world_domain_of(arx_world.rank) * arx_world.domain_size);
}

void parmci_grp_clus_brdcst(void *buf, int len, int first, int nranks, ARMCI_Group *group)
{
    ARX_ENTER();
    const struct arx_group *parent = arx_own_group_argument(group);

    if (first < 0 || nranks < 1 || nranks > parent->size - first)
        arx_fail_bad_argument("first is %d and nranks %d, but the group's ranks are 0 to %d", first,
                              nranks, parent->size - 1);
    int *ranks = arx_table_new((size_t)nranks, sizeof *ranks);
    memcpy(ranks, parent->world_ranks + first, (size_t)nranks * sizeof *ranks);
    struct arx_group *subgroup = arx_group_make(ranks, nranks);
    broadcast(participants_of(subgroup, SCOPE_ALL), buf, len, parent->world_ranks[first]);
    arx_group_free(subgroup);
}

static void combine(struct arx_participants ranks, void *x, int n, const char *op, int type)
{
    FENCED_COLLECTIVE(arx_collective_allreduce(ranks, x, n, op, number_type_argument(type)));
}

void parmci_msg_gop_scope(int scope, void *x, int n, char *op, int type)
{
    ARX_ENTER();
    combine(world_participants(scope), x, n, op, type);
}

void parmci_msg_group_gop_scope(int scope, void *x, int n, char *op, int type, ARMCI_Group *group)
{
    ARX_ENTER();
    combine(group_participants(group, scope), x, n, op, type);
}

void parmci_msg_reduce(void *x, int n, char *op, int type)
{
    ARX_ENTER();
    combine(world_participants(SCOPE_ALL), x, n, op, type);
}

void parmci_msg_reduce_scope(int scope, void *x, int n, char *op, int type)
{
    ARX_ENTER();
    combine(world_participants(scope), x, n, op, type);
}

#define DEFINE_TYPED_REDUCTIONS(letters, T, type)                                   \
    void parmci_msg_##letters##gop(T *x, int n, char *op)                           \
    {                                                                               \
        ARX_ENTER();                                                                \
        combine(world_or_default_group_participants(SCOPE_ALL), x, n, op, type);    \
    }                                                                               \
    void parmci_msg_group_##letters##gop(T *x, int n, char *op, ARMCI_Group *group) \
    {                                                                               \
        ARX_ENTER();                                                                \
        combine(group_participants(group, SCOPE_ALL), x, n, op, type);              \
    }                                                                               \
    void parmci_msg_clus_##letters##gop(T *x, int n, char *op)                      \
    {                                                                               \
        ARX_ENTER();                                                                \
        combine(world_participants(SCOPE_NODE), x, n, op, type);                    \
    }

DEFINE_TYPED_REDUCTIONS(i, int, ARMCI_INT)
DEFINE_TYPED_REDUCTIONS(l, long, ARMCI_LONG)
DEFINE_TYPED_REDUCTIONS(ll, long long, ARMCI_LONG_LONG)
DEFINE_TYPED_REDUCTIONS(f, float, ARMCI_FLOAT)
DEFINE_TYPED_REDUCTIONS(d, double, ARMCI_DOUBLE)

static void select_record(struct arx_participants ranks, void *x, int nbytes, const char *op,
                          int type, int contribute)
{
    FENCED_COLLECTIVE(
        arx_collective_select(ranks, x, nbytes, op, number_type_argument(type), contribute != 0));
}

void parmci_msg_sel(void *x, int nbytes, char *op, int type, int contribute)
{
    ARX_ENTER();
    select_record(world_or_default_group_participants(SCOPE_ALL), x, nbytes, op, type, contribute);
}

void parmci_msg_sel_scope(int scope, void *x, int nbytes, char *op, int type, int contribute)
{
    ARX_ENTER();
    select_record(world_or_default_group_participants(scope), x, nbytes, op, type, contribute);
}

static void exchange_addresses(const struct arx_group *group, void *ptrs[], int n)
{
    arx_require_pointer(ptrs, "ptrs");
    if (n != group->size)
        arx_fail_bad_argument("n is %d, but there are %d ranks", n, group->size);
    FENCED_COLLECTIVE(ARX_MPI_COLLECTIVE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, (void *)ptrs,
                                         sizeof(void *), MPI_BYTE, group->comm));
}

void parmci_exchange_address(void *ptrs[], int n)
{
    ARX_ENTER_RUNNING();
    exchange_addresses(arx_world.group, ptrs, n);
}

void parmci_exchange_address_grp(void *ptrs[], int n, ARMCI_Group *group)
{
    ARX_ENTER();
    exchange_addresses(arx_own_group_argument(group), ptrs, n);
}

void parmci_msg_bintree(int scope, int *root, int *up, int *left, int *right)
{
    int size;
    int me = 0;

    ARX_ENTER_RUNNING();
    arx_require_pointer(root, "root");
    arx_require_pointer(up, "up");
    arx_require_pointer(left, "left");
    arx_require_pointer(right, "right");
    int *ranks = arx_group_list_scope(arx_world.group, scope_argument(scope), &size);
    while (me < size && ranks[me] != arx_world.rank)
        me++;
    *root = ranks[0];
    *up = me < size ? ranks[(me - 1) / 2] : -1;
    *left = 2 * me + 1 < size ? ranks[2 * me + 1] : -1;
    *right = 2 * me + 2 < size ? ranks[2 * me + 2] : -1;
    arx_table_free(ranks);
}

void PARMCIX_Group_barrier(ARMCI_Group *group)
{
    ARX_ENTER();
    barrier(group_participants(group, SCOPE_ALL));
}

ARX_DEFINE_PUBLIC_NAMES(ARX_COLLECTIVE_CALLS)
