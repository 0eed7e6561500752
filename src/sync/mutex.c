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

/* In seconds, for mutexes on other nodes. */
#define SHORTEST_HOLD 5e-6
#define LONGEST_BACKOFF 20e-3

/* A mutex that this process holds. */
struct hold {
    const arx_mutex_set *set;
    int index;
    int proc;
    long ticket;
    pthread_t thread;
};

arx_mutex_set *arx_default_mutexes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arx_mutex_set *sets;
static struct hold *holds;
static size_t hold_count, hold_capacity;

arx_mutex_set *arx_mutex_set_create(struct arx_group *group, size_t count)
{
    struct arx_allocation *words;

    if (!arx_memory_reserve(group, count * ARX_CACHE_LINE, &words))
        return NULL;
    arx_mutex_set *set = arx_new(1, sizeof *set);
    /* Count as an allocation, so that even an empty set keeps its group alive. */
    group->allocations_alive++;
    arx_thread_lock(&lock);
    *set = (arx_mutex_set){group, words, sets};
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
    for (size_t i = hold_count; i-- > 0;)
        if (holds[i].set == set)
            holds[i] = holds[--hold_count];
    arx_thread_unlock(&lock);
    if (set == arx_default_mutexes)
        arx_default_mutexes = NULL;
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
    free(holds);
    holds = NULL;
    hold_capacity = 0;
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

/* Needs `lock`. The newest come first, since mutexes tend to nest. */
ARX_INLINE struct hold *find_hold(const arx_mutex_set *set, int index, int proc)
{
    for (size_t i = hold_count; i-- > 0;)
        if (holds[i].index == index && holds[i].proc == proc && holds[i].set == set)
            return &holds[i];
    return NULL;
}

ARX_INLINE void note_hold(const arx_mutex_set *set, int index, int proc, long ticket)
{
    arx_thread_lock(&lock);
    if (ARX_UNLIKELY(hold_count == hold_capacity)) {
        hold_capacity = 2 * hold_capacity + 4;
        holds = arx_resize(holds, hold_capacity, sizeof *holds);
    }
    holds[hold_count++] = (struct hold){set, index, proc, ticket, pthread_self()};
    arx_thread_unlock(&lock);
}

static void refuse_to_wait_for_self(const arx_mutex_set *set, int index, int proc)
{
    arx_thread_lock(&lock);
    const struct hold *hold = find_hold(set, index, proc);
    if (hold != NULL && pthread_equal(hold->thread, pthread_self()))
        arx_fail("mutex is %d on rank %d, which the caller holds already", index, proc);
    arx_thread_unlock(&lock);
}

/* Each poll of a remote word delays the holder's unlock. So a waiter backs off for half the time
 * that the queue ahead of it should take, at the pace that it has seen. */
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

/* A server can hold its reply until the caller's turn. But the caller keeps the router's lock
 * meanwhile, which another of its threads may need to unlock. */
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
        refuse_to_wait_for_self(set, index, proc);
        if (arx_route_is_direct(&region, ARX_RMW))
            ARX_WAIT_UNTIL(arx_ticket_is_admitted(add(&region, index, 0), ticket), "a mutex", proc);
        else
            await_turn_remotely(&region, index, ticket, word);
    }
    note_hold(set, index, proc, ticket);
}

bool arx_mutex_try(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = locate(set, index, proc);

    /* Read before trying, so that a stream of failing tries cannot starve a waiter. */
    if (arx_ticket_lock_is_free(add(&region, index, 0))) {
        if (arx_ticket_lock_is_free(add(&region, index, ARX_TRYING))) {
            note_hold(set, index, proc, NO_TICKET);
            return true;
        }
        add(&region, index, -ARX_TRYING);
    }
    /* Callers retry in a loop, and the holder may need this rank's MPI. */
    arx_poll();
    return false;
}

void arx_mutex_unlock(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = locate(set, index, proc);

    arx_thread_lock(&lock);
    struct hold *hold = find_hold(set, index, proc);
    if (ARX_UNLIKELY(hold == NULL))
        arx_fail("mutex is %d on rank %d, which the caller does not hold", index, proc);
    const long ticket = hold->ticket;
    *hold = holds[--hold_count];
    arx_thread_unlock(&lock);

    arx_fence_all();
    const long change = ticket == NO_TICKET ? -ARX_TRYING : arx_ticket_release(ticket);
    /* Only a try-lock could tell that the release is still on its way, and this set has none. */
    if (set == arx_default_mutexes && !region.is_mapped)
        arx_atomic_post(&region, (size_t)index * ARX_CACHE_LINE, change);
    else
        add(&region, index, change);
}
