/* On one node, a dissemination barrier over a counter for each pair of ranks. Two ranks pass their
 * common barriers in the same order, so the counters serve every group, and a group needs no shared
 * memory of its own. */
#include "sync/barrier.h"

#include "malloc/malloc.h"
#include "procs/group.h"
#include "procs/polling.h"
#include "transfer/progress.h"

/* Both directions share a line, so that the rank that signals last gets the other's signal with it.
 */
struct pair {
    _Alignas(ARX_CACHE_LINE) atomic_ulong signals[2];
};

struct neighbour {
    unsigned long sent, expected;
    atomic_ulong *to, *from;
};

static struct neighbour *neighbours; /* by node rank; NULL if the node shares no memory */
static bool must_poll;
static MPI_Win home_window = MPI_WIN_NULL;

/* A pair lives with its lower rank. */
static atomic_ulong *counter_of(const struct arx_allocation *pairs, int sender, int receiver)
{
    const bool upward = sender < receiver;
    struct pair *of_lower = (struct pair *)arx_region_of(pairs, upward ? sender : receiver).mapped;

    return &of_lower[arx_world.node_ranks[upward ? receiver : sender]].signals[upward];
}

void arx_barrier_start(bool ranks_serve)
{
    const struct arx_allocation *pairs =
        arx_memory_require((size_t)arx_world.node_size * sizeof(struct pair), "barriers");

    must_poll = ranks_serve;
    home_window = pairs->common.arena->window.rma;
    if (!arx_world.sharing)
        return;
    neighbours = arx_table_new((size_t)arx_world.node_size, sizeof *neighbours);
    for (int rank = 0; rank < arx_world.size; rank++)
        if (arx_world_is_on_node(rank))
            neighbours[arx_world.node_ranks[rank]] =
                (struct neighbour){.to = counter_of(pairs, arx_world.rank, rank),
                                   .from = counter_of(pairs, rank, arx_world.rank)};
}

void arx_barrier_stop(void)
{
    arx_table_free(neighbours);
    neighbours = NULL;
    home_window = MPI_WIN_NULL;
}

void arx_barrier_memory(void)
{
    arx_progress_periodically();
    atomic_thread_fence(memory_order_seq_cst);
    /* In the unified model a window has no second copy to bring up to date. What is left of
     * MPI_Win_sync is MPI's own memory barrier, so one window stands for all. */
    if (home_window != MPI_WIN_NULL)
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_sync, home_window);
}

static void disseminate(const struct arx_group *group)
{
    for (int distance = 1; distance < group->size; distance *= 2) {
        const int next = group->world_ranks[(group->rank + distance) % group->size];
        const int previous =
            group->world_ranks[(group->rank + group->size - distance) % group->size];
        struct neighbour *receiver = &neighbours[arx_world.node_ranks[next]];
        struct neighbour *sender = &neighbours[arx_world.node_ranks[previous]];

        atomic_store_explicit(receiver->to, ++receiver->sent, memory_order_release);
        sender->expected++;
        ARX_WAIT_UNTIL(atomic_load_explicit(sender->from, memory_order_acquire) >= sender->expected,
                       "a neighbour to pass the barrier", previous);
    }
}

static bool has_completed(MPI_Request *request)
{
    int done;

    ARX_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
    return done;
}

/* A rank that hosts a server thread serves while it waits, which spares callers the thread's sleep.
 */
static void pass_while_serving(const struct arx_group *group)
{
    MPI_Request request;

    ARX_MPI_COLLECTIVE(MPI_Ibarrier, group->comm, &request);
    ARX_WAIT_UNTIL(has_completed(&request), "MPI_Barrier", ARX_NO_PEER);
}

void arx_barrier(const struct arx_group *group)
{
    arx_barrier_memory();
    if (group->on_one_node && neighbours != NULL)
        disseminate(group);
    else if (must_poll)
        pass_while_serving(group);
    else
        ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
    arx_barrier_memory();
}
