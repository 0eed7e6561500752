#include "sync/combining.h"

#include "base/locks.h"
#include "channel/shm/shm.h"
#include "malloc/malloc.h"
#include "procs/polling.h"
#include "profile/record.h"
#include "transfer/atomics.h"

/* The number of queues on each node. A hash of the target word's rank and address selects the
 * queue. */
#define QUEUES_PER_NODE 8

/* Identifies the target word of a fetch-and-add by its owner, address and size, which are the same
 * for all ranks of a node. */
struct word {
    uintptr_t address;
    int proc, bytes;
};

/* One rank's pending fetch-and-add, in the node's shared memory. */
struct add {
    _Alignas(ARX_CACHE_LINE) long operand;
    /* The value that the word held before this add. The rank that sends the combined request fills
     * it in. */
    long old;
    /* The next add in the queue, given as the adding rank's number on the node plus 1. It is 0 at
     * the end of the queue. */
    int next;
    /* `old` has been filled in. */
    atomic_bool is_answered;
};

/* The adds to one word that are waiting to be sent, kept as a linked stack. The queue stays
 * reserved for that word until it is empty and no request is in flight, so an add never waits for
 * the owner of a different word. */
struct queue {
    struct arx_stripe_lock lock;
    struct word word;
    /* The newest add, given as the adding rank's number on the node plus 1. It is 0 if the queue is
     * empty. */
    int top;
    atomic_bool has_sender; /* some rank has a combined request in flight */
};

/* The node's queues, and one add for each rank of the node. They lie in the memory of the node's
 * first rank. The pointer is NULL if adds are not combined, as when the ranks share no memory. */
static struct node_adds {
    struct queue queues[QUEUES_PER_NODE];
    struct add adds[];
} * node;

void arx_combining_start(void)
{
    const size_t bytes = sizeof *node + (size_t)arx_world.node_size * sizeof(struct add);
    int first_rank_on_node = 0;

    if (!arx_world.sharing || arx_world.node_count == 1)
        return;
    while (!arx_world_is_on_node(first_rank_on_node))
        first_rank_on_node++;
    const struct arx_region region = arx_region_of(
        arx_memory_allocate_internal_or_fail(bytes, "task counters"), first_rank_on_node);

    node = arx_world.node_size > 1 ? (void *)arx_region_pointer(&region, 0) : NULL;
}

void arx_combining_stop(void)
{
    node = NULL;
}

static bool is_same_word(struct word a, struct word b)
{
    return a.address == b.address && a.proc == b.proc && a.bytes == b.bytes;
}

/* Pushes an add onto the queue. `add_id` is the adding rank's number on the node plus 1. Returns
 * false, and does nothing, if the queue is in use for another word. */
static bool join_queue(struct queue *queue, struct word word, int add_id)
{
    arx_stripe_acquire(&queue->lock);
    const bool may_join =
        is_same_word(queue->word, word) || (queue->top == 0 && !queue->has_sender);

    if (may_join) {
        queue->word = word;
        node->adds[add_id - 1].next = queue->top;
        queue->top = add_id;
    }
    arx_stripe_release(&queue->lock);
    return may_join;
}

/* Makes the caller the sender of the next request, if no request is in flight and the caller's own
 * add is still queued. In that case it empties the queue and returns its former `top`, which leads
 * to the adds that the caller must send. Otherwise it returns 0. */
static int take_queue(struct queue *queue, const struct add *own_add)
{
    int top = 0;

    if (queue->has_sender)
        return 0;
    arx_stripe_acquire(&queue->lock);
    if (!queue->has_sender && !own_add->is_answered) {
        atomic_store_explicit(&queue->has_sender, true, memory_order_relaxed);
        top = queue->top;
        queue->top = 0;
    }
    arx_stripe_release(&queue->lock);
    return top;
}

/* Sends the sum of the adds that are linked from `top` as one fetch-and-add. Then gives each add
 * the old value that it would have got if the adds had been sent one after the other. */
static void send_adds(int top, const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    unsigned long sum = 0;

    for (int add_id = top; add_id != 0; add_id = node->adds[add_id - 1].next)
        sum += (unsigned long)node->adds[add_id - 1].operand;
    rmw.operand = (long)sum;
    unsigned long value = (unsigned long)arx_atomic_send(region, offset, rmw);

    for (int add_id = top; add_id != 0;) {
        struct add *add = &node->adds[add_id - 1];

        /* Read `next` first, because the add's rank may reuse the record as soon as it is
         * answered. */
        add_id = add->next;
        add->old = (long)value;
        value += (unsigned long)add->operand;
        atomic_store_explicit(&add->is_answered, true, memory_order_release);
    }
}

/* Queues the caller's add, waits until this rank or another has sent it, and stores the old value
 * in `old`. Returns false if the queue is in use for another word; the caller must then send the
 * add itself. */
static bool add_through_queue(struct word word, const struct arx_region *region, size_t offset,
                              struct arx_rmw rmw, long *old)
{
    const uint64_t hash = arx_hash_step(arx_hash_step(0, word.address), (unsigned)word.proc);
    struct queue *queue = &node->queues[(hash >> 32) % QUEUES_PER_NODE];
    const int add_id = arx_world.node_ranks[arx_world.rank] + 1;
    struct add *own_add = &node->adds[add_id - 1];
    int first_add_to_send = 0;

    own_add->operand = rmw.operand;
    atomic_store_explicit(&own_add->is_answered, false, memory_order_relaxed);
    if (!join_queue(queue, word, add_id))
        return false;
    ARX_WAIT_UNTIL(own_add->is_answered || (first_add_to_send = take_queue(queue, own_add)) != 0,
                   "a neighbour's fetch-and-add", word.proc);
    if (first_add_to_send != 0) {
        send_adds(first_add_to_send, region, offset, rmw);
        atomic_store_explicit(&queue->has_sender, false, memory_order_release);
    }
    *old = own_add->old;
    return true;
}

/* An add is combined with other ranks' adds only under three conditions. First, the thread's
 * previous add went to the same word, so that scattered adds never touch the shared queues. Second,
 * the caller has no operations pending at the target, because another rank could not order the add
 * after those operations. Third, the calling thread is the thread that loaded the library, and has
 * not begun to take locks (see base/locks.h). The reason is that a rank has only one `struct add`,
 * which its threads cannot share. */
long arx_combined_add(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    static ARX_THREAD_LOCAL struct word last_word;
    const struct word word = {region->base + offset, region->proc, (int)rmw.bytes};
    const double began = arx_profile_begin();
    const bool may_combine = node != NULL && is_same_word(word, last_word) &&
                             !arx_router_has_pending_at(word.proc) && arx_thread_skips_locks;
    long old;

    last_word = word;
    if (!may_combine || !add_through_queue(word, region, offset, rmw, &old))
        old = arx_atomic_send(region, offset, rmw);
    arx_profile_end_transfer(ARX_RMW, word.proc, rmw.bytes, began);
    return old;
}
