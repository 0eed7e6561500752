/* The record of RMA that is not known to be complete, by target, and the flushes that clear it.
 *
 * An operation is "in flight" until the caller has seen it complete locally. A write is then
 * "settled": ARMCI's ordering binds later operations to it, though MPI may not have delivered it.
 */
#ifndef ARX_DIRTY_H
#define ARX_DIRTY_H

#include "base/locks.h"
#include "memory/place.h"
#include "path/op.h"

/* Gathered segments that still have to be copied out of a staging buffer. */
struct arx_unpacking {
    struct arx_unpacking *next;
    void (*run)(const struct arx_unpacking *unpacking);
};

/* What is pending at one target in one window. */
struct arx_pending {
    struct arx_pending *next;
    const struct arx_window *window;
    int member;
    size_t operations;
    bool needs_local_flush;
    bool distrusts_local_flush;
    bool has_results;
    struct arx_unpacking *unpackings, **last_unpacking;

    /* A cover of the writes: a range of the window, and one bit for each allocation modulo 64. */
    size_t low, high;
    uint64_t allocations;

    /* That of a get which needs no flush, or of a probe: a small get behind the others, whose
     * return tells that a local flush would not wait. */
    MPI_Request request;
    size_t operations_at_probe;
    bool has_messages; /* see has_two_channels */
    char probed;
};

struct arx_target {
    struct arx_pending *windows;
    uint32_t epoch; /* counts local completions */
    int position;   /* in the list of dirty targets */
    uint8_t in_flight;
    /* Sets of 1 << op. These two are read without the lock. */
    _Atomic uint8_t settled;
    atomic_bool is_dirty;
};

ARX_EXTERN struct arx_target *arx_targets;
ARX_EXTERN atomic_int arx_dirty_count;

/* One thread at a time uses the RMA path, so none can hide another's write behind its flush. All
 * functions here and in rma.h that take no lock themselves need this one. */
ARX_EXTERN pthread_mutex_t arx_rma_lock;

void arx_dirty_start(void);
void arx_dirty_stop(void);

/* These three need no lock. A flush clears each only once it has finished. */
ARX_INLINE bool arx_dirty_any(void)
{
    return atomic_load_explicit(&arx_dirty_count, memory_order_acquire) != 0;
}

ARX_INLINE bool arx_dirty_at(int proc)
{
    return arx_dirty_any() &&
           atomic_load_explicit(&arx_targets[proc].is_dirty, memory_order_acquire);
}

ARX_INLINE bool arx_dirty_has_settled(int proc)
{
    return atomic_load_explicit(&arx_targets[proc].settled, memory_order_acquire) != 0;
}

/* Flushes the target if an operation on [offset + reach) has to come after a settled write. */
void arx_dirty_order(enum arx_op op, const struct arx_place *place, size_t offset,
                     struct arx_reach reach);

/* Flushes everything if one more operation would exceed the cap. */
void arx_dirty_throttle(void);

bool arx_dirty_has_request(const struct arx_place *place);

/* Notes an operation that is about to be issued. */
struct arx_pending *arx_dirty_note(enum arx_op op, const struct arx_place *place, size_t offset,
                                   struct arx_reach reach, bool needs_local_flush);

/* Settles just the caller's last operation, which needed no local flush. */
void arx_dirty_settle(int proc, enum arx_op op);

/* Local completion, and whether it could be had now without waiting for the target. */
void arx_dirty_complete(int proc);
bool arx_dirty_probe(int proc);

/* Remote completion. */
void arx_dirty_flush(int proc);
void arx_dirty_flush_all(void);

/* The dirty target at a position below arx_dirty_count. Clearing one moves the last to its place,
 * so walk the list backwards. */
int arx_dirty_target(int position);

#endif
