/* This module carries out transfers by loads and stores, in memory that this process has mapped.
 * Ranks use it for targets on their own node, and servers use it for requests from other nodes.
 *
 * Memory is divided into *stripes*, which are address ranges that each have a spin lock.
 * Accumulates and read-modify-writes hold the lock of the stripe that they update, which makes them
 * atomic against each other whichever process carries them out. Puts and gets take no lock. */
#pragma once

#include "channel/transfer.h"
#include "shape/kernels.h"

struct arx_stripe_lock {
    _Alignas(ARX_CACHE_LINE) atomic_int taken;
    /* Set while a server waits for the lock. Ranks then let the server go first, because many
     * remote ranks may be waiting for the server. */
    atomic_int is_wanted;
};

#define ARX_STRIPE_LOCKS (ARX_WINDOW_TAIL_BYTES / sizeof(struct arx_stripe_lock))

/* Describes which lock guards each byte of a mapping. One rank's part of a window is divided into
 * stripes of 2^shift bytes. The array `locks` lies just after that part, and consecutive stripes
 * use its locks in rotation. */
struct arx_stripes {
    struct arx_stripe_lock *locks;
    /* The byte at `offset` in the mapping is guarded by the lock with the index
     * ((skew + offset) >> shift) % ARX_STRIPE_LOCKS. */
    size_t skew;
    int shift;
};

/* The address at which this process has mapped the target's memory, and the locks that guard that
 * memory. A rank builds this struct from a region, and a server builds it from a request. */
struct arx_mapping {
    uintptr_t start;
    struct arx_stripes stripes;
};

ARX_EXTERN struct arx_stripe_lock arx_private_locks[ARX_STRIPE_LOCKS];

/* Returns the index of the lock at which an allocation begins its rotation through the locks. Each
 * allocation begins 17 locks further on than the previous allocation. Otherwise small allocations
 * that lie close together in one window would all use the same lock. */
ARX_INLINE uint8_t arx_first_stripe_lock(const struct arx_allocation *allocation)
{
    return (uint8_t)((size_t)allocation->serial * 17 % ARX_STRIPE_LOCKS);
}

/* Returns the stripes of a mapping that begins `start` bytes into the owner's part of the
 * window. */
ARX_INLINE struct arx_stripes arx_stripes_of(void *locks, size_t first_lock, int shift,
                                             size_t start)
{
    return (struct arx_stripes){locks, (first_lock << shift) + start, shift};
}

/* Returns the mapping of `region` for an operation of kind `op`. For a put or a get, which takes no
 * lock, the work of finding the allocation's locks is skipped. The caller's private memory belongs
 * to no allocation, and uses the process-wide arx_private_locks. */
ARX_INLINE struct arx_mapping arx_mapping_of(const struct arx_region *region, enum arx_op op)
{
    const struct arx_allocation *allocation = region->allocation;

    if (!arx_op_is_atomic(op) || ARX_UNLIKELY(allocation == NULL))
        return (struct arx_mapping){region->base, {arx_private_locks, 0, 20}};
    return (struct arx_mapping){
        region->base, arx_stripes_of(arx_region_locks(region), arx_first_stripe_lock(allocation),
                                     allocation->stripe_shift, region->start)};
}

ARX_INLINE char *arx_mapping_at(const struct arx_mapping *mapping, size_t offset)
{
    return (char *)(mapping->start + offset);
}

ARX_INLINE struct arx_stripe_lock *arx_stripe_lock_at(struct arx_stripes stripes, size_t offset)
{
    return &stripes.locks[((stripes.skew + offset) >> stripes.shift) % ARX_STRIPE_LOCKS];
}

ARX_INLINE bool arx_fits_in_one_stripe(struct arx_stripes stripes, size_t offset, size_t bytes)
{
    const size_t first = stripes.skew + offset;

    return (first ^ (first + bytes - 1)) >> stripes.shift == 0;
}

/* Whether this thread is acting as a server. */
ARX_EXTERN ARX_THREAD_LOCAL bool arx_thread_is_serving;

/* Waits for a lock, and returns holding it. This is the slow path of arx_stripe_acquire.
 * `holds_lock` says that the caller has just taken the lock while a server wanted it; the lock is
 * then released first, to let the server go ahead. */
void arx_stripe_wait(struct arx_stripe_lock *lock, bool holds_lock);

ARX_INLINE void arx_stripe_acquire(struct arx_stripe_lock *lock)
{
    const int was_taken = atomic_exchange_explicit(&lock->taken, 1, memory_order_acquire);

    if (ARX_UNLIKELY(was_taken | atomic_load_explicit(&lock->is_wanted, memory_order_relaxed)))
        arx_stripe_wait(lock, !was_taken);
}

ARX_INLINE void arx_stripe_release(struct arx_stripe_lock *lock)
{
    atomic_store_explicit(&lock->taken, 0, memory_order_release);
}

/* The locks for a span of a few bytes. A span needs two locks if it crosses a boundary between
 * stripes. No other code holds two stripe locks at once, and arx_span_lock takes them in order of
 * address, so it cannot deadlock. */
struct arx_span_locks {
    struct arx_stripe_lock *lower, *upper;
};

ARX_INLINE struct arx_span_locks arx_span_lock(struct arx_stripes stripes, size_t offset,
                                               size_t bytes)
{
    struct arx_stripe_lock *first = arx_stripe_lock_at(stripes, offset);
    struct arx_stripe_lock *last = arx_stripe_lock_at(stripes, offset + bytes - 1);
    const struct arx_span_locks locks = {first < last ? first : last, first < last ? last : first};

    arx_stripe_acquire(locks.lower);
    if (ARX_UNLIKELY(locks.upper != locks.lower))
        arx_stripe_acquire(locks.upper);
    return locks;
}

ARX_INLINE void arx_span_unlock(struct arx_span_locks locks)
{
    if (ARX_UNLIKELY(locks.upper != locks.lower))
        arx_stripe_release(locks.upper);
    arx_stripe_release(locks.lower);
}

/* These memory fences go before and after each transfer. The release fence before a write makes
 * everything that the caller did earlier visible first, so a program needs no fence between writing
 * its data and setting a flag. The acquire fence after a read orders all later accesses after that
 * read, so a program needs no fence between seeing the flag and reading the data. */
ARX_INLINE void arx_shm_fence_before(enum arx_op op)
{
    if (op != ARX_GET)
        atomic_thread_fence(memory_order_release);
}

ARX_INLINE void arx_shm_fence_after(enum arx_op op)
{
    if (op == ARX_GET || op == ARX_RMW)
        atomic_thread_fence(memory_order_acquire);
}

void arx_shm_add_shape(const struct arx_mapping *mapping, size_t offset, const char *src,
                       const struct arx_shape *shape, struct arx_scale scale);
void arx_shm_add_split_row(const struct arx_mapping *mapping, size_t offset, const char *src,
                           size_t bytes, struct arx_scale scale);

ARX_INLINE void arx_shm_transfer_row(enum arx_op op, struct arx_mapping mapping, size_t offset,
                                     char *local, size_t bytes, struct arx_scale scale)
{
    char *remote = arx_mapping_at(&mapping, offset);

    arx_shm_fence_before(op);
    if (op == ARX_GET) {
        arx_copy_row(local, remote, bytes);
    } else if (op == ARX_PUT) {
        arx_copy_row(remote, local, bytes);
    } else if (ARX_LIKELY(arx_fits_in_one_stripe(mapping.stripes, offset, bytes))) {
        struct arx_stripe_lock *lock = arx_stripe_lock_at(mapping.stripes, offset);

        arx_stripe_acquire(lock);
        arx_add_row(remote, local, bytes, scale);
        arx_stripe_release(lock);
    } else {
        /* Pass a copy of `mapping`. Taking the address of `mapping` itself would make the compiler
         * keep it in memory, even on the common paths above. */
        const struct arx_mapping copy = mapping;

        arx_shm_add_split_row(&copy, offset, local, bytes, scale);
    }
    arx_shm_fence_after(op);
}

ARX_INLINE void arx_shm_transfer_shape(enum arx_op op, struct arx_mapping mapping, size_t offset,
                                       char *local, const struct arx_shape *shape,
                                       struct arx_scale scale)
{
    char *remote = arx_mapping_at(&mapping, offset);

    if (shape->levels == 0) {
        arx_shm_transfer_row(op, mapping, offset, local, shape->bytes, scale);
        return;
    }
    arx_shm_fence_before(op);
    if (op == ARX_ACC)
        arx_shm_add_shape(&mapping, offset, local, shape, scale);
    else
        arx_kernel_run(arx_kernels->copy, NULL, shape, op == ARX_GET ? local : remote,
                       op == ARX_GET ? remote : local);
    arx_shm_fence_after(op);
}

/* Carries out a vector transfer. A segment's offset in the mapping is its remote address minus
 * `base`. */
void arx_shm_transfer_segments(enum arx_op op, struct arx_mapping mapping, uintptr_t base,
                               const struct arx_segment_list *list, struct arx_scale scale);

/* Carries out a read-modify-write, and returns the old value. It takes the same lock as an
 * accumulate, so it is atomic against accumulates too. Only the library's own counters
 * (ARX_ADD_TO_COUNTER) skip the lock and use the processor's atomic instructions. */
ARX_INLINE long arx_shm_rmw(struct arx_mapping mapping, size_t offset, struct arx_rmw rmw)
{
    char *word = arx_mapping_at(&mapping, offset);

    if (rmw.update == ARX_ADD_TO_COUNTER)
        return rmw.operand != 0 ? atomic_fetch_add((atomic_long *)word, rmw.operand)
                                : atomic_load((atomic_long *)word);
    arx_shm_fence_before(ARX_RMW);
    const struct arx_span_locks locks = arx_span_lock(mapping.stripes, offset, rmw.bytes);
    const long old = arx_word_load(word, rmw.bytes);
    if (rmw.update == ARX_FETCH_ADD)
        arx_word_store(word, rmw.bytes, (long)((unsigned long)old + (unsigned long)rmw.operand));
    else if (rmw.update == ARX_FETCH_SWAP || old == rmw.comparand)
        arx_word_store(word, rmw.bytes, rmw.operand);
    arx_span_unlock(locks);
    arx_shm_fence_after(ARX_RMW);
    return old;
}

/* Carries out a read-modify-write, strided or vector transfer. This process must have mapped the
 * transfer's region. */
void arx_shm_transfer(const struct arx_transfer *transfer);
