#include "sync/mutex.h"

#include "base/clock.h"
#include "base/locks.h"
#include "channel/ticket.h"
#include "malloc/malloc.h"
#include "procs/group.h"
#include "procs/polling.h"
#include "transfer/atomics.h"
#include "transfer/fence.h"

#include <sched.h>
#include <stdlib.h>

#define NO_TICKET (-1L)

/* The least time, in seconds, for which a mutex on another node is assumed to be held. */
#define SHORTEST_HOLD 5e-6
/* The longest pause, in seconds, between two polls of such a mutex. */
#define LONGEST_BACKOFF 20e-3

/* What this process knows of one mutex. */
struct arx_mutex_hold {
    bool is_held; /* by this process */
    long ticket;
    pthread_t thread;
};

arx_mutex_set *arx_default_mutexes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arx_mutex_set *sets;

arx_mutex_set *arx_mutex_set_create(struct arx_group *group, size_t count)
{
    struct arx_allocation *words;

    if (!arx_memory_reserve(group, count * ARX_CACHE_LINE, &words))
        return NULL;
    arx_mutex_set *set = arx_new(1, sizeof *set);
    /* A set counts as an allocation, so that even a set without mutexes keeps its group alive. */
    group->allocations_alive++;
    arx_thread_lock(&lock);
    *set = (arx_mutex_set){group, words, group->size,
                           arx_new((size_t)group->size, sizeof(struct arx_mutex_hold *)), sets};
    sets = set;
    arx_thread_unlock(&lock);
    return set;
}

static void forget(arx_mutex_set *set)
{
    arx_mutex_set **link = &sets;

    arx_thread_lock(&lock);
    while (*link != set)
        link = &(*link)->next;
    *link = set->next;
    arx_thread_unlock(&lock);
    if (set == arx_default_mutexes)
        arx_default_mutexes = NULL;
    for (int member = 0; member < set->member_count; member++)
        free(set->holds[member]);
    free((void *)set->holds);
    free(set);
}

void arx_mutex_set_destroy(arx_mutex_set *set)
{
    arx_memory_release(set->group, set->words);
    set->group->allocations_alive--;
    forget(set);
}

bool arx_mutex_set_exists(const arx_mutex_set *set)
{
    arx_thread_lock(&lock);
    const arx_mutex_set *known = sets;
    while (known != NULL && known != set)
        known = known->next;
    arx_thread_unlock(&lock);
    return known != NULL;
}

void arx_mutex_sets_stop(void)
{
    while (sets != NULL)
        forget(sets);
}

ARX_INLINE struct arx_region locate(const arx_mutex_set *set, int index, int proc)
{
    arx_world_require_rank(proc, "proc");
    const int member = arx_group_rank_of(set->group, proc);

    if (ARX_UNLIKELY(member == ARX_NOT_A_MEMBER))
        arx_refuse("proc is %d, which is not in the group of these mutexes", proc);
    const size_t hosted =
        set->words != NULL ? arx_allocation_size(set->words, (size_t)member) / ARX_CACHE_LINE : 0;
    if (ARX_UNLIKELY(set->words == NULL || (size_t)index >= hosted))
        arx_refuse("mutex is %d, but rank %d has %zu mutexes", index, proc, hosted);
    return arx_region_of(set->words, member);
}

ARX_INLINE long add(const struct arx_region *region, int index, long amount)
{
    return arx_atomic_add(region, (size_t)index * ARX_CACHE_LINE, amount);
}

/* Needs `lock`. The records for one host's mutexes are made when the first of them is used. */
ARX_INLINE struct arx_mutex_hold *hold_of(const arx_mutex_set *set, const struct arx_region *region,
                                          int index)
{
    if (ARX_UNLIKELY(set->holds[region->member] == NULL))
        set->holds[region->member] =
            arx_new(region->size / ARX_CACHE_LINE, sizeof(struct arx_mutex_hold));
    return &set->holds[region->member][index];
}

ARX_INLINE void note_hold(const arx_mutex_set *set, const struct arx_region *region, int index,
                          long ticket)
{
    arx_thread_lock(&lock);
    *hold_of(set, region, index) = (struct arx_mutex_hold){true, ticket, pthread_self()};
    arx_thread_unlock(&lock);
}

static void refuse_to_wait_for_self(const arx_mutex_set *set, const struct arx_region *region,
                                    int index)
{
    arx_thread_lock(&lock);
    const struct arx_mutex_hold *hold = hold_of(set, region, index);
    if (hold->is_held && pthread_equal(hold->thread, pthread_self()))
        arx_fail("mutex is %d on rank %d, which the caller holds already", index, region->proc);
    arx_thread_unlock(&lock);
}

/* Each poll of a remote mutex delays its holder's unlock a little. So a waiter estimates from
 * the turns that it has seen how long the queue ahead of it will take, and pauses for half that
 * time. */
static void await_turn_remotely(const struct arx_region *region, int index, long ticket, long word)
{
    const long first_ahead = arx_tickets_ahead(word, ticket);
    const double began = arx_clock_now();
    struct arx_wait wait;

    arx_wait_begin(&wait, "a mutex", region->proc);
    for (; !arx_ticket_is_admitted(word, ticket); word = add(region, index, 0)) {
        const long ahead = arx_tickets_ahead(word, ticket);
        const double now = arx_clock_now();
        const double pace = (now - began) / (double)(first_ahead - ahead + 1) + SHORTEST_HOLD;
        const double pause = pace * (ahead > 1 ? (double)(ahead - 1) / 2 : 1.0 / 16);
        const double until = now + (pause < LONGEST_BACKOFF ? pause : LONGEST_BACKOFF);

        do {
            arx_poll();
            sched_yield();
        } while (arx_clock_now() < until);
    }
    arx_wait_end(&wait);
}

/* A server can delay its reply until the caller's turn. But replies are taken in order, so that
 * would also delay the caller's other threads, and one of those may hold the mutex. */
ARX_INLINE long draw_ticket(const struct arx_region *region, int index)
{
    if (arx_route_is_direct(region, ARX_RMW) || arx_has_several_threads())
        return add(region, index, ARX_QUEUED);
    return arx_atomic_draw_ticket(region, (size_t)index * ARX_CACHE_LINE);
}

void arx_mutex_lock(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = locate(set, index, proc);
    const long word = draw_ticket(&region, index);
    const long ticket = arx_ticket_drawn(word);

    if (!arx_ticket_is_admitted(word, ticket)) {
        refuse_to_wait_for_self(set, &region, index);
        if (arx_route_is_direct(&region, ARX_RMW))
            ARX_WAIT_UNTIL(arx_ticket_is_admitted(add(&region, index, 0), ticket), "a mutex", proc);
        else
            await_turn_remotely(&region, index, ticket, word);
    }
    note_hold(set, &region, index, ticket);
}

bool arx_mutex_try(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = locate(set, index, proc);

    /* Read the word before trying, because each failed try briefly blocks the holder of a
     * ticket, and a stream of them could starve it. */
    if (arx_ticket_lock_is_free(add(&region, index, 0))) {
        if (arx_ticket_lock_is_free(add(&region, index, ARX_TRYING))) {
            note_hold(set, &region, index, NO_TICKET);
            return true;
        }
        add(&region, index, -ARX_TRYING);
    }
    /* Callers retry in a loop, and the mutex's holder may be waiting for this rank to call MPI. */
    arx_poll();
    return false;
}

void arx_mutex_unlock(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = locate(set, index, proc);

    arx_thread_lock(&lock);
    struct arx_mutex_hold *hold = hold_of(set, &region, index);
    if (ARX_UNLIKELY(!hold->is_held))
        arx_fail("mutex is %d on rank %d, which the caller does not hold", index, proc);
    const long ticket = hold->ticket;
    hold->is_held = false;
    arx_thread_unlock(&lock);

    arx_fence_all();
    const long change = ticket == NO_TICKET ? -ARX_TRYING : arx_ticket_release(ticket);
    /* The caller need not wait for the release to arrive, unless a try-lock could notice the
     * delay. The default set has no try-lock. */
    if (set == arx_default_mutexes && !region.is_mapped)
        arx_atomic_post(&region, (size_t)index * ARX_CACHE_LINE, change);
    else
        add(&region, index, change);
}
