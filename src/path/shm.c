#include "path/shm.h"

#include "procs/polling.h"

struct arx_stripe_lock arx_private_locks[ARX_STRIPE_LOCKS];

void arx_stripe_wait(atomic_int *lock)
{
    ARX_WAIT_UNTIL(!atomic_load_explicit(lock, memory_order_relaxed) &&
                       !atomic_exchange_explicit(lock, 1, memory_order_acquire),
                   "another rank's accumulate", ARX_NO_PEER);
}

static size_t rest_of_stripe(struct arx_stripes stripes, size_t offset)
{
    const size_t length = (size_t)1 << stripes.shift;

    return length - (offset & (length - 1));
}

void arx_shm_add_split_row(const struct arx_place *place, size_t offset, const char *src,
                           size_t bytes, struct arx_scale scale)
{
    const struct arx_stripes stripes = arx_stripes_of(place);
    const size_t element = arx_type_size(scale.type);

    while (bytes > 0) {
        const size_t whole_elements = rest_of_stripe(stripes, offset) & ~(element - 1);
        const size_t part = arx_min(bytes, arx_max(whole_elements, element));
        const struct arx_span_locks locks = arx_span_lock(stripes, offset, part);

        arx_add_row(arx_place_pointer(place, offset), src, part, scale);
        arx_span_unlock(locks);
        offset += part;
        src += part;
        bytes -= part;
    }
}

/* Takes each lock once for all the consecutive rows in its stripe. */
ARX_INLINE void add_plane(const struct arx_place *place, size_t offset, struct arx_plane plane,
                          struct arx_scale scale)
{
    const struct arx_stripes stripes = arx_stripes_of(place);

    for (size_t left = plane.rows; left > 0; left -= plane.rows) {
        const size_t room = rest_of_stripe(stripes, offset);

        plane.rows = 1;
        if (ARX_UNLIKELY(plane.bytes > room)) {
            arx_shm_add_split_row(place, offset, plane.src, plane.bytes, scale);
        } else {
            atomic_int *lock = arx_stripe_lock_at(stripes, offset);
            const size_t stride = (size_t)plane.dst_stride;

            if (plane.dst_stride >= 0)
                plane.rows = (left - 1) * stride <= room - plane.bytes
                                 ? left
                                 : (room - plane.bytes) / stride + 1;
            plane.dst = arx_place_pointer(place, offset);
            arx_stripe_acquire(lock);
            arx_kernels->add[scale.type](&plane, scale.factor);
            arx_stripe_release(lock);
        }
        if (plane.rows == left)
            return;
        offset += (size_t)(plane.dst_stride * (ptrdiff_t)plane.rows);
        plane.src += plane.src_stride * (ptrdiff_t)plane.rows;
    }
}

void arx_shm_add_shape(const struct arx_place *place, size_t offset, const char *src,
                       const struct arx_shape *shape, struct arx_scale scale)
{
    if (shape->levels <= 1) {
        add_plane(place, offset, arx_plane_of(shape, NULL, src), scale);
        return;
    }
    struct arx_walk walk = arx_walk_start(shape, 2, 1);
    do
        add_plane(place, offset + (size_t)walk.offset[ARX_DST],
                  arx_plane_of(shape, NULL, src + walk.offset[ARX_SRC]), scale);
    while (arx_walk_next(&walk));
}

/* Inlined with a constant `op`, and for scattered doubles with a constant `bytes`. */
ARX_INLINE size_t move_segments(enum arx_op op, const struct arx_place *shared, void *const *remote,
                                void *const *local, size_t count, size_t bytes,
                                struct arx_scale scale)
{
    /* A copy, which the stores below cannot alias. */
    const struct arx_place place = *shared;
    const struct arx_stripes stripes = arx_stripes_of(&place);
    atomic_int *held = NULL;
    size_t i;

    if (place.allocation == NULL)
        count = 1; /* see arx_place_covers */
    for (i = 0; i < count && arx_place_holds(&place, remote[i], arx_reach_of_row(bytes)); i++) {
        const size_t offset = arx_place_offset(&place, remote[i]);
        char *there = arx_place_pointer(&place, offset);

        if (op != ARX_ACC) {
            arx_copy_row(op == ARX_GET ? local[i] : there, op == ARX_GET ? there : local[i], bytes);
            continue;
        }
        atomic_int *needed =
            arx_stripe_holds(stripes, offset, bytes) ? arx_stripe_lock_at(stripes, offset) : NULL;
        if (held != needed && held != NULL)
            arx_stripe_release(held);
        if (held != needed && needed != NULL)
            arx_stripe_acquire(needed);
        held = needed;
        if (held != NULL)
            arx_add_row(there, local[i], bytes, scale);
        else
            arx_shm_add_split_row(&place, offset, local[i], bytes, scale);
    }
    if (held != NULL)
        arx_stripe_release(held);
    return i;
}

size_t arx_shm_move_segments(enum arx_op op, const struct arx_place *place, void *const *remote,
                             void *const *local, size_t count, size_t bytes, struct arx_scale scale)
{
#define MOVE(op)                                                           \
    (bytes == 8 ? move_segments(op, place, remote, local, count, 8, scale) \
                : move_segments(op, place, remote, local, count, bytes, scale))

    arx_shm_before(op);
    const size_t moved = op == ARX_GET   ? MOVE(ARX_GET)
                         : op == ARX_PUT ? MOVE(ARX_PUT)
                                         : MOVE(ARX_ACC);
    arx_shm_after(op);
    return moved;
}
