/* The shared-memory path: loads, stores, and adds under striped locks. */
#ifndef ARX_SHM_H
#define ARX_SHM_H

#include "memory/place.h"
#include "path/op.h"
#include "shape/kernels.h"

struct arx_stripe_lock {
    _Alignas(ARX_CACHE_LINE) atomic_int taken;
};

#define ARX_STRIPE_LOCKS (ARX_WINDOW_TAIL / sizeof(struct arx_stripe_lock))

/* The stripes of one place. Its locks fill the tail of the owner's part of the arena. */
struct arx_stripes {
    struct arx_stripe_lock *locks;
    size_t first;
    int shift;
};

ARX_EXTERN struct arx_stripe_lock arx_private_locks[ARX_STRIPE_LOCKS];

ARX_INLINE struct arx_stripes arx_stripes_of(const struct arx_place *place)
{
    const struct arx_allocation *allocation = place->allocation;

    if (ARX_UNLIKELY(allocation == NULL))
        return (struct arx_stripes){arx_private_locks, 0, 20};
    /* Consecutive allocations start 17 locks apart, so that their stripes seldom share one. */
    return (struct arx_stripes){arx_place_locks(place), (size_t)allocation->serial * 17,
                                allocation->stripe_shift};
}

ARX_INLINE atomic_int *arx_stripe_lock_at(struct arx_stripes stripes, size_t offset)
{
    return &stripes.locks[(stripes.first + (offset >> stripes.shift)) % ARX_STRIPE_LOCKS].taken;
}

ARX_INLINE bool arx_stripe_holds(struct arx_stripes stripes, size_t offset, size_t bytes)
{
    return (offset ^ (offset + bytes - 1)) >> stripes.shift == 0;
}

void arx_stripe_wait(atomic_int *lock);

ARX_INLINE void arx_stripe_acquire(atomic_int *lock)
{
    if (ARX_UNLIKELY(atomic_exchange_explicit(lock, 1, memory_order_acquire)))
        arx_stripe_wait(lock);
}

ARX_INLINE void arx_stripe_release(atomic_int *lock)
{
    atomic_store_explicit(lock, 0, memory_order_release);
}

/* The locks of a short span, which needs two if it straddles stripes. Nobody else holds two, and
 * they are taken in address order, so waiting cannot go round in a circle. */
struct arx_span_locks {
    atomic_int *lower, *upper;
};

ARX_INLINE struct arx_span_locks arx_span_lock(struct arx_stripes stripes, size_t offset,
                                               size_t bytes)
{
    atomic_int *first = arx_stripe_lock_at(stripes, offset);
    atomic_int *last = arx_stripe_lock_at(stripes, offset + bytes - 1);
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

/* A write becomes visible after everything that came before it, so data needs no fence before its
 * flag; and what comes after a read happens after it, so a flag needs none before its data. */
ARX_INLINE void arx_shm_before(enum arx_op op)
{
    if (op != ARX_GET)
        atomic_thread_fence(memory_order_release);
}

ARX_INLINE void arx_shm_after(enum arx_op op)
{
    if (op == ARX_GET || op == ARX_RMW)
        atomic_thread_fence(memory_order_acquire);
}

void arx_shm_add_shape(const struct arx_place *place, size_t offset, const char *src,
                       const struct arx_shape *shape, struct arx_scale scale);
void arx_shm_add_split_row(const struct arx_place *place, size_t offset, const char *src,
                           size_t bytes, struct arx_scale scale);

ARX_INLINE void arx_shm_move_row(enum arx_op op, const struct arx_place *place, size_t offset,
                                 char *local, size_t bytes, struct arx_scale scale)
{
    char *remote = arx_place_pointer(place, offset);

    arx_shm_before(op);
    if (op == ARX_GET) {
        arx_copy_row(local, remote, bytes);
    } else if (op == ARX_PUT) {
        arx_copy_row(remote, local, bytes);
    } else if (ARX_LIKELY(arx_stripe_holds(arx_stripes_of(place), offset, bytes))) {
        atomic_int *lock = arx_stripe_lock_at(arx_stripes_of(place), offset);

        arx_stripe_acquire(lock);
        arx_add_row(remote, local, bytes, scale);
        arx_stripe_release(lock);
    } else {
        arx_shm_add_split_row(place, offset, local, bytes, scale);
    }
    arx_shm_after(op);
}

ARX_INLINE void arx_shm_move_shape(enum arx_op op, const struct arx_place *place, size_t offset,
                                   char *local, const struct arx_shape *shape,
                                   struct arx_scale scale)
{
    char *remote = arx_place_pointer(place, offset);

    arx_shm_before(op);
    if (op == ARX_ACC)
        arx_shm_add_shape(place, offset, local, shape, scale);
    else
        arx_kernel_run(arx_kernels->copy, NULL, shape, op == ARX_GET ? local : remote,
                       op == ARX_GET ? remote : local);
    arx_shm_after(op);
}

/* Moves the leading segments of a list for as long as they lie in `place`; returns how many. */
size_t arx_shm_move_segments(enum arx_op op, const struct arx_place *place, void *const *remote,
                             void *const *local, size_t count, size_t bytes,
                             struct arx_scale scale);

/* Returns the old content. Takes the accumulates' lock, to be atomic against them too. */
ARX_INLINE long arx_shm_rmw(const struct arx_place *place, size_t offset, struct arx_rmw rmw)
{
    char *word = arx_place_pointer(place, offset);

    arx_shm_before(ARX_RMW);
    const struct arx_span_locks locks = arx_span_lock(arx_stripes_of(place), offset, rmw.bytes);
    const long old = arx_word_load(word, rmw.bytes);
    const unsigned long kept = rmw.update == ARX_FETCH_SWAP ? 0 : (unsigned long)old;
    arx_word_store(word, rmw.bytes, (long)(kept + (unsigned long)rmw.operand));
    arx_span_unlock(locks);
    arx_shm_after(ARX_RMW);
    return old;
}

#endif
