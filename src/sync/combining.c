#include "sync/combining.h"

#include "base/locks.h"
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

enum add_state { QUEUED, DONE, DECLINED /* the queue's sender was adding to another word */ };

/* One rank's add, in shared memory. */
struct add {
    _Alignas(ARX_CACHE_LINE) struct word word;
    long operand, old;
    int next; /* in the queue */
    _Atomic enum add_state state;
};

/* A stack of adds. Each is named by its rank on the node plus 1, and 0 ends the stack. */
struct queue {
    _Alignas(ARX_CACHE_LINE) atomic_int top;
    _Atomic uint64_t sender; /* the hash of the word whose request is in flight, or 0 */
};

/* It lies in the memory of the node's first rank; NULL if ranks share no memory. */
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

/* Takes every add off the queue, the caller's own among them, and sends their sum. */
static void send_queue(struct queue *queue, struct word word, const struct arx_region *region,
                       size_t offset)
{
    const int top = atomic_exchange(&queue->top, 0);
    unsigned long sum = 0;

    for (int number = top; number != 0; number = node->adds[number - 1].next)
        if (is_same_word(node->adds[number - 1].word, word))
            sum += (unsigned long)node->adds[number - 1].operand;
    unsigned long value = (unsigned long)arx_atomic_send(
        region, offset, (struct arx_rmw){ARX_FETCH_ADD, (size_t)word.bytes, (long)sum, 0});

    for (int number = top; number != 0;) {
        struct add *add = &node->adds[number - 1];
        const bool is_included = is_same_word(add->word, word);

        /* Its rank may reuse the record as soon as the state has changed. */
        number = add->next;
        add->old = (long)value;
        value += is_included ? (unsigned long)add->operand : 0;
        atomic_store_explicit(&add->state, is_included ? DONE : DECLINED, memory_order_release);
    }
}

static bool is_answered(const struct add *add)
{
    return atomic_load_explicit(&add->state, memory_order_acquire) != QUEUED;
}

static bool becomes_sender(struct queue *queue, uint64_t hash)
{
    return queue->sender == 0 &&
           atomic_compare_exchange_strong(&queue->sender, &(uint64_t){0}, hash);
}

/* Returns false if the caller has to send its add by itself. */
static bool add_through_queue(struct word word, const struct arx_region *region, size_t offset,
                              long operand, long *old)
{
    const uint64_t hash = arx_hash_step(arx_hash_step(0, word.address), (unsigned)word.proc) | 1;
    struct queue *queue = &node->queues[(hash >> 32) % QUEUES];
    const uint64_t sender = queue->sender;
    const int number = arx_world.node_ranks[arx_world.rank] + 1;
    struct add *mine = &node->adds[number - 1];
    bool is_sender = false;

    if (sender != 0 && sender != hash)
        return false;
    mine->word = word;
    mine->operand = operand;
    atomic_store_explicit(&mine->state, QUEUED, memory_order_relaxed);
    mine->next = queue->top;
    while (!atomic_compare_exchange_weak(&queue->top, &mine->next, number))
        continue;
    ARX_WAIT_UNTIL(is_answered(mine) || (is_sender = becomes_sender(queue, hash)),
                   "a neighbour's fetch-and-add", word.proc);
    if (is_sender && !is_answered(mine))
        send_queue(queue, word, region, offset);
    if (is_sender)
        atomic_store_explicit(&queue->sender, 0, memory_order_release);
    *old = mine->old;
    return mine->state == DONE;
}

/* Only a word that the caller has just added to before is treated as a counter, so that scattered
 * adds never touch the shared queues. A neighbour cannot send an add that must follow the caller's
 * own pending writes. A rank has only one record, so only its first thread may use that. */
long arx_combined_add(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    static ARX_THREAD_LOCAL struct word last_word;
    const struct word word = {region->base + offset, region->proc, (int)rmw.bytes};
    const double began = arx_profile_begin();
    const bool may_combine = node != NULL && is_same_word(word, last_word) &&
                             !arx_router_has_pending_at(word.proc) && arx_thread_skips_locks;
    long old;

    last_word = word;
    if (!may_combine || !add_through_queue(word, region, offset, rmw.operand, &old))
        old = arx_atomic_send(region, offset, rmw);
    arx_profile_end_transfer(ARX_RMW, word.proc, rmw.bytes, began);
    return old;
}
