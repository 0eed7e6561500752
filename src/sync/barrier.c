#include "sync/barrier.h"

#include "malloc/malloc.h"
#include "procs/polling.h"
#include "transfer/progress.h"

/* Reductions and broadcasts of up to this many bytes use this file's own algorithm. Longer ones use
 * MPI's collectives, which save bandwidth. */
#define MAX_SMALL_COLLECTIVE_BYTES 2048

/* The group's members on one node form a tree, in which each member has up to this many
 * children. */
#define CHILDREN_PER_PARENT 4

/* The tag of the point-to-point messages that collectives send between nodes on arx_world.comm. */
#define TAG_BETWEEN_NODES 200

/* The cache line through which two ranks of a node signal each other. It holds a count of the
 * signals sent in each direction. The same counts serve every group, because two ranks go through
 * their common collectives in the same order. A few values of a reduction fit beside the counts,
 * and so arrive together with the signal. */
struct pair {
    _Alignas(ARX_CACHE_LINE) atomic_ulong signals[2];
    /* The values that a child and its parent in the reduction tree exchange. They use values[1] if
     * the child is the higher rank of the pair, and values[0] otherwise. */
    char values[2][ARX_CACHE_LINE / 2 - sizeof(atomic_ulong)];
};

/* The layout of each rank's part of the shared memory for collectives. */
struct rank_memory {
    /* The values that this rank exchanges with its parent in the reduction tree, if they are too
     * long for the cache line that the two ranks share. */
    char values[MAX_SMALL_COLLECTIVE_BYTES];
    /* The cache lines that this rank shares with higher ranks, indexed by the higher rank's number
     * on the node. */
    struct pair pairs[];
};

/* This process's record of another rank of its node. `sent` counts the signals sent to that rank,
 * and `expected` counts the signals from that rank that have been waited for. */
struct neighbour {
    unsigned long sent, expected;
    struct pair *pair;
    bool is_higher; /* the neighbour's rank is higher than the caller's */
    char *values;   /* the `values` in the neighbour's rank_memory */
};

/* This rank's arguments to a small reduction. For a barrier, `count` and `bytes` are 0. */
struct reduction {
    void *values;
    int count;
    size_t bytes;
    MPI_Datatype type;
    MPI_Op op;
};

/* The array is indexed by rank on the node. It is NULL if the ranks of the node share no memory. */
static struct neighbour *neighbours;
static MPI_Win window_for_sync = MPI_WIN_NULL;

static struct neighbour *neighbour_of(int proc)
{
    return &neighbours[arx_world.node_ranks[proc]];
}

void arx_barrier_start(void)
{
    const struct arx_allocation *memory = arx_memory_allocate_internal_or_fail(
        sizeof(struct rank_memory) + (size_t)arx_world.node_size * sizeof(struct pair), "barriers");
    const struct arx_region own = arx_region_of(memory, arx_world.rank);

    window_for_sync = own.window->rma;
    if (!arx_world.sharing)
        return;
    neighbours = arx_table_new((size_t)arx_world.node_size, sizeof *neighbours);
    for (int proc = 0; proc < arx_world.size; proc++) {
        if (!arx_world_is_on_node(proc))
            continue;
        const struct arx_region region = arx_region_of(memory, proc);
        struct rank_memory *neighbour_memory = (void *)arx_region_pointer(&region, 0);
        struct rank_memory *own_memory = (void *)arx_region_pointer(&own, 0);
        const bool is_higher = proc > arx_world.rank;

        *neighbour_of(proc) = (struct neighbour){
            .pair = is_higher ? &own_memory->pairs[arx_world.node_ranks[proc]]
                              : &neighbour_memory->pairs[arx_world.node_ranks[arx_world.rank]],
            .is_higher = is_higher,
            .values = neighbour_memory->values};
    }
}

void arx_barrier_stop(void)
{
    arx_table_free(neighbours);
    neighbours = NULL;
    window_for_sync = MPI_WIN_NULL;
}

void arx_memory_barrier(void)
{
    arx_progress_periodically();
    atomic_thread_fence(memory_order_seq_cst);
    /* Call MPI_Win_sync on just one window. In MPI's unified memory model a window has no second
     * copy to update, so the call is only a memory barrier, and one call covers all windows. */
    if (window_for_sync != MPI_WIN_NULL)
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_sync, window_for_sync);
}

static void signal_neighbour(int proc)
{
    struct neighbour *neighbour = neighbour_of(proc);

    atomic_store_explicit(&neighbour->pair->signals[neighbour->is_higher], ++neighbour->sent,
                          memory_order_release);
}

static void await_neighbour(int proc)
{
    struct neighbour *neighbour = neighbour_of(proc);
    const atomic_ulong *signals = &neighbour->pair->signals[!neighbour->is_higher];

    neighbour->expected++;
    ARX_WAIT_UNTIL(atomic_load_explicit(signals, memory_order_acquire) >= neighbour->expected,
                   "a neighbour to pass the barrier", proc);
}

/* Runs a dissemination barrier in a group that lies on one node. It takes half as many steps as
 * going up a tree and down again. */
static void dissemination_barrier(const struct arx_group *group)
{
    for (int distance = 1; distance < group->size; distance *= 2) {
        signal_neighbour(group->world_ranks[(group->rank + distance) % group->size]);
        await_neighbour(group->world_ranks[(group->rank + group->size - distance) % group->size]);
    }
}

/* Returns the shared buffer in which `child` leaves its values for its parent, and in which the
 * parent later leaves the result. The child waits between those two steps, so no later collective
 * can overwrite the buffer. `other` is the parent if the caller is the child, and the child if the
 * caller is the parent. */
static char *shared_values(int child, int other, size_t bytes)
{
    struct pair *pair = neighbour_of(other)->pair;

    const bool is_child_higher = child > (child == other ? arx_world.rank : other);

    return bytes <= sizeof pair->values[0] ? pair->values[is_child_higher]
                                           : neighbour_of(child)->values;
}

static void combine(const struct reduction *reduction, const void *from, void *into)
{
    if (reduction->count > 0)
        ARX_MPI(MPI_Reduce_local, from, into, reduction->count, reduction->type, reduction->op);
}

static int end_of_child_ranks(const struct arx_group *node)
{
    return (int)arx_min((size_t)(node->rank + 1) * CHILDREN_PER_PARENT + 1, (size_t)node->size);
}

/* Reduces the values of the node's members up the tree. The first member, which is the root,
 * returns with the node's combined values. Every other member returns only when its parent has
 * passed the final result down to it. */
static void reduce_on_node(const struct arx_group *node, const struct reduction *reduction)
{
    for (int member = node->rank * CHILDREN_PER_PARENT + 1; member < end_of_child_ranks(node);
         member++) {
        const int child = node->world_ranks[member];

        await_neighbour(child);
        combine(reduction, shared_values(child, child, reduction->bytes), reduction->values);
    }
    if (node->rank == 0)
        return;
    const int parent = node->world_ranks[(node->rank - 1) / CHILDREN_PER_PARENT];
    char *shared = shared_values(arx_world.rank, parent, reduction->bytes);

    memcpy(shared, reduction->values, reduction->bytes);
    signal_neighbour(parent);
    await_neighbour(parent);
    memcpy(reduction->values, shared, reduction->bytes);
}

static void release_children(const struct arx_group *node, const struct reduction *reduction)
{
    for (int member = node->rank * CHILDREN_PER_PARENT + 1; member < end_of_child_ranks(node);
         member++) {
        const int child = node->world_ranks[member];

        memcpy(shared_values(child, child, reduction->bytes), reduction->values, reduction->bytes);
        signal_neighbour(child);
    }
}

static bool has_completed(MPI_Request *request)
{
    int done;

    ARX_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
    return done;
}

/* Sends `outgoing` to `proc` and receives `incoming` from it. Either may be NULL. */
static void send_and_receive(int proc, const void *outgoing, void *incoming, size_t bytes)
{
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive = MPI_REQUEST_NULL;

    if (outgoing != NULL)
        ARX_MPI_WITH(proc, MPI_Isend, outgoing, (int)bytes, MPI_BYTE, proc, TAG_BETWEEN_NODES,
                     arx_world.comm, &send);
    if (incoming != NULL)
        ARX_MPI(MPI_Irecv, incoming, (int)bytes, MPI_BYTE, proc, TAG_BETWEEN_NODES, arx_world.comm,
                &receive);
    ARX_TEST_UNTIL(has_completed(&send), "another node to pass the barrier", proc);
    ARX_TEST_UNTIL(has_completed(&receive), "another node to pass the barrier", proc);
}

/* Reduces the values across `leaders`, which normally holds one member of each node, by recursive
 * doubling. Members whose rank is beyond the greatest power of two hand their values to a partner,
 * and wait for the result.
 *
 * Point-to-point messages are used because MPI's collectives would need one more communicator for
 * each group, and a blocking collective would keep a rank that hosts a server from answering
 * requests. */
static void reduce_between_nodes(const struct arx_group *leaders, const struct reduction *reduction)
{
    const int rank = leaders->rank;
    const int power_of_two = 1 << (31 - __builtin_clz((unsigned)leaders->size));
    long partner_values[MAX_SMALL_COLLECTIVE_BYTES / sizeof(long)];

    if (rank >= power_of_two) {
        send_and_receive(leaders->world_ranks[rank - power_of_two], reduction->values, NULL,
                         reduction->bytes);
        send_and_receive(leaders->world_ranks[rank - power_of_two], NULL, reduction->values,
                         reduction->bytes);
        return;
    }
    if (rank + power_of_two < leaders->size) {
        send_and_receive(leaders->world_ranks[rank + power_of_two], NULL, partner_values,
                         reduction->bytes);
        combine(reduction, partner_values, reduction->values);
    }
    for (int distance = 1; distance < power_of_two; distance *= 2) {
        send_and_receive(leaders->world_ranks[rank ^ distance], reduction->values, partner_values,
                         reduction->bytes);
        /* Both partners put the operands in the same order, because with a NaN the result of an
         * operator such as MPI_MAX depends on the order. */
        if (rank & distance) {
            combine(reduction, partner_values, reduction->values);
        } else {
            combine(reduction, reduction->values, partner_values);
            memcpy(reduction->values, partner_values, reduction->bytes);
        }
    }
    if (rank + power_of_two < leaders->size)
        send_and_receive(leaders->world_ranks[rank + power_of_two], reduction->values, NULL,
                         reduction->bytes);
}

static void reduce_small(struct arx_group *group, const struct reduction *reduction)
{
    const bool uses_network = neighbours == NULL || !group->on_one_node;
    const struct arx_group *node = neighbours != NULL ? arx_group_on_node(group) : NULL;
    const struct arx_group *leaders =
        uses_network && node != NULL ? arx_group_node_leaders(group) : group;

    if (node != NULL)
        reduce_on_node(node, reduction);
    if (uses_network && leaders->rank != ARX_NOT_A_MEMBER)
        reduce_between_nodes(leaders, reduction);
    if (node != NULL)
        release_children(node, reduction);
    if (uses_network)
        arx_counter_add(ARX_COLLECTIVES, 1);
}

void arx_barrier(struct arx_group *group)
{
    char no_values;

    arx_memory_barrier();
    if (group->on_one_node && neighbours != NULL)
        dissemination_barrier(group);
    else
        reduce_small(group, &(struct reduction){.values = &no_values});
    arx_memory_barrier();
}

void arx_allreduce(struct arx_group *group, void *values, int count, size_t bytes,
                   MPI_Datatype type, MPI_Op op)
{
    if (count == 0) {
        arx_barrier(group);
        return;
    }
    arx_memory_barrier();
    if (bytes <= MAX_SMALL_COLLECTIVE_BYTES)
        reduce_small(group, &(struct reduction){values, count, bytes, type, op});
    else
        ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, values, count, type, op, group->comm);
    arx_memory_barrier();
}

/* A broadcast must also act as a barrier, but MPI_Bcast may let a member leave before all members
 * have entered. So a small broadcast is done as an all-reduce with bitwise OR, in which every
 * member but the root contributes zeros. A large broadcast is a barrier followed by MPI_Bcast. */
void arx_broadcast(struct arx_group *group, void *data, size_t bytes, int root)
{
    unsigned long words[MAX_SMALL_COLLECTIVE_BYTES / sizeof(long)];
    const size_t padded = arx_round_up(bytes, sizeof *words);

    if (bytes == 0 || bytes > MAX_SMALL_COLLECTIVE_BYTES) {
        arx_barrier(group);
        ARX_MPI_COLLECTIVE(MPI_Bcast, data, (int)bytes, MPI_BYTE, root, group->comm);
        return;
    }
    memset(words, 0, padded);
    if (group->rank == root)
        memcpy(words, data, bytes);
    arx_allreduce(group, words, (int)(padded / sizeof *words), padded, MPI_UNSIGNED_LONG, MPI_BOR);
    if (group->rank != root)
        memcpy(data, words, bytes);
}
