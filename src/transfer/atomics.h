/* This module carries out atomic read-modify-write operations, both on words in the program's
 * memory and on the library's own counters, such as the words of mutexes. A word is given by its
 * offset in a *region*, which is one rank's part of one allocation. */
#pragma once

#include "channel/shm/shm.h"
#include "memory/lookup.h"
#include "transfer/progress.h"

ARX_EXTERN const struct arx_address_argument arx_word_argument;

/* Passes a read-modify-write to the router, waits for it to complete, and returns the word's old
 * value. Use this function when the operation cannot take the fast path of direct loads and
 * stores. */
long arx_atomic_send(const struct arx_region *region, size_t offset, struct arx_rmw rmw);
/* Works like arx_atomic_send, but also counts the operation in the profile. Operations on the
 * library's own counters are not counted. */
long arx_atomic_send_profiled(const struct arx_region *region, size_t offset, struct arx_rmw rmw);

/* Carries out a read-modify-write at `offset` in the region, and returns the old value. */
ARX_INLINE long arx_atomic_in_region(const struct arx_region *region, size_t offset,
                                     struct arx_rmw rmw)
{
    if (!arx_takes_fast_path(region, ARX_RMW))
        return arx_atomic_send_profiled(region, offset, rmw);
    /* An update of one of the library's counters takes no lock. So pass ARX_GET to arx_mapping_of,
     * which then skips the work of finding the region's locks. */
    return arx_shm_rmw(arx_mapping_of(region, rmw.update == ARX_ADD_TO_COUNTER ? ARX_GET : ARX_RMW),
                       offset, rmw);
}

/* Works like arx_atomic_in_region, but takes the address `remote` on rank `proc`, as the program
 * gave it, and looks up the region that holds the address. */
ARX_INLINE long arx_atomic_update(int proc, void *remote, struct arx_rmw rmw)
{
    const struct arx_region *region =
        arx_region_find(proc, remote, arx_byte_range_of_row(rmw.bytes), &arx_word_argument);

    return arx_atomic_in_region(region, arx_region_offset(region, remote), rmw);
}

/* Starts the same operation as arx_atomic_update without waiting for it. The word's old value is in
 * `*old` once `handle` has been completed. */
void arx_atomic_start(int proc, void *remote, struct arx_rmw rmw, void *old, armci_hdl_t *handle);

/* Atomically adds `amount` to one of the library's own counters, an aligned long at `offset` in the
 * region, and returns the counter's old value. */
ARX_INLINE long arx_atomic_add(const struct arx_region *region, size_t offset, long amount)
{
    return arx_atomic_in_region(region, offset,
                                (struct arx_rmw){ARX_ADD_TO_COUNTER, sizeof(long), amount, 0});
}

/* Works like arx_atomic_add, but does not wait for a server to reply with the old value. The
 * addition reaches the target without any further call, and a fence waits until it has been
 * applied. */
void arx_atomic_add_no_result(const struct arx_region *region, size_t offset, long amount);

/* Draws a ticket for a mutex, which is a ticket lock, by adding ARX_QUEUED_UNIT to the mutex's
 * word. Returns the word's old value. If a server handles the request, it may delay its reply until
 * the caller's turn to hold the mutex has come. */
long arx_atomic_draw_ticket(const struct arx_region *region, size_t offset);
