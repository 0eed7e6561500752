/* Locks between the threads of the program. A program that calls the library from only one thread
 * pays for no locked instruction, whatever MPI's thread level is.
 *
 * The thread that loaded the library skips every lock, and only counts how many it would hold. The
 * first other thread that wants a lock switches the locks on, and waits until that count is 0. A
 * server thread takes none of these locks. */
#pragma once

#include "base/compiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

ARX_EXTERN atomic_bool arx_locks_are_on;
ARX_EXTERN ARX_THREAD_LOCAL bool arx_thread_skips_locks;
ARX_EXTERN atomic_int arx_skipped_locks;

/* Returns once the thread that loaded the library has stopped skipping locks for good. */
void arx_locks_switch_on(void);

static inline bool arx_has_several_threads(void)
{
    return ARX_UNLIKELY(atomic_load_explicit(&arx_locks_are_on, memory_order_relaxed));
}

/* Whether the caller really has to take the lock that it is about to take. */
ARX_INLINE bool arx_must_lock(void)
{
    if (ARX_UNLIKELY(!arx_thread_skips_locks)) {
        arx_locks_switch_on();
        return true;
    }
    const int skipped = atomic_load_explicit(&arx_skipped_locks, memory_order_relaxed);

    atomic_store_explicit(&arx_skipped_locks, skipped + 1, memory_order_relaxed);
    /* The other thread's membarrier call makes this a full memory barrier when it matters. */
    atomic_signal_fence(memory_order_seq_cst);
    if (!arx_has_several_threads() || skipped > 0)
        return false;
    arx_thread_skips_locks = false;
    atomic_store_explicit(&arx_skipped_locks, 0, memory_order_release);
    return true;
}

ARX_INLINE bool arx_must_unlock(void)
{
    if (ARX_UNLIKELY(!arx_thread_skips_locks))
        return true;
    atomic_store_explicit(&arx_skipped_locks,
                          atomic_load_explicit(&arx_skipped_locks, memory_order_relaxed) - 1,
                          memory_order_release);
    return false;
}

/* Guards the tables of addresses and groups. Nobody calls MPI or waits while holding it, and nobody
 * takes it twice. */
ARX_EXTERN pthread_rwlock_t arx_tables_lock;

static inline void arx_tables_read_lock(void)
{
    if (arx_must_lock())
        pthread_rwlock_rdlock(&arx_tables_lock);
}

static inline void arx_tables_write_lock(void)
{
    if (arx_must_lock())
        pthread_rwlock_wrlock(&arx_tables_lock);
}

static inline void arx_tables_unlock(void)
{
    if (arx_must_unlock())
        pthread_rwlock_unlock(&arx_tables_lock);
}

static inline void arx_thread_lock(pthread_mutex_t *lock)
{
    if (arx_must_lock())
        pthread_mutex_lock(lock);
}

static inline void arx_thread_unlock(pthread_mutex_t *lock)
{
    if (arx_must_unlock())
        pthread_mutex_unlock(lock);
}

/* A ticket lock, which threads get in order of arrival. A pthread mutex would let a thread that has
 * just released it take it again thousands of times before a sleeping thread wakes. All zeros is
 * unlocked. */
struct arx_fair_lock {
    atomic_uint next_ticket, now_serving;
};

void arx_fair_lock_acquire(struct arx_fair_lock *lock);
void arx_fair_lock_release(struct arx_fair_lock *lock);

static inline bool arx_fair_lock_is_taken(const struct arx_fair_lock *lock)
{
    return lock->next_ticket != lock->now_serving;
}

ARX_INLINE void arx_fair_lock(struct arx_fair_lock *lock)
{
    if (arx_must_lock())
        arx_fair_lock_acquire(lock);
}

ARX_INLINE void arx_fair_unlock(struct arx_fair_lock *lock)
{
    if (arx_must_unlock())
        arx_fair_lock_release(lock);
}
