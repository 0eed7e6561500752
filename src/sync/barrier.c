#include "sync/barrier.h"

#include "malloc/malloc.h"
#include "procs/polling.h"
#include "transfer/progress.h"

/* Longer reductions and broadcasts are left to MPI, whose algorithms save bandwidth. */
#define LARGEST_SMALL 2048

/* The members on a node form a tree in which each has this many children. */
#define CHILDREN 4

/* The tag of the messages between nodes, on the library's communicator of the world. */
#define TAG_EXCHANGE 200

/* Each pair of ranks on a node shares a cache line, with a count of the signals in each direction.
 * Two ranks pass their common collectives in the same order, so the counts serve every group. A few
 * values fit beside the counts, and so arrive together with the signal. */
struct pair {
    _Alignas(ARX_CACHE_LINE) atomic_ulong signals[2];
    /* Index 1 is used if the child in the tree is the higher rank of the pair, and 0 otherwise. */
    char values[2][ARX_CACHE_LINE / 2 - sizeof(atomic_ulong)];
};

/* What each rank has in shared memory. */
struct rank_memory {
    /* The values that this rank exchanges with its parent, if they do not fit in their `pair`. */
    char values[LARGEST_SMALL];
    /* The pairs that this rank forms with higher ranks, indexed by their rank on the node. */
    struct pair pairs[];
};

struct neighbour {
    unsigned long sent, expected;
    struct pair *pair;
    bool is_higher;
    char *values; /* the `values` in the neighbour's rank_memory */
};

/* The values of a small collective on this rank. A barrier has none. */
struct reduction {
    void *values;
    int count;
    size_t bytes;
    MPI_Datatype type;
    MPI_Op op;
};

static struct neighbour *neighbours; /* by rank on the node; NULL if the node shares no memory */
static MPI_Win any_window = MPI_WIN_NULL;

static struct neighbour *neighbour_of(int proc)
{
    return &neighbours[arx_world.node_ranks[proc]];
}

void arx_barrier_start(void)
{
    const struct arx_allocation *memory = arx_memory_require(
        sizeof(struct rank_memory) + (size_t)arx_world.node_size * sizeof(struct pair), "barriers");
    const struct arx_region own = arx_region_of(memory, arx_world.rank);

    any_window = own.window->rma;
    if (!arx_world.sharing)
        return;
    neighbours = arx_table_new((size_t)arx_world.node_size, sizeof *neighbours);
    for (int proc = 0; proc < arx_world.size; proc++) {
        if (!arx_world_is_on_node(proc))
            continue;
        const struct arx_region region = arx_region_of(memory, proc);
        struct rank_memory *theirs = (void *)arx_region_pointer(&region, 0);
        struct rank_memory *mine = (void *)arx_region_pointer(&own, 0);
        const bool is_higher = proc > arx_world.rank;

        *neighbour_of(proc) = (struct neighbour){
            .pair = is_higher ? &mine->pairs[arx_world.node_ranks[proc]]
                              : &theirs->pairs[arx_world.node_ranks[arx_world.rank]],
            .is_higher = is_higher,
            .values = theirs->values};
    }
}

void arx_barrier_stop(void)
{
    arx_table_free(neighbours);
    neighbours = NULL;
    any_window = MPI_WIN_NULL;
}

void arx_barrier_memory(void)
{
    arx_progress_periodically();
    atomic_thread_fence(memory_order_seq_cst);
    /* In the unified model a window has no second copy to bring up to date. All that is left of
     * MPI_Win_sync is MPI's own memory barrier, so one window can stand for all of them. */
    if (any_window != MPI_WIN_NULL)
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_sync, any_window);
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

/* A dissemination barrier takes half as many steps as going up a tree and down again. */
static void disseminate(const struct arx_group *group)
{
    for (int distance = 1; distance < group->size; distance *= 2) {
        signal_neighbour(group->world_ranks[(group->rank + distance) % group->size]);
        await_neighbour(group->world_ranks[(group->rank + group->size - distance) % group->size]);
    }
}

/* Where a child leaves its values for its parent, and the parent later leaves the result. The child
 * waits in between, so no later collective can overwrite them. `other` is whichever of the two is
 * not the caller. */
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

static int children_end(const struct arx_group *node)
{
    return (int)arx_min((size_t)(node->rank + 1) * CHILDREN + 1, (size_t)node->size);
}

/* Combines the values of the node's members in its first member. Every other member returns only
 * when its parent has passed the result down to it. */
static void gather_on_node(const struct arx_group *node, const struct reduction *reduction)
{
    for (int member = node->rank * CHILDREN + 1; member < children_end(node); member++) {
        const int child = node->world_ranks[member];

        await_neighbour(child);
        combine(reduction, shared_values(child, child, reduction->bytes), reduction->values);
    }
    if (node->rank == 0)
        return;
    const int parent = node->world_ranks[(node->rank - 1) / CHILDREN];
    char *shared = shared_values(arx_world.rank, parent, reduction->bytes);

    memcpy(shared, reduction->values, reduction->bytes);
    signal_neighbour(parent);
    await_neighbour(parent);
    memcpy(reduction->values, shared, reduction->bytes);
}

static void release_children(const struct arx_group *node, const struct reduction *reduction)
{
    for (int member = node->rank * CHILDREN + 1; member < children_end(node); member++) {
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
static void exchange_with(int proc, const void *outgoing, void *incoming, size_t bytes)
{
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive = MPI_REQUEST_NULL;

    if (outgoing != NULL)
        ARX_MPI_WITH(proc, MPI_Isend, outgoing, (int)bytes, MPI_BYTE, proc, TAG_EXCHANGE,
                     arx_world.comm, &send);
    if (incoming != NULL)
        ARX_MPI(MPI_Irecv, incoming, (int)bytes, MPI_BYTE, proc, TAG_EXCHANGE, arx_world.comm,
                &receive);
    ARX_TEST_UNTIL(has_completed(&send), "another node to pass the barrier", proc);
    ARX_TEST_UNTIL(has_completed(&receive), "another node to pass the barrier", proc);
}

/* Recursive doubling, by point-to-point messages. MPI's own collectives would need one more
 * communicator for each group, and the blocking ones would keep a host from answering requests.
 * Members beyond the greatest power of two hand their values to a partner, and wait for the result.
 */
static void exchange_between_nodes(const struct arx_group *leaders,
                                   const struct reduction *reduction)
{
    const int rank = leaders->rank;
    const int doubling = 1 << (31 - __builtin_clz((unsigned)leaders->size));
    long theirs[LARGEST_SMALL / sizeof(long)];

    if (rank >= doubling) {
        exchange_with(leaders->world_ranks[rank - doubling], reduction->values, NULL,
                      reduction->bytes);
        exchange_with(leaders->world_ranks[rank - doubling], NULL, reduction->values,
                      reduction->bytes);
        return;
    }
    if (rank + doubling < leaders->size) {
        exchange_with(leaders->world_ranks[rank + doubling], NULL, theirs, reduction->bytes);
        combine(reduction, theirs, reduction->values);
    }
    for (int distance = 1; distance < doubling; distance *= 2) {
        exchange_with(leaders->world_ranks[rank ^ distance], reduction->values, theirs,
                      reduction->bytes);
        /* Both partners put the operands in the same order, so that they agree even on a NaN. */
        if (rank & distance) {
            combine(reduction, theirs, reduction->values);
        } else {
            combine(reduction, reduction->values, theirs);
            memcpy(reduction->values, theirs, reduction->bytes);
        }
    }
    if (rank + doubling < leaders->size)
        exchange_with(leaders->world_ranks[rank + doubling], reduction->values, NULL,
                      reduction->bytes);
}

static void reduce_small(struct arx_group *group, const struct reduction *reduction)
{
    const bool uses_network = neighbours == NULL || !group->on_one_node;
    const struct arx_group *node = neighbours != NULL ? arx_group_on_node(group) : NULL;
    const struct arx_group *leaders =
        uses_network && node != NULL ? arx_group_node_leaders(group) : group;

    if (node != NULL)
        gather_on_node(node, reduction);
    if (uses_network && leaders->rank != ARX_NOT_A_MEMBER)
        exchange_between_nodes(leaders, reduction);
    if (node != NULL)
        release_children(node, reduction);
    if (uses_network)
        arx_counter_add(ARX_COLLECTIVES, 1);
}

void arx_barrier(struct arx_group *group)
{
    char nothing;

    arx_barrier_memory();
    if (group->on_one_node && neighbours != NULL)
        disseminate(group);
    else
        reduce_small(group, &(struct reduction){.values = &nothing});
    arx_barrier_memory();
}

void arx_allreduce(struct arx_group *group, void *values, int count, size_t bytes,
                   MPI_Datatype type, MPI_Op op)
{
    if (count == 0) {
        arx_barrier(group);
        return;
    }
    arx_barrier_memory();
    if (bytes <= LARGEST_SMALL)
        reduce_small(group, &(struct reduction){values, count, bytes, type, op});
    else
        ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, values, count, type, op, group->comm);
    arx_barrier_memory();
}

/* MPI_Bcast may let a member leave before the others have entered. A small broadcast is therefore a
 * bitwise OR to which only the root contributes, and a large one follows a barrier. */
void arx_broadcast(struct arx_group *group, void *data, size_t bytes, int root)
{
    unsigned long words[LARGEST_SMALL / sizeof(long)];
    const size_t padded = arx_round_up(bytes, sizeof *words);

    if (bytes == 0 || bytes > LARGEST_SMALL) {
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
