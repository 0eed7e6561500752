/* Waits and fences. */
#ifndef ARX_COMPLETION_H
#define ARX_COMPLETION_H

#include "engine/handle.h"
#include "engine/progress.h"

/* Completes a handle locally and empties it. Unless it may wait, it returns false where that needs
 * an answer that has not come. */
bool arx_complete_pending_handle(armci_hdl_t *handle, bool may_wait);

ARX_INLINE bool arx_complete_handle(armci_hdl_t *handle, bool may_wait)
{
    arx_progress_periodically();
    return !arx_handle_has(handle, ARX_HANDLE_TARGETS) ||
           arx_complete_pending_handle(handle, may_wait);
}

/* Completes locally all that is aimed at `ranks`. */
void arx_wait_for(struct arx_ranks ranks);

void arx_fence_pending(struct arx_ranks ranks);
void arx_fence_group(const struct arx_group *group);

/* The memory barrier completes direct writes, and the channels the others. */
ARX_INLINE void arx_fence(int proc)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ARX_UNLIKELY(arx_router_has_pending()) && arx_router_is_dirty(&arx_router, proc))
        arx_fence_pending(arx_one_rank(proc));
    arx_progress_periodically();
}

ARX_INLINE void arx_fence_all(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ARX_UNLIKELY(arx_router_has_pending()))
        arx_fence_pending(ARX_ALL_RANKS);
    arx_progress_periodically();
}

#endif
