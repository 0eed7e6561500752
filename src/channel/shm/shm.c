#include "channel/shm/shm.h"

#include "procs/polling.h"

struct arx_stripe_lock arx_private_locks[ARX_STRIPE_LOCKS];
ARX_THREAD_LOCAL bool arx_is_serving;

/* This wait does not poll MPI. The lock's holder never waits for anything, so it needs no help.
 * And a poll could serve a request that needs another stripe lock, which this caller may be
 * holding. */
void arx_stripe_wait(struct arx_stripe_lock *lock, bool has_it)
{
    struct arx_wait wait;

    if (has_it)
        arx_stripe_release(lock);
    if (arx_is_serving)
        atomic_store(&lock->is_wanted, true);
    arx_wait_begin(&wait, "another rank's accumulate", ARX_NO_PEER);
    for (unsigned long round = 0; (!arx_is_serving && atomic_load(&lock->is_wanted)) ||
                                  atomic_load(&lock->taken) || atomic_exchange(&lock->taken, 1);
         round++)
        arx_spin_or_yield(round);
    if (arx_is_serving)
        atomic_store_explicit(&lock->is_wanted, false, memory_order_relaxed);
    arx_wait_end(&wait);
}

static size_t rest_of_stripe(struct arx_stripes stripes, size_t offset)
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
        const size_t whole_elements = rest_of_stripe(stripes, offset) & ~(element - 1);
        const size_t part = arx_min(bytes, arx_max(whole_elements, element));
        const struct arx_span_locks locks = arx_span_lock(stripes, offset, part);

        arx_add_row(arx_mapping_at(mapping, offset), src, part, scale);
        arx_span_unlock(locks);
        offset += part;
        src += part;
        bytes -= part;
    }
}

/* Adds a plane, and takes each stripe's lock only once for all the consecutive rows that lie in
 * that stripe. */
ARX_INLINE void add_plane(const struct arx_mapping *mapping, size_t offset, struct arx_plane plane,
                          struct arx_scale scale)
{
    const struct arx_stripes stripes = mapping->stripes;

    for (size_t left = plane.rows; left > 0; left -= plane.rows) {
        const size_t rest = rest_of_stripe(stripes, offset);

        plane.rows = 1;
        if (ARX_UNLIKELY(plane.bytes > rest)) {
            arx_shm_add_split_row(mapping, offset, plane.src, plane.bytes, scale);
        } else {
            struct arx_stripe_lock *lock = arx_stripe_lock_at(stripes, offset);
            const size_t stride = (size_t)plane.dst_stride;

            if (plane.dst_stride >= 0)
                plane.rows = (left - 1) * stride <= rest - plane.bytes
                                 ? left
                                 : (rest - plane.bytes) / stride + 1;
            plane.dst = arx_mapping_at(mapping, offset);
            arx_stripe_acquire(lock);
            arx_add_plane(&plane, scale);
            arx_stripe_release(lock);
        }
        if (plane.rows == left)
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

/* Each caller passes a constant `op`, and for scattered doubles a constant `bytes` too, so that
 * the compiler makes a loop for each case. */
ARX_INLINE void transfer_segments(enum arx_op op, struct arx_mapping mapping, uintptr_t base,
                                  struct arx_segment_list list, size_t bytes,
                                  struct arx_scale scale)
{
    const struct arx_stripes stripes = mapping.stripes;
    struct arx_stripe_lock *held = NULL;

    for (size_t i = 0; i < list.count; i++) {
        const size_t offset = (uintptr_t)list.remote[i] - base;
        char *there = arx_mapping_at(&mapping, offset);
        char *here = list.local[i];

        if (op != ARX_ACC) {
            arx_copy_row(op == ARX_GET ? here : there, op == ARX_GET ? there : here, bytes);
            continue;
        }
        struct arx_stripe_lock *needed =
            arx_stripe_holds(stripes, offset, bytes) ? arx_stripe_lock_at(stripes, offset) : NULL;
        if (held != needed && held != NULL)
            arx_stripe_release(held);
        if (held != needed && needed != NULL)
            arx_stripe_acquire(needed);
        held = needed;
        if (held != NULL)
            arx_add_row(there, here, bytes, scale);
        else
            arx_shm_add_split_row(&(struct arx_mapping){mapping.start, stripes}, offset, here,
                                  bytes, scale);
    }
    if (held != NULL)
        arx_stripe_release(held);
}

void arx_shm_transfer_segments(enum arx_op op, struct arx_mapping mapping, uintptr_t base,
                               const struct arx_segment_list *list, struct arx_scale scale)
{
#define TRANSFER(op)                                                          \
    (list->bytes == 8 ? transfer_segments(op, mapping, base, *list, 8, scale) \
                      : transfer_segments(op, mapping, base, *list, list->bytes, scale))

    arx_shm_before(op);
    if (op == ARX_GET)
        TRANSFER(ARX_GET);
    else if (op == ARX_PUT)
        TRANSFER(ARX_PUT);
    else
        TRANSFER(ARX_ACC);
    arx_shm_after(op);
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
