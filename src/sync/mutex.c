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

/* When a waiter estimates how long to pause between polls of a remote mutex, it assumes that each
 * holder keeps the mutex for at least this many seconds. */
#define MIN_HOLD_SECONDS 5e-6
/* The longest pause, in seconds, between two polls of a remote mutex. */
#define MAX_BACKOFF_SECONDS 20e-3

/* Records whether this process holds one mutex, and if so with which ticket and in which thread. */
struct arx_mutex_hold {
    bool is_held; /* true while this process holds the mutex */
    long ticket;  /* NO_TICKET if a try-lock took the mutex */
    pthread_t thread;
};

arx_mutex_set *arx_default_mutexes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arx_mutex_set *sets;

arx_mutex_set *arx_mutex_set_create(struct arx_group *group, size_t count)
{
    struct arx_allocation *words;

    if (!arx_memory_allocate_internal(group, count * ARX_CACHE_LINE, &words))
        return NULL;
    arx_mutex_set *set = arx_new(1, sizeof *set);
    /* Count the set as an allocation of its group, so that the group is not destroyed while the set
     * exists, even if the set has no mutexes. */
    group->allocations_alive++;
    arx_thread_lock(&lock);
    *set = (arx_mutex_set){group, words, group->size,
                           arx_new((size_t)group->size, sizeof(struct arx_mutex_hold *)), sets};
    sets = set;
    arx_thread_unlock(&lock);
    return set;
}

static void free_set(arx_mutex_set *set)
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
    free_set(set);
}

bool arx_mutex_set_exists(const arx_mutex_set *set)
{
    arx_thread_lock(&lock);
    const arx_mutex_set *candidate = sets;
    while (candidate != NULL && candidate != set)
        candidate = candidate->next;
    arx_thread_unlock(&lock);
    return candidate != NULL;
}

void arx_mutex_sets_stop(void)
{
    while (sets != NULL)
        free_set(sets);
}

ARX_INLINE struct arx_region find_mutex_region(const arx_mutex_set *set, int index, int proc)
{
    arx_world_require_rank(proc, "proc");
    const int member = arx_group_rank_of(set->group, proc);

    if (ARX_UNLIKELY(member == ARX_NOT_A_MEMBER))
        arx_fail_bad_argument("proc is %d, which is not in the group of these mutexes", proc);
    const size_t mutex_count =
        set->words != NULL ? arx_allocation_size(set->words, (size_t)member) / ARX_CACHE_LINE : 0;
    if (ARX_UNLIKELY(set->words == NULL || (size_t)index >= mutex_count))
        arx_fail_bad_argument("mutex is %d, but rank %d has %zu mutexes", index, proc, mutex_count);
    return arx_region_of(set->words, member);
}

ARX_INLINE long add_to_mutex_word(const struct arx_region *region, int index, long amount)
{
    return arx_atomic_add(region, (size_t)index * ARX_CACHE_LINE, amount);
}

/* Returns this process's record for a mutex. The records for all the mutexes of one rank are
 * allocated when the first of them is used. The caller must hold `lock`. */
ARX_INLINE struct arx_mutex_hold *hold_record_of(const arx_mutex_set *set,
                                                 const struct arx_region *region, int index)
{
    if (ARX_UNLIKELY(set->holds[region->member] == NULL))
        set->holds[region->member] =
            arx_new(region->size / ARX_CACHE_LINE, sizeof(struct arx_mutex_hold));
    return &set->holds[region->member][index];
}

ARX_INLINE void record_hold(const arx_mutex_set *set, const struct arx_region *region, int index,
                            long ticket)
{
    arx_thread_lock(&lock);
    *hold_record_of(set, region, index) = (struct arx_mutex_hold){true, ticket, pthread_self()};
    arx_thread_unlock(&lock);
}

static void fail_if_caller_holds(const arx_mutex_set *set, const struct arx_region *region,
                                 int index)
{
    arx_thread_lock(&lock);
    const struct arx_mutex_hold *hold = hold_record_of(set, region, index);
    if (hold->is_held && pthread_equal(hold->thread, pthread_self()))
        arx_fail("mutex is %d on rank %d, which the caller holds already", index, region->proc);
    arx_thread_unlock(&lock);
}

/* Polls a remote mutex until it is the turn of `ticket`. Each poll delays the holder's unlock a
 * little, so the waiter pauses between polls. From the turns that it has seen so far, the waiter
 * estimates how long the ranks ahead of it will take, and pauses for about half that time. */
static void await_turn_remotely(const struct arx_region *region, int index, long ticket, long word)
{
    const long initially_ahead = arx_tickets_ahead(word, ticket);
    const double began = arx_clock_now();
    struct arx_wait wait;

    arx_wait_begin(&wait, "a mutex", region->proc);
    for (; !arx_ticket_holds_lock(word, ticket); word = add_to_mutex_word(region, index, 0)) {
        const long ahead = arx_tickets_ahead(word, ticket);
        const double now = arx_clock_now();
        const double seconds_per_turn =
            (now - began) / (double)(initially_ahead - ahead + 1) + MIN_HOLD_SECONDS;
        const double pause = seconds_per_turn * (ahead > 1 ? (double)(ahead - 1) / 2 : 1.0 / 16);
        const double pause_end = now + (pause < MAX_BACKOFF_SECONDS ? pause : MAX_BACKOFF_SECONDS);

        do {
            arx_poll();
            sched_yield();
        } while (arx_clock_now() < pause_end);
    }
    arx_wait_end(&wait);
}

/* Draws a ticket, and returns the value that the mutex's word had before. For a remote mutex, the
 * request normally allows the server to delay its reply until the caller's turn. A process with
 * several threads does not allow that. Replies are handled in order, so a delayed reply would also
 * block the other threads. If one of those threads held the mutex, it could never unlock. */
ARX_INLINE long draw_ticket(const struct arx_region *region, int index)
{
    if (arx_route_is_direct(region, ARX_RMW) || arx_has_several_threads())
        return add_to_mutex_word(region, index, ARX_QUEUED_UNIT);
    return arx_atomic_draw_ticket(region, (size_t)index * ARX_CACHE_LINE);
}

void arx_mutex_lock(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = find_mutex_region(set, index, proc);
    const long word = draw_ticket(&region, index);
    const long ticket = arx_ticket_drawn(word);

    if (!arx_ticket_holds_lock(word, ticket)) {
        fail_if_caller_holds(set, &region, index);
        if (arx_route_is_direct(&region, ARX_RMW))
            ARX_WAIT_UNTIL(arx_ticket_holds_lock(add_to_mutex_word(&region, index, 0), ticket),
                           "a mutex", proc);
        else
            await_turn_remotely(&region, index, ticket, word);
    }
    record_hold(set, &region, index, ticket);
}

bool arx_mutex_try_lock(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = find_mutex_region(set, index, proc);

    /* Read the word before trying to lock. Each failed try briefly blocks the rank whose turn it
     * is, and a stream of failed tries could starve that rank. */
    if (arx_ticket_lock_is_free(add_to_mutex_word(&region, index, 0))) {
        if (arx_ticket_lock_is_free(add_to_mutex_word(&region, index, ARX_TRYING_UNIT))) {
            record_hold(set, &region, index, NO_TICKET);
            return true;
        }
        add_to_mutex_word(&region, index, -ARX_TRYING_UNIT);
    }
    /* Poll MPI before reporting failure. Programs retry in a loop, and the mutex's holder may be
     * waiting for this rank to call MPI. */
    arx_poll();
    return false;
}

void arx_mutex_release(const arx_mutex_set *set, int index, int proc)
{
    const struct arx_region region = find_mutex_region(set, index, proc);

    arx_thread_lock(&lock);
    struct arx_mutex_hold *hold = hold_record_of(set, &region, index);
    if (ARX_UNLIKELY(!hold->is_held))
        arx_fail("mutex is %d on rank %d, which the caller does not hold", index, proc);
    const long ticket = hold->ticket;
    hold->is_held = false;
    arx_thread_unlock(&lock);

    const long change =
        ticket == NO_TICKET ? -ARX_TRYING_UNIT : arx_ticket_release_increment(ticket);
    /* Release a remote mutex of the default set without waiting for the reply. A release that
     * arrives late merely delays a lock, but could make a try-lock fail, and the default set has no
     * try-lock. */
    if (set == arx_default_mutexes && !region.is_mapped)
        arx_atomic_add_no_result(&region, (size_t)index * ARX_CACHE_LINE, change);
    else
        add_to_mutex_word(&region, index, change);
}

void arx_mutex_unlock(const arx_mutex_set *set, int index, int proc)
{
    arx_fence_all();
    arx_mutex_release(set, index, proc);
}
