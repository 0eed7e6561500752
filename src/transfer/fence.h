/* This header implements waits, which complete operations locally, and fences, which complete
 * operations at their targets. A write through shared memory needs only a memory barrier to
 * complete. So these functions cost almost nothing, unless operations that went through MPI are
 * still pending in the router. */
#pragma once

#include "transfer/progress.h"

/* Completes the operations of `handle` locally, and returns true. If `may_wait` is false and a
 * target has not answered yet, the function returns false instead of waiting. */
ARX_INLINE bool arx_complete_handle(armci_hdl_t *handle, bool may_wait)
{
    arx_progress_periodically();
    return !arx_handle_has_bits(handle, ARX_HANDLE_TARGET_BITS) ||
           arx_router_complete_handle(handle, may_wait);
}

ARX_INLINE void arx_wait_for_ranks(struct arx_ranks ranks)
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
