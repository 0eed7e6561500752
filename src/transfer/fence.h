/* Waits and fences. A memory barrier is all that a write by load and store needs, so these cost
 * next to nothing unless the router has operations pending. */
#pragma once

#include "transfer/progress.h"

/* See arx_router_complete_handle. */
ARX_INLINE bool arx_complete_handle(armci_hdl_t *handle, bool may_wait)
{
    arx_progress_periodically();
    return !arx_handle_has(handle, ARX_HANDLE_TARGETS) ||
           arx_router_complete_handle(handle, may_wait);
}

ARX_INLINE void arx_wait_for(struct arx_ranks ranks)
{
    arx_progress_periodically();
    if (arx_router_has_pending())
        arx_router_complete(ranks);
}

ARX_INLINE void arx_fence(int proc)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ARX_UNLIKELY(arx_router_has_pending()))
        arx_router_fence(arx_one_rank(proc));
    arx_progress_periodically();
}

ARX_INLINE void arx_fence_group(const struct arx_group *group)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (arx_router_has_pending())
        arx_router_fence_group(group);
    arx_progress_periodically();
}

ARX_INLINE void arx_fence_all(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ARX_UNLIKELY(arx_router_has_pending()))
        arx_router_fence(ARX_ALL_RANKS);
    arx_progress_periodically();
}
