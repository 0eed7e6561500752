#include "base/locks.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread that waits for a fair lock spins this many times before it sleeps. The spinning lasts
 * longer than one poll of MPI, which is about how long a thread holds the lock. */
#define SPINS_BEFORE_SLEEP 200

atomic_bool arx_locks_are_on;
ARX_THREAD_LOCAL bool arx_thread_skips_locks;
atomic_int arx_skipped_locks;

/* The tables' lock prefers writers. By default a pthread rwlock prefers readers, so threads that
 * keep reading the tables could block Malloc and Free for ever. */
pthread_rwlock_t arx_tables_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static bool has_membarrier(void)
{
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0);

    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

ARX_CONSTRUCTOR static void let_first_thread_skip_locks(void)
{
    arx_thread_skips_locks = has_membarrier();
}

static void make_first_thread_take_locks(void)
{
    arx_locks_are_on = true;
    /* Force a memory barrier on every thread of the process. Afterwards, either the first thread
     * sees that arx_locks_are_on is set, or this thread sees the first thread's update of
     * arx_skipped_locks and waits below. */
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0);
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0);
    while (atomic_load(&arx_skipped_locks) > 0)
        sched_yield();
}

void arx_locks_switch_on(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_first_thread_take_locks);
}

/* Sleeps on the lock or wakes a sleeping thread, depending on `operation`. The futex bit mask is
 * derived from the ticket, so that a release normally wakes only the thread whose ticket is next.
 */
static long futex_for_ticket(struct arx_fair_lock *lock, int operation, unsigned value,
                             unsigned ticket)
{
    return syscall(SYS_futex, &lock->now_serving, operation, value, NULL, NULL, 1U << ticket % 32);
}

void arx_fair_lock_acquire(struct arx_fair_lock *lock)
{
    const unsigned ticket = atomic_fetch_add(&lock->next_ticket, 1);

    for (unsigned serving, spins = 0; (serving = atomic_load(&lock->now_serving)) != ticket;
         spins++)
        if (spins < SPINS_BEFORE_SLEEP)
            arx_cpu_relax();
        else
            futex_for_ticket(lock, FUTEX_WAIT_BITSET_PRIVATE, serving, ticket);
}

void arx_fair_lock_release(struct arx_fair_lock *lock)
{
    const unsigned next = atomic_fetch_add(&lock->now_serving, 1) + 1;

    if (atomic_load(&lock->next_ticket) != next)
        futex_for_ticket(lock, FUTEX_WAKE_BITSET_PRIVATE, INT32_MAX, next);
}
