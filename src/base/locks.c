#include "base/locks.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A holder keeps the lock for about one poll of MPI, which these spins outlast. */
#define SPINS_BEFORE_SLEEP 200

atomic_bool arx_locks_are_on;
ARX_THREAD_LOCAL bool arx_thread_skips_locks;
atomic_int arx_skipped_locks;

/* Prefer writers. By default a pthread rwlock prefers readers, and busy threads would then keep
 * Malloc and Free waiting for ever. */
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
    /* After this, either the first thread sees that flag or this thread sees its count. */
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

/* A sleeper names its ticket by one bit, so that a release wakes only the next thread in line. */
static long futex(struct arx_fair_lock *lock, int operation, unsigned value, unsigned ticket)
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
            futex(lock, FUTEX_WAIT_BITSET_PRIVATE, serving, ticket);
}

void arx_fair_lock_release(struct arx_fair_lock *lock)
{
    const unsigned next = atomic_fetch_add(&lock->now_serving, 1) + 1;

    if (atomic_load(&lock->next_ticket) != next)
        futex(lock, FUTEX_WAKE_BITSET_PRIVATE, INT32_MAX, next);
}
