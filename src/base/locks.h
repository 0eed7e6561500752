/* This module provides the locks between the program's threads. A program that calls the library
 * from only one thread executes no atomic read-modify-write instruction for them, whatever MPI's
 * thread level is.
 *
 * The thread that loaded the library, called the first thread, starts by skipping every lock. It
 * only counts, in arx_skipped_locks, how many locks it would be holding. When any other thread
 * first needs a lock, that thread switches locking on for everyone, and waits until the count is 0.
 * The library's own server threads take none of these locks. */
#pragma once

#include "base/compiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

ARX_EXTERN atomic_bool arx_locks_are_on;
ARX_EXTERN ARX_THREAD_LOCAL bool arx_thread_skips_locks;
ARX_EXTERN atomic_int arx_skipped_locks;

/* Switches locking on for all threads, permanently. Returns once the thread that loaded the library
 * has left every critical section whose lock it skipped. */
void arx_locks_switch_on(void);

static inline bool arx_has_several_threads(void)
{
    return ARX_UNLIKELY(atomic_load_explicit(&arx_locks_are_on, memory_order_relaxed));
}

/* Returns true if the caller must really take a lock. Returns false if the caller may skip the
 * lock, and then counts the skipped lock until the matching call of arx_must_unlock. */
ARX_INLINE bool arx_must_lock(void)
{
    if (ARX_UNLIKELY(!arx_thread_skips_locks)) {
        arx_locks_switch_on();
        return true;
    }
    const int skipped = atomic_load_explicit(&arx_skipped_locks, memory_order_relaxed);

    atomic_store_explicit(&arx_skipped_locks, skipped + 1, memory_order_relaxed);
    /* The store above must be visible before arx_locks_are_on is read below. A compiler barrier is
     * enough, because a thread that switches locking on calls membarrier, which forces a full
     * memory barrier on this thread. */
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

/* This lock guards the tables of allocations and groups. A thread that holds the lock must not call
 * MPI, wait for anything, or take the lock again. */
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

/* A fair lock is a ticket lock, so threads acquire it in their order of arrival. A pthread mutex
 * would let a thread release and retake the mutex thousands of times before a sleeping thread
 * wakes. A struct that is filled with zeros is an unlocked lock. */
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
