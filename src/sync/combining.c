#include "sync/combining.h"

#include "base/locks.h"
#include "channel/shm/shm.h"
#include "malloc/malloc.h"
#include "procs/polling.h"
#include "profile/record.h"
#include "transfer/atomics.h"

/* A word uses the queue that its address hashes to. */
#define QUEUES 8

/* A word is known to all ranks of a node by its owner and its address. */
struct word {
    uintptr_t address;
    int proc, bytes;
};

/* One rank's add, in shared memory. */
struct add {
    _Alignas(ARX_CACHE_LINE) long operand;
    /* The value that the word held before this add, which the sending rank fills in. */
    long old;
    int next; /* the next add in the queue; see `top` */
    atomic_bool is_answered;
};

/* The adds to one word that wait for a request to carry them. The queue belongs to that word until
 * it is empty and no request is in flight, so an add never waits for another word's owner. */
struct queue {
    struct arx_stripe_lock lock;
    struct word word;
    int top; /* an add is named by its rank on the node plus 1, and 0 ends the stack */
    atomic_bool has_sender;
};

/* The node's queues and adds, which lie in the memory of its first rank. The pointer is NULL if
 * ranks share no memory. */
static struct node_adds {
    struct queue queues[QUEUES];
    struct add adds[];
} * node;

void arx_combining_start(void)
{
    const size_t bytes = sizeof *node + (size_t)arx_world.node_size * sizeof(struct add);
    int first = 0;

    if (!arx_world.sharing || arx_world.node_count == 1)
        return;
    while (!arx_world_is_on_node(first))
        first++;
    const struct arx_region region = arx_region_of(
        arx_memory_require(first == arx_world.rank ? bytes : 0, "task counters"), first);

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

/* Returns false if the queue is in use for another word. */
static bool join_queue(struct queue *queue, struct word word, int number)
{
    arx_stripe_acquire(&queue->lock);
    const bool may_join =
        is_same_word(queue->word, word) || (queue->top == 0 && !queue->has_sender);

    if (may_join) {
        queue->word = word;
        node->adds[number - 1].next = queue->top;
        queue->top = number;
    }
    arx_stripe_release(&queue->lock);
    return may_join;
}

/* If no request is in flight and `mine` is still queued, this makes the caller the sender, and
 * returns the stack of adds that it must send. Otherwise it returns 0. */
static int take_queue(struct queue *queue, const struct add *mine)
{
    int top = 0;

    if (queue->has_sender)
        return 0;
    arx_stripe_acquire(&queue->lock);
    if (!queue->has_sender && !mine->is_answered) {
        atomic_store_explicit(&queue->has_sender, true, memory_order_relaxed);
        top = queue->top;
        queue->top = 0;
    }
    arx_stripe_release(&queue->lock);
    return top;
}

/* Sends the sum of a stack of adds, and gives each the value that it would have seen by itself. */
static void send_adds(int top, const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    unsigned long sum = 0;

    for (int number = top; number != 0; number = node->adds[number - 1].next)
        sum += (unsigned long)node->adds[number - 1].operand;
    rmw.operand = (long)sum;
    unsigned long value = (unsigned long)arx_atomic_send(region, offset, rmw);

    for (int number = top; number != 0;) {
        struct add *add = &node->adds[number - 1];

        /* Read `next` first, because the add's rank may reuse the record as soon as it is
         * answered. */
        number = add->next;
        add->old = (long)value;
        value += (unsigned long)add->operand;
        atomic_store_explicit(&add->is_answered, true, memory_order_release);
    }
}

/* Returns false if the caller has to send its add by itself. */
static bool add_through_queue(struct word word, const struct arx_region *region, size_t offset,
                              struct arx_rmw rmw, long *old)
{
    const uint64_t hash = arx_hash_step(arx_hash_step(0, word.address), (unsigned)word.proc);
    struct queue *queue = &node->queues[(hash >> 32) % QUEUES];
    const int number = arx_world.node_ranks[arx_world.rank] + 1;
    struct add *mine = &node->adds[number - 1];
    int taken = 0;

    mine->operand = rmw.operand;
    atomic_store_explicit(&mine->is_answered, false, memory_order_relaxed);
    if (!join_queue(queue, word, number))
        return false;
    ARX_WAIT_UNTIL(mine->is_answered || (taken = take_queue(queue, mine)) != 0,
                   "a neighbour's fetch-and-add", word.proc);
    if (taken != 0) {
        send_adds(taken, region, offset, rmw);
        atomic_store_explicit(&queue->has_sender, false, memory_order_release);
    }
    *old = mine->old;
    return true;
}

/* An add is combined only if the thread's previous add went to the same word, so that scattered
 * adds never touch the shared queues. It is not combined while the caller has operations pending at
 * the target, because a neighbour could not keep it behind those. A rank has only one `struct add`,
 * so only the thread that loaded the library combines, and only while it still skips locks (see
 * base/locks.h). */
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
