#include "channel/shm/shm.h"

#include "procs/polling.h"

struct arx_stripe_lock arx_private_locks[ARX_STRIPE_LOCKS];
ARX_THREAD_LOCAL bool arx_thread_is_serving;

/* This wait deliberately does not poll MPI. The lock's holder never waits for MPI, so polling would
 * not make the holder finish sooner. Worse, a poll could serve a request that needs another stripe
 * lock, which the calling thread may already hold. */
void arx_stripe_wait(struct arx_stripe_lock *lock, bool holds_lock)
{
    struct arx_wait wait;

    if (holds_lock)
        arx_stripe_release(lock);
    if (arx_thread_is_serving)
        atomic_store(&lock->is_wanted, true);
    arx_wait_begin(&wait, "another rank's accumulate", ARX_NO_PEER);
    for (unsigned long round = 0; (!arx_thread_is_serving && atomic_load(&lock->is_wanted)) ||
                                  atomic_load(&lock->taken) || atomic_exchange(&lock->taken, 1);
         round++)
        arx_spin_or_yield(round);
    if (arx_thread_is_serving)
        atomic_store_explicit(&lock->is_wanted, false, memory_order_relaxed);
    arx_wait_end(&wait);
}

static size_t bytes_left_in_stripe(struct arx_stripes stripes, size_t offset)
{
    const size_t length = (size_t)1 << stripes.shift;

    return length - ((stripes.skew + offset) & (length - 1));
}

void arx_shm_add_split_row(const struct arx_mapping *mapping, size_t offset, const char *src,
                           size_t bytes, struct arx_scale scale)
{
    const struct arx_stripes stripes = mapping->stripes;
    const size_t element = arx_type_size(scale.type);

    while (bytes > 0) {
        const size_t whole_elements = bytes_left_in_stripe(stripes, offset) & ~(element - 1);
        const size_t part = arx_min(bytes, arx_max(whole_elements, element));
        const struct arx_span_locks locks = arx_span_lock(stripes, offset, part);

        arx_add_row(arx_mapping_at(mapping, offset), src, part, scale);
        arx_span_unlock(locks);
        offset += part;
        src += part;
        bytes -= part;
    }
}

/* Accumulates a plane, which is a set of equally spaced rows. Each stripe's lock is taken only once
 * for all the consecutive rows that lie in that stripe. */
ARX_INLINE void add_plane(const struct arx_mapping *mapping, size_t offset, struct arx_plane plane,
                          struct arx_scale scale)
{
    const struct arx_stripes stripes = mapping->stripes;

    for (size_t rows_left = plane.rows; rows_left > 0; rows_left -= plane.rows) {
        const size_t stripe_bytes_left = bytes_left_in_stripe(stripes, offset);

        plane.rows = 1;
        if (ARX_UNLIKELY(plane.bytes > stripe_bytes_left)) {
            arx_shm_add_split_row(mapping, offset, plane.src, plane.bytes, scale);
        } else {
            struct arx_stripe_lock *lock = arx_stripe_lock_at(stripes, offset);
            const size_t stride = (size_t)plane.dst_stride;

            if (plane.dst_stride >= 0)
                plane.rows = (rows_left - 1) * stride <= stripe_bytes_left - plane.bytes
                                 ? rows_left
                                 : (stripe_bytes_left - plane.bytes) / stride + 1;
            plane.dst = arx_mapping_at(mapping, offset);
            arx_stripe_acquire(lock);
            arx_add_plane(&plane, scale);
            arx_stripe_release(lock);
        }
        if (plane.rows == rows_left)
            return;
        offset += (size_t)(plane.dst_stride * (ptrdiff_t)plane.rows);
        plane.src += plane.src_stride * (ptrdiff_t)plane.rows;
    }
}

void arx_shm_add_shape(const struct arx_mapping *mapping, size_t offset, const char *src,
                       const struct arx_shape *shape, struct arx_scale scale)
{
    if (shape->levels <= 1) {
        add_plane(mapping, offset, arx_plane_of(shape, NULL, src), scale);
        return;
    }
    struct arx_walk walk = arx_walk_start(shape, 2, 1);
    do
        add_plane(mapping, offset + (size_t)walk.offset[ARX_DST],
                  arx_plane_of(shape, NULL, src + walk.offset[ARX_SRC]), scale);
    while (arx_walk_next(&walk));
}

/* Copies or accumulates the segments of a vector. Each caller passes a constant `op`, and for
 * 8-byte segments also a constant `bytes`, so that the compiler generates a specialised loop for
 * each case. */
ARX_INLINE void transfer_segments(enum arx_op op, struct arx_mapping mapping, uintptr_t base,
                                  struct arx_segment_list list, size_t bytes,
                                  struct arx_scale scale)
{
    const struct arx_stripes stripes = mapping.stripes;
    struct arx_stripe_lock *held_lock = NULL;

    for (size_t i = 0; i < list.count; i++) {
        const size_t offset = (uintptr_t)list.remote[i] - base;
        char *remote_address = arx_mapping_at(&mapping, offset);
        char *local_address = list.local[i];

        if (op != ARX_ACC) {
            arx_copy_row(op == ARX_GET ? local_address : remote_address,
                         op == ARX_GET ? remote_address : local_address, bytes);
            continue;
        }
        struct arx_stripe_lock *needed_lock = arx_fits_in_one_stripe(stripes, offset, bytes)
                                                  ? arx_stripe_lock_at(stripes, offset)
                                                  : NULL;
        if (held_lock != needed_lock && held_lock != NULL)
            arx_stripe_release(held_lock);
        if (held_lock != needed_lock && needed_lock != NULL)
            arx_stripe_acquire(needed_lock);
        held_lock = needed_lock;
        if (held_lock != NULL)
            arx_add_row(remote_address, local_address, bytes, scale);
        else
            arx_shm_add_split_row(&(struct arx_mapping){mapping.start, stripes}, offset,
                                  local_address, bytes, scale);
    }
    if (held_lock != NULL)
        arx_stripe_release(held_lock);
}

void arx_shm_transfer_segments(enum arx_op op, struct arx_mapping mapping, uintptr_t base,
                               const struct arx_segment_list *list, struct arx_scale scale)
{
#define TRANSFER_SEGMENTS(op)                                                 \
    (list->bytes == 8 ? transfer_segments(op, mapping, base, *list, 8, scale) \
                      : transfer_segments(op, mapping, base, *list, list->bytes, scale))

    arx_shm_fence_before(op);
    if (op == ARX_GET)
        TRANSFER_SEGMENTS(ARX_GET);
    else if (op == ARX_PUT)
        TRANSFER_SEGMENTS(ARX_PUT);
    else
        TRANSFER_SEGMENTS(ARX_ACC);
    arx_shm_fence_after(op);
}

void arx_shm_transfer(const struct arx_transfer *transfer)
{
    const struct arx_mapping mapping = arx_mapping_of(transfer->region, transfer->op);

    if (transfer->op == ARX_RMW)
        arx_word_store(transfer->local, transfer->rmw.bytes,
                       arx_shm_rmw(mapping, transfer->offset, transfer->rmw));
    else if (transfer->shape != NULL)
        arx_shm_transfer_shape(transfer->op, mapping, transfer->offset, transfer->local,
                               transfer->shape, transfer->scale);
    else
        arx_shm_transfer_segments(transfer->op, mapping, transfer->region->base, transfer->list,
                                  transfer->scale);
}
